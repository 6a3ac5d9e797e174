"""Keeps the runs that were asked about last, so that a second question does not read their files again."""

import contextlib
import os
import stat
from collections.abc import Mapping, Sequence
from typing import Any

from .._errors import UsageError
from .._paths import absolute, expand
from .._run import Run, load

MOST_RUNS = 4  # A diff needs two.

Fingerprint = set[tuple[str, int, int, int]]


def _fingerprint(paths: Sequence[str]) -> Fingerprint:
    """It changes when a file is written, replaced, added or removed. Unlike mtime, ctime cannot be set back.

    Like the library, it follows links and passes over hidden files. The library's own list would lack side files.
    """
    found: Fingerprint = set()
    waiting, listed = list(paths), set()
    while waiting:
        path = waiting.pop()
        with contextlib.suppress(OSError):  # The library says what is wrong with it.
            status = os.stat(path)
            if not stat.S_ISDIR(status.st_mode):
                found.add((path, status.st_ino, status.st_size, status.st_ctime_ns))
            elif (status.st_dev, status.st_ino) not in listed:
                listed.add((status.st_dev, status.st_ino))
                waiting += [os.path.join(path, name) for name in os.listdir(path) if not name.startswith(".")]
    return found


def _inputs(given: str | Sequence[str]) -> list[str]:
    paths = [absolute(path) for path in expand(given)]
    for path in paths:
        # Standard input carries the protocol, and any other pipe could keep the server waiting for good.
        if path == "-" or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)):
            raise UsageError(f"{path}: the server reads only files and folders; save the trace to a file")
    return paths


class Runs:
    """One thread at a time may use it, since getting a run may close another."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Fingerprint, Run]] = {}  # The last used is the last.

    def get(self, given: str | Sequence[str], reading: Mapping[str, Any]) -> Run:
        paths = _inputs(given)
        key = repr((paths, sorted(reading.items())))
        # It is taken before the reading, so that a change during that shows next time.
        now = _fingerprint(paths + (_inputs(reading["labels_from"]) if "labels_from" in reading else []))
        if key in self._kept and self._kept[key][0] != now:
            self._kept.pop(key)[1].close()
        self._kept[key] = self._kept.pop(key) if key in self._kept else (now, load(paths, **reading))
        if len(self._kept) > MOST_RUNS:
            self._kept.pop(next(iter(self._kept)))[1].close()
        return self._kept[key][1]
