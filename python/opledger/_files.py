"""Writes a file in the way that the library writes its own."""

import ctypes
import threading
from pathlib import Path

from . import _native
from ._interrupt import interruptibly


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
        finally:
            if failures:
                raise failures[0]

    with original.open("rb") as file:
        interruptibly(work)
