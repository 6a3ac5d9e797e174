"""The Python half of `opledger --scheduler`; src/cli/launch/scheduler.c starts it.

It prints the paths to open, each ended by a null, and keeps their folder until its standard input closes. So the
folder is removed however the command ends, even if it is killed.
"""

import argparse
import contextlib
import os
import signal
import sys
import tempfile
import threading
from typing import Any

import distributed

from ._errors import Error, InputError, UsageError
from ._paths import absolute
from ._query import Reading
from ._session import refuse_to_overwrite
from .dask import fetch_digests

ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="opledger")
    for name in ("scheduler", "output", "scopes", "step-range", "window", "infer"):
        parser.add_argument(f"--{name}")
    parser.add_argument("--labels-from", type=absolute)
    parser.add_argument("--threads", type=int)
    parser.add_argument("paths", nargs="+", type=absolute)
    return parser.parse_args()


def _connect(address: str) -> distributed.Client:
    if not address:  # Dask would start a cluster of its own
        raise UsageError("--scheduler takes an address, as in tcp://head:8786")
    try:
        return distributed.Client(address)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error}); check the address") from error


def _fetch(given: argparse.Namespace, folder: str) -> list[str]:
    reading = Reading(
        threads=given.threads,
        scopes=given.scopes,
        step_range=given.step_range,
        window=given.window,
        infer=given.infer is not None,
        labels_from=given.labels_from,
    )
    with _connect(given.scheduler) as client:
        fetched = fetch_digests(client, given.paths, folder, reading)
    if given.output:
        refuse_to_overwrite(given.output, fetched.sources)
    return fetched.paths


def _ignore_endings() -> None:
    for number in ENDINGS:
        signal.signal(number, signal.SIG_IGN)


def _end(*_: Any) -> None:
    _ignore_endings()  # a second one must not stop the removal
    raise KeyboardInterrupt


def _end_with_parent() -> None:
    os.read(0, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def main() -> int:
    given = _parse()
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # nothing that Dask prints may pass for a path
    for number in ENDINGS:
        signal.signal(number, _end)
    try:
        with contextlib.suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="opledger-") as folder:
            watcher = threading.Thread(target=_end_with_parent, daemon=True)
            watcher.start()
            try:
                paths = _fetch(given, folder)
                with answer:
                    answer.write(b"".join(os.fsencode(path) + b"\0" for path in paths))
                watcher.join()
            finally:
                _ignore_endings()
    except (Error, OSError) as error:
        print("opledger:", "".join(c if c.isprintable() else "?" for c in str(error)), file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    return 0
