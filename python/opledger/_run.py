"""Opening traces."""

from __future__ import annotations

import contextlib
import os
import shlex
import tempfile
from collections.abc import Iterable
from typing import TYPE_CHECKING

from . import _native
from ._query import PathName, Question, Reading
from ._questions import Questions
from ._session import Session, hold

if TYPE_CHECKING:
    from distributed import Client
    from typing_extensions import Self, Unpack

    from ._table import Table

MOST_REPEATED_PATHS = 2


class Run(Questions):
    """Traces that have been read; `load` makes one. Threads may share it, and take turns."""

    def __init__(self, session: Session) -> None:
        self._opened = session

    def _session(self) -> Session:
        return self._opened

    # The other commands' methods are shared with `torch.profile`, whose `path` is its trace's.
    def path(self, **question: Unpack[Question]) -> Table:
        """The critical path of a typical step."""
        return self.ask("path", **question)

    def close(self) -> None:
        """Free its memory and temporary files now. Its tables stay usable."""
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def load(paths: PathName | Iterable[PathName], *, client: Client | None = None, **reading: Unpack[Reading]) -> Run:
    """Read a trace, a folder of them, or several of either. With a Dask `client`, its workers do the reading."""
    given = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    names = [absolute(path) for path in given]
    if labels := reading.get("labels_from"):
        reading["labels_from"] = absolute(labels)
    with contextlib.ExitStack() as resources:
        if client is None:
            session = Session(names, reading)
        else:
            from .dask import fetch_digests

            folder = resources.enter_context(tempfile.TemporaryDirectory(prefix="opledger-"))
            fetched = fetch_digests(client, names, folder, reading)
            session = Session(fetched.paths, {"threads": reading.get("threads")})
            session.sources = fetched.sources
        hold(lambda: _native.call(_native.library.opl_load, session.handle), session)
        session.resources.enter_context(resources.pop_all())
    session.screen_arguments = shlex.join(given) if len(given) <= MOST_REPEATED_PATHS else None
    return Run(session)


def absolute(path: PathName) -> str:
    """A file may be read again after a chdir, or by a worker. Unlike abspath, this keeps `link/..` as it is."""
    name = os.fspath(path)
    return name if name in ("-", "") else os.path.join(os.getcwd(), name)
