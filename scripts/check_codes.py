#!/usr/bin/env python3
"""Writes the table of `check` codes in docs/commands.md from its one source, the list in src/trace/anomaly.h.

With --check it changes nothing, and exits 1 if the table is out of date.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCE, PAGE = ROOT / "src" / "trace" / "anomaly.h", ROOT / "docs" / "commands.md"
HEADER = "| Code | Severity | Meaning |\n|---|---|---|\n"
SEVERITIES = ("LOSS", "REPAIR", "WARNING", "NOTICE")


def table(source: str) -> str:
    """The codes in the order in which `check` lists them: the most severe first."""
    codes = re.findall(r'^ *X\(\w+, (\w+), (\w+), "(.*)"\)', source, re.MULTILINE)
    lines = [HEADER]
    for code, severity, message in sorted(codes, key=lambda each: SEVERITIES.index(each[1])):
        text = message.replace('\\"', '"').replace("|", "\\|")
        sentence = text[0].upper() + text[1:] if text.split()[0].replace("'", "").isalpha() else text
        lines.append(f"| `{code}` | {severity.lower()} | {sentence} |\n")
    return "".join(lines)


def main() -> None:
    page = PAGE.read_text()
    before, _, rest = page.partition(HEADER)
    fresh = before + table(SOURCE.read_text()) + rest[rest.index("\n\n") + 1 :]
    if sys.argv[1:] != ["--check"]:
        PAGE.write_text(fresh)
    elif fresh != page:
        sys.exit("The table of codes in docs/commands.md is out of date; run `make format`.")


if __name__ == "__main__":
    main()
