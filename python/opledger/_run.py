"""Opening traces."""

import contextlib
import shlex
import tempfile
from collections.abc import Iterable

from . import _native
from ._optional_types import Client, Self
from ._paths import PathName, absolute, at_home, expand
from ._query import Limit, Numbers, Reading, Words
from ._questions import Questions
from ._session import Session, hold
from ._table import Table

MOST_REPEATED_PATHS = 2


class Run(Questions):
    """Traces that have been read; `load` makes one. It displays as its summary. Threads that share it take turns."""

    def __init__(self, session: Session) -> None:
        self._opened = session

    def _session(self) -> Session:
        return self._opened

    # The other commands' methods are shared with `torch.profile`, whose `path` is its trace's.
    def path(
        self,
        *,
        rank: Numbers = None,
        steps: Numbers = None,
        kind: Words = None,
        limit: Limit = None,
        step_time: str | None = None,
    ) -> Table:
        """The critical path of a typical step.

        Returns a Table with `critical_ns` for each rank, resource, module and phase. `details["story"]` is in order.
        """
        return self._view("path", locals())

    def close(self) -> None:
        """Free its memory and temporary files now. Its tables stay usable. Returns nothing."""
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def load(
    paths: PathName | Iterable[PathName],
    *,
    scopes: str | None = None,
    step_range: str | None = None,
    window: str | None = None,
    infer: bool = False,
    labels_from: PathName | None = None,
    threads: int | None = None,
    max_memory: str | int | None = None,
    client: Client | None = None,
) -> Run:
    """Read a trace, a folder of them, or several of either. `~` and globs are expanded.

    Args:
        scopes: What counts as a module, such as "ranges" or "python"; by default the best that the trace has.
        step_range: A glob; ranges with a matching name are the steps.
        window: Only what starts in this time, as in "10ms:1.5s".
        infer: Borrow labels for graph replays and kernels without a launch.
        labels_from: A trace without graphs to borrow them from as well.
        threads: How many to read with. It never changes a result.
        max_memory: The most memory to read with, in bytes or as in "2G".
        client: A Dask client, whose workers then do the reading.

    Returns a Run, which has a method for each command.
    """
    given = expand(paths)
    names = [absolute(path) for path in given]
    reading = Reading(
        scopes=scopes,
        step_range=step_range,
        window=window,
        infer=infer,
        labels_from=labels_from and absolute(at_home(labels_from)),
        threads=threads,
        max_memory=max_memory,
    )
    with contextlib.ExitStack() as resources:
        if client is None:
            session = Session(names, reading)
        else:
            from .dask import fetch_digests

            folder = resources.enter_context(tempfile.TemporaryDirectory(prefix="opledger-"))
            fetched = fetch_digests(client, names, folder, reading)
            session = Session(fetched.paths, {"threads": threads})
            session.sources = fetched.sources
        hold(lambda: _native.call(_native.library.opl_load, session.handle), session)
        session.resources.enter_context(resources.pop_all())
    session.screen_arguments = shlex.join(given) if len(given) <= MOST_REPEATED_PATHS else None
    return Run(session)
