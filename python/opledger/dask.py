"""Reduces each trace to a digest on a Dask worker, for `load(paths, client=...)`."""

from __future__ import annotations

import contextlib
import logging
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

try:
    import distributed
except ImportError as error:
    raise ImportError("reading on a cluster needs Dask: pip install 'opledger[dask]'") from error

from ._errors import Error, InputError, UsageError
from ._native import library
from ._query import Reading
from ._questions import answer_quietly
from ._run import Run
from ._session import Session

log = logging.getLogger("opledger")


@dataclass(frozen=True)
class Fetched:
    paths: list[str]  # to open in place of the user's
    sources: list[str]  # the traces behind them


def digest(path: str, reading: Reading) -> bytes | InputError:
    """A worker's task. A bad file is an answer, not a failure for Dask to log."""
    try:
        with tempfile.TemporaryDirectory(prefix="opledger-") as folder, Run(Session([path], reading)) as run:
            output = Path(folder, "digest")
            run.export("digest", output)
            return output.read_bytes()
    except InputError as error:
        return InputError(str(error))


def _list_files(paths: Sequence[str], reading: Reading) -> list[str]:
    with contextlib.closing(Session(paths, reading)) as session:
        for file in session.files:
            if file == "-" or (os.path.exists(file) and not (os.path.isfile(file) or os.path.isdir(file))):
                raise UsageError(f"{file}: a cluster cannot read a pipe; save it to a file that the workers can see")
        return session.files


def _outcome(future: distributed.Future[bytes | InputError], file: str, reading: Reading) -> bytes | InputError:
    try:
        outcome: bytes | InputError = future.result()
    except distributed.KilledWorker:
        outcome = InputError("each one that tried died")
    except Error:
        raise
    except Exception as error:
        raise InputError(f"{file}: the cluster failed: {error!r}; check that its workers have opledger") from error
    if isinstance(outcome, bytes):
        return outcome
    here = digest(file, reading)
    if isinstance(here, bytes):
        log.warning("opledger: %r was read here, because no worker could (%r)", file, str(outcome))
    return here


def _is_stray(folder: Path, known_digest: Path) -> bool:
    """Whether the library passes over the folder's file as no trace, and not as a rank that it cannot read."""
    with contextlib.closing(Session([str(known_digest), str(folder)], {})) as session:
        return all(row["code"] != "unreadable_file" for row in answer_quietly(session, library.opl_ask, {}, "check"))


def _leave_strays(unread: dict[Path, str], named: set[str], known_digest: Path) -> list[str]:
    """Link each stray file of a folder into its place, so that it stays one. Return the other files."""
    others = []
    for place, file in sorted(unread.items()):
        place.mkdir()
        link = place / os.path.basename(file)
        link.symlink_to(file)
        if file in named or not _is_stray(place, known_digest):
            link.unlink()
            others.append(file)
    return others


def fetch_digests(client: distributed.Client, paths: Sequence[str], folder: str, reading: Reading) -> Fetched:
    """Fill `folder` with a digest of each file behind `paths`, which are absolute."""
    files = _list_files(paths, reading)
    if not files:
        return Fetched(list(paths), [])  # the library says what is wrong with them
    digests = Path(folder, os.path.basename(os.path.normpath(paths[0])) or "run")  # a report takes this title
    digests.mkdir()
    if not client.nthreads():
        log.warning("opledger: the cluster has no workers yet; waiting for one")
    # Dask already runs a task on each core. Not pure, because a file may have changed since the last call.
    on_worker: Reading = {**reading, "threads": reading.get("threads") or 1}
    futures = client.map(digest, files, reading=on_worker, pure=False)
    waiting = {future.key: index for index, future in enumerate(futures)}
    made: dict[Path, str] = {}
    unread: dict[Path, str] = {}
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            index = waiting.pop(future.key)
            file, place = files[index], digests / f"{index:08}"  # these names number the ranks that state none
            outcome = _outcome(future, file, reading)
            future.release()
            if isinstance(outcome, bytes):
                place.with_suffix(".opld").write_bytes(outcome)
                made[place.with_suffix(".opld")] = file
            else:
                unread[place] = file
    finally:
        for index in waiting.values():
            futures[index].release()
    if not made:
        return Fetched(list(paths), [])
    # The library fails on these again, and names them as on one machine.
    unreadable = _leave_strays(unread, set(paths), min(made))
    sources = [*made.values(), *unreadable]
    if labels := reading.get("labels_from"):
        sources.append(os.fspath(labels))
    return Fetched([str(digests), *unreadable], sources)
