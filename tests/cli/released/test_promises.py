"""All that the last release offered by name is still there; and the guard that says so notices a loss."""

import shutil

import pytest

from released import promises
from support.cli import BINARY, ROOT


@pytest.fixture
def product(tmp_path):
    (tmp_path / "inputs").mkdir()
    return promises.Product(ROOT, BINARY, tmp_path / "inputs")


@pytest.fixture
def edit(product, tmp_path):
    """Replaces a text in a copy of the headers and the Python package, which become the product's."""
    product.source = tmp_path / "source"
    for folder in ("include", "python"):
        shutil.copytree(ROOT / folder, product.source / folder)

    def replace(name, old, new):
        path = product.source / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    return replace


def needs_python_library():
    if "OPL_SANITIZE:STRING=address" in (BINARY.parent / "CMakeCache.txt").read_text():
        pytest.skip("Python cannot load a sanitized library")


def wrap(product, script):
    """Puts a shell script in the program's place; `real` runs the program."""
    product.program = product.folder.parent / "wrapped"
    product.program.write_text(f'#!/bin/bash\nset -o pipefail\nreal() {{ "{BINARY}" "$@"; }}\n{script}\n')
    product.program.chmod(0o755)


@pytest.mark.parametrize("kind", ["commands", "flags", "document", "json", "csv", "sql", "exit", "header", "constants"])
def test_nothing_released_is_lost(product, kind):
    assert promises.broken(product, kind) == {}


def test_no_released_python_name_is_lost(product):
    needs_python_library()
    assert promises.broken(product, "python") == {}


@pytest.mark.parametrize(
    ("script", "subject", "lost"),
    [
        ("""real "$@" | sed '/^  replays /d'""", "commands", "replays"),
        ("""real "$@" | sed '/ --raw /d'""", "flags kernels", "--raw"),
        ("""real "${@/#--raw/--unknown}" """, "flags kernels", "--raw"),
        ("""real "$@" | sed 's/ -n, / /'""", "flags steps", "-n="),
        ("""real "$@" | sed 's/"median_ns"/"middle_ns"/g'""", "json kernels --by op ranks", "median_ns"),
        ("""real "$@" | cut -d, -f2-""", "csv steps ranks", "rank"),
        ("""real "${@/#shapes/sizes}" """, "csv ops --by shapes ranks", "shapes"),
        ("""real "${@/FROM gaps/FROM pauses}" """, "sql gaps", "idle_ns"),
        ("""real "$@" || exit 1""", "exit diff --fail-above 5% fast.json slow.json", "3"),
    ],
)
def test_the_guard_notices_what_the_command_loses(product, script, subject, lost):
    wrap(product, script)
    assert lost in promises.broken(product, subject)[subject]


def test_new_flags_and_columns_pass(product):
    wrap(product, """real "${@/#--novelty/--all}" | sed 's/^Options:/&\\n      --novelty  new/; s/^rank,/novelty,&/'""")
    assert "--novelty" in product.flags("steps") and "novelty" in product.csv("steps", "ranks")
    assert promises.broken(product, "flags steps", "csv steps") == {}


def test_the_guard_notices_what_a_header_loses(product, edit):
    edit("include/opledger/record.h", "OPL_OMIT_DEVICE_TIME = 2", "OPL_OMIT_NEW = 2, OPL_OMIT_DEVICE_TIME = 4")
    edit("include/opledger/opledger.h", "OPL_CHECKED", "OPL_MUST_CHECK")
    assert promises.broken(product, "constants record.h", "header opledger.h") == {
        "constants record.h": ["OPL_OMIT_DEVICE_TIME=2"],
        "header opledger.h": ["OPL_CHECKED"],
    }


def test_the_guard_notices_what_python_loses(product, edit):
    needs_python_library()
    edit("python/opledger/_table.py", "def to_csv(", "def as_csv(")
    edit("python/opledger/_table.py", "def to_json(self", "def to_json(self, indent")
    edit("python/opledger/_table.py", "def to_pandas(self", "def to_pandas(self, index=None")
    edit("python/opledger/_run.py", "    infer: bool = False,\n", "")
    assert promises.broken(product, "python opledger.Table", "python opledger.load") == {
        "python opledger.Table": ["to_csv"],
        "python opledger.Table.to_csv": ["()"],
        "python opledger.Table.to_json": ["()"],
        "python opledger.load": ["infer="],
    }
