"""`python -m opledger`: this process becomes the C program that the package carries."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin" / "opledger"
    if any(argument == "mcp" or argument.startswith("--scheduler") for argument in sys.argv):
        os.environ.setdefault("OPLEDGER_PYTHON", sys.executable)
    # Python ignores these, and the program and its children would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, [str(program), *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"opledger: {program}: {error.strerror}; install the package again")


def become_python() -> None:
    """The script `_opledger_python`. Only pip knows which interpreter has the package, and it writes that there."""
    os.execv(sys.executable, [sys.executable, *sys.argv[1:]])


if __name__ == "__main__":
    main()
