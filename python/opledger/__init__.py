"""Where a deep-learning step's time went: `print(opledger.load("trace.json.gz").layers())`."""

import importlib
from types import ModuleType

from ._errors import Error, InputError, UsageError
from ._native import library as _library
from ._run import Run, load
from ._table import Diff, Gate, StepChange, Table
from ._timeline import Timeline

__all__ = ["Diff", "Error", "Gate", "InputError", "Run", "StepChange", "Table", "Timeline", "UsageError", "load"]
__version__: str = _library.opl_version().decode()


def __getattr__(name: str) -> ModuleType:
    """`opledger.torch` works after `import opledger`, which stays quick and needs neither extra."""
    if name in ("torch", "dask"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
