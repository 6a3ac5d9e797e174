"""Owns an opl_run, and lets one thread at a time use it."""

import contextlib
import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import TypeVar

from . import _native
from ._errors import InputError, UsageError
from ._interrupt import Canceller, interruptibly
from ._native import encode, library
from ._paths import PathName
from ._query import Reading, open_options

Result = TypeVar("Result")


class Session:
    def __init__(self, paths: Sequence[str], reading: Reading) -> None:
        self.handle = ctypes.c_void_p()
        self.lock = threading.Lock()
        self.canceller = Canceller()
        self.screen_arguments: str | None = None
        self.sources: Sequence[str] = ()  # traces that the library does not know, as it has only their digests
        self.resources = contextlib.ExitStack()
        options = open_options(reading)
        options.progress = self.canceller.callback
        names = (ctypes.c_char_p * len(paths))(*map(encode, paths))
        _native.call(library.opl_open, self.handle, names, len(paths), options)
        self.free = weakref.finalize(self, library.opl_run_free, self.handle)
        self.free.atexit = False  # an interrupted call may still be using it
        self.release = weakref.finalize(self, self.resources.close)
        self.files = [os.fsdecode(name) for name in _native.strings(library.opl_run_input, self.handle)]

    def close(self) -> None:
        with self.lock:
            self.free()
            self.release()

    def refuse_to_overwrite(self, output: PathName) -> None:
        refuse_to_overwrite(output, self.sources)


def refuse_to_overwrite(output: PathName, sources: Sequence[str]) -> None:
    for source in sources:
        with contextlib.suppress(OSError):
            if os.path.samefile(output, source):
                raise InputError(f"{output}: this is an input, and inputs are never changed; choose another output")


def hold(work: Callable[[], Result], *sessions: Session) -> Result:
    """Run `work` with the sessions to itself, so that Ctrl-C cancels it."""

    def locked(stop: threading.Event) -> Result:
        with contextlib.ExitStack() as locks:
            for session in sorted(set(sessions), key=id):  # one order, so that two diffs cannot deadlock
                locks.enter_context(session.lock)
                if not session.free.alive:
                    raise UsageError("this run is closed; load it again")
                session.canceller.stop = stop
            return work()

    return interruptibly(locked)
