"""The `opledger` command: this process becomes the C program that the wheel carries."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin" / "opledger"
    if any(argument.startswith("--scheduler") for argument in sys.argv):
        os.environ.setdefault("OPLEDGER_PYTHON", sys.executable)
    # Python ignores these, and the program and its children would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, [str(program), *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"opledger: {program}: {error.strerror}; install the package again")


if __name__ == "__main__":
    main()
