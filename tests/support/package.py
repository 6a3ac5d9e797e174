"""The Python package from the source tree, over the library beside the program under test."""

import importlib
import os
import sys

from support.cli import BINARY, ROOT

ENVIRONMENT = {
    "OPLEDGER_LIBRARY": str(BINARY.with_name("libopledger.so")),
    "OPLEDGER_PYTHON": sys.executable,
    "PYTHONPATH": str(ROOT / "python"),
}

os.environ.setdefault("OPLEDGER_LIBRARY", ENVIRONMENT["OPLEDGER_LIBRARY"])
sys.path.insert(0, ENVIRONMENT["PYTHONPATH"])
opledger = importlib.import_module("opledger")
