"""What a version offers to scripts and programs, by name: commands, flags, columns, exit codes, macros and Python.

baseline/promises.txt has a line for each subject: `KIND ARGUMENT... : NAME...`. The method of `Product` named KIND
finds the subject's names by running the product. Every released name must be among them, and more may come.
"""

import csv
import functools
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from released import BASELINE, inputs
from support.cli import WITHOUT_XLSX

FILE = BASELINE / "promises.txt"
EXIT_CASES = (
    "summary ranks",
    "ranks/0.json",
    "check ranks",
    "summary absent.json",
    "report -o absent/report.html ranks",
    "summary --no-such-flag ranks",
    "layers --by nothing ranks",
    "sql 'DROP TABLE events' ranks",
    "diff --fail-above 5% fast.json slow.json",
    "diff --fail-above 5% slow.json fast.json",
    "record -o recorded.opl -- sh -c 'exit 7'",
    "describe bash",
    "describe zsh",
    "describe man",
    "--version",
    "-V",
    "-h",
)
# Flags that take one of a few words, each in a command that works with any of them.
CHOICES = {
    "--format": "layers ranks",
    "--phase": "layers ranks",
    "--scopes": "layers ranks",
    "--to": "export -o exported ranks/0.json",
}


class Product:
    """A built tree. Its inputs and outputs go into the empty `folder`."""

    def __init__(self, source, program, folder):
        self.source, self.program, self.folder = source, program, folder
        self.inputs = inputs.write(folder)

    def run(self, *arguments):
        command = [self.program, *arguments]
        return subprocess.run(command, cwd=self.folder, input="", capture_output=True, text=True, timeout=120)

    def rows(self, *arguments):
        done = self.run(*arguments, "--format", "json")
        return json.loads(done.stdout)["rows"] if done.returncode == 0 else []

    def commands(self):
        return set(re.findall(r"^  ([a-z]+)  ", self.run("--help").stdout, re.MULTILINE))

    def flags(self, command):
        """Those of its help, as `--raw` or, with a value, `--by=`; but none if the parser refuses one of them."""
        found = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)( [A-Z])?", self.run(command, "--help").stdout, re.MULTILINE)
        flags, words = set(), []
        for short, long, takes_value in found:
            for flag in filter(None, (short, long)):
                flags.add(f"{flag}=" if takes_value else flag)
                words += [flag, "json" if long == "--format" else "1"] if takes_value else [flag]
        # With --help, the flags are parsed and nothing is done.
        return flags if self.run(command, "--help", *words).returncode == 0 else set()

    def exit(self, *arguments):
        # Each case stands alone. An earlier one's export may be a profile, which no other format is allowed to replace.
        (self.folder / "exported").unlink(missing_ok=True)
        return {str(self.run(*arguments).returncode)}

    def document(self, *arguments):
        document = json.loads(self.run(*arguments, "--format", "json").stdout or "{}")
        return {*document, f"schema={document.get('schema')}"}

    def json(self, *arguments):
        rows = self.rows(*arguments)
        return set.intersection(*map(set, rows)) if rows else set()

    def csv(self, *arguments):
        return set(next(csv.reader(self.run(*arguments, "--format", "csv").stdout.splitlines()), []))

    def sql(self, table):
        return self.csv("sql", f"SELECT * FROM {table}", "ranks")

    def _compile(self, text, *flags):
        # ggml.h includes this header of ggml's, which is not needed to list names.
        (self.folder / "ggml-backend.h").touch()
        command = ["cc", "-x", "c", f"-I{self.source}/include", "-I.", *flags, "-"]
        return subprocess.run(command, cwd=self.folder, input=text, capture_output=True, text=True).stdout

    def header(self, name):
        """Every name of ours that including it declares or defines."""
        text = self._compile(f"#include <opledger/{name}>\n", "-E", "-P", "-dD")
        return set(re.findall(r"\b(?:opl|OPL)_\w+", text))

    def constants(self, name):
        """The values of its enumerators, and of its macros that are a number or a text."""
        include = f"#include <opledger/{name}>\n"
        macros = re.findall(r'^#define (OPL_\w+) ([-(]*\d.*|".*")$', self._compile(include, "-E", "-dM"), re.MULTILINE)
        enumerators = set(re.findall(r"\bOPL_\w+", self._compile(include, "-E", "-P")))
        prints = "".join(f'printf("{each}=%lld ", (long long){each});' for each in enumerators)
        self._compile(f"{include}#include <stdio.h>\nint main(void) {{ {prints} }}", "-o", "constants")
        values = subprocess.check_output([self.folder / "constants"], text=True).split()
        (self.folder / "constants").unlink()
        return {*values, *(f"{macro}={value}" for macro, value in macros)}

    @functools.cached_property
    def python_offers(self):
        library = self.program.with_name("libopledger.so")
        environment = os.environ | {"PYTHONPATH": str(self.source / "python"), "OPLEDGER_LIBRARY": str(library)}
        script = Path(__file__).with_name("python_names.py")
        return json.loads(subprocess.check_output([sys.executable, "-B", script], env=environment))

    def python(self, path):
        return set(self.python_offers.get(path, []))

    def names(self, subject):
        kind, *arguments = shlex.split(subject)
        return getattr(self, kind)(*arguments)


def _words(text):
    return sorted(set(re.findall(r"\b[a-z_]+\b", text)))


def _tables(product, command, flags):
    """The command's plain form, --raw and each --by, each on the first input that gives it rows."""
    forms = [[command], *([[command, "--raw"]] if "--raw" in flags else [])]
    if "--by=" in flags:
        offered = product.run(command, "--help").stdout + product.run(command, "--by", "?", "ranks").stderr
        forms += [[command, "--by", word] for word in _words(offered)]
    for form in forms:
        for paths in ([path, path] if command == "diff" else [path] for path in product.inputs):
            if product.rows(*form, *paths):
                yield shlex.join(form + paths)
                break
        else:
            assert "--by" in form, f"no input gives `{shlex.join(form)}` a row; add one to inputs.py"


def subjects(product):
    """All that a release is asked. The words that a flag takes are found by trying each word of the help."""
    yield "commands"
    for command in sorted(product.commands()):
        yield f"flags {command}"
        flags = product.flags(command)
        # The columns of `sql` are its statement's, and those of `remote` need a program that listens.
        if "--format=" in flags and command not in ("sql", "remote"):
            for table in _tables(product, command, flags):
                yield from (f"json {table}", f"csv {table}")
    yield "document layers ranks"
    tables = product.rows("sql", "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY 1", "ranks")
    assert tables
    yield from (f"sql {table['name']}" for table in tables)
    yield from (f"exit {case}" for case in EXIT_CASES)
    completions = _words(product.run("describe", "bash").stdout)
    for flag, command in CHOICES.items():
        tried = (f"exit {command} {flag} {word}" for word in completions)
        yield from (subject for subject in tried if product.names(subject) == {"0"})
    for header in sorted(path.name for path in (product.source / "include/opledger").iterdir()):
        yield f"header {header}"
        if header != "ggml.h":  # it compiles only with ggml's own headers
            yield f"constants {header}"
    yield from (f"python {path}" for path in product.python_offers)


def survey(product):
    """The text of baseline/promises.txt."""

    def spelled(name):
        return shlex.quote(name) if re.search(r"""[\s"'\\]""", name) else name

    return "".join(
        f"{subject} : {' '.join(map(spelled, sorted(product.names(subject))))}\n" for subject in subjects(product)
    )


def broken(product, *beginnings):
    """{subject: the released names that it has lost}, of the subjects that begin in one of these ways."""
    promised = dict(line.split(" : ") for line in FILE.read_text().splitlines() if line.startswith(beginnings))
    assert promised, f"nothing was promised about {beginnings}"
    if WITHOUT_XLSX.encode() in product.program.read_bytes():
        promised = {subject: names for subject, names in promised.items() if not subject.endswith("--to xlsx")}
    lost = {subject: sorted(set(shlex.split(names)) - product.names(subject)) for subject, names in promised.items()}
    return {subject: names for subject, names in lost.items() if names}
