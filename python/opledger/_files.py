"""Writes a trace in the way that the library writes its own files."""

import ctypes
import threading
from pathlib import Path

from . import _native
from ._errors import Error, InputError
from ._interrupt import interruptibly


class _SaveError(InputError, OSError):
    """A trace could not be written. Callers may catch it as either."""


def save_copy(original: Path, path: Path) -> None:
    """Copy a file to `path`, whole or not at all. A name that ends in .gz is compressed."""
    failures: list[OSError] = []

    def work(stop: threading.Event) -> None:
        def give(_payload: int, buffer: int, capacity: int) -> int:
            try:
                return -1 if stop.is_set() else file.readinto((ctypes.c_char * capacity).from_address(buffer))
            except OSError as error:  # ctypes would swallow it, and the copy would pass for whole
                failures.append(error)
                return -1

        try:
            _native.call(_native.library.opl_save, _native.encode(path), _native.Source(give), None)
        except InputError as error:
            raise _SaveError(str(error)) from None
        finally:
            if failures:
                raise failures[0]

    with original.open("rb") as file:
        interruptibly(work)


def try_trace_output(path: Path) -> None:
    """Raise now the error that saving a PyTorch trace at `path` would raise later. The file is not changed."""
    beginning = b'{"traceEvents": ['
    calls = 0

    def begin_and_give_up(_payload: int, buffer: int, _capacity: int) -> int:
        nonlocal calls
        calls += 1
        ctypes.memmove(buffer, beginning, len(beginning))
        return len(beginning) if calls == 1 else -1

    try:
        _native.call(_native.library.opl_save, _native.encode(path), _native.Source(begin_and_give_up), None)
    except Error:
        if calls < 2:
            raise
