"""What can be asked of a run beside its views: any view by name, SQL, a diff, files, and how it displays."""

import abc
import ctypes
import logging
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from . import _native
from ._errors import Error, UsageError
from ._native import encode, library
from ._paths import PathName, at_home
from ._query import Limit, Numbers, Question, Speedups, Words, query
from ._session import Session, hold
from ._table import Diff, Table, screen_as_html
from ._timeline import Timeline
from ._views import Views

log = logging.getLogger("opledger")


def answer_quietly(session: Session, function: Callable[..., int], question: Question, *words: PathName) -> Table:
    asked, encoded = query(question, session.screen_arguments), [encode(word) for word in words]

    def work() -> Table:
        handle = ctypes.c_void_p()
        _native.call(function, handle, session.handle, *encoded, asked)
        return Table(handle, question)

    return hold(work, session)


def _tell(table: Table) -> None:
    """As the command does on standard error: a loss must not pass unseen."""
    for note in table.notes:
        log.warning("opledger: %s", note)


class Questions(Views):
    @abc.abstractmethod
    def _session(self) -> Session: ...

    def _answer(self, function: Callable[..., int], question: Question, *words: PathName) -> Table:
        table = answer_quietly(self._session(), function, question, *words)
        _tell(table)
        return table

    def _view(self, name: str, question: Question) -> Table:
        return self._answer(library.opl_ask, question, name)

    def _export(self, to: str, path: PathName, question: Question) -> list[str]:
        path = at_home(path)
        self._session().refuse_to_overwrite(path)
        return self._answer(library.opl_export, question, to, path).notes

    @cached_property
    def _summary_screen(self) -> str:
        return str(self.summary())

    def __repr__(self) -> str:
        # Debuggers and tracebacks call this too, so it must not fail.
        try:
            return self._summary_screen
        except Error as error:
            return f"<opledger.{type(self).__name__}: {error}>"

    def _repr_html_(self) -> str:
        return screen_as_html(repr(self))

    # As in _views.py.
    # fmt: off
    def ask(
        self, view: str, *, speedup: Speedups = None, remove: Words = None, fix: Words = None, graphs: bool = False,
        tokens: float | None = None, by: Words = None, raw: bool = False, rank: Numbers = None, steps: Numbers = None,
        kind: Words = None, phase: Words = None, module: str | None = None, op: str | None = None,
        kernel: str | None = None, sort: str | None = None, per_step: bool = False, limit: Limit = None,
        critical: bool = False, step_time: str | None = None, peak_tflops: float | None = None,
        peak_gbps: float | None = None,
    ) -> Table:
        """The command named `view`. The other methods take those of these keywords that their commands take.

        Args:
            speedup: Make device events faster, as in {"class:matrix product": 2}. For `whatif`, as are the next three.
            remove: Take the selected work away, as in "phase:recompute".
            fix: Apply the remedy of a finding, as in "unfused_optimizer".
            graphs: Make a step's launches one, as a CUDA graph does.
            tokens: Those of one step, over the whole job.
            by: What rows are grouped by, as in ["module", "shapes"].
            raw: A row for each event, without adding up.
            rank: Only these ranks, as in 0, [0, 2] or "2-5".
            steps: Only these steps, as in range(3, 6) or "10-".
            kind: Only a server's "prefill", "decode", "mixed", "draft" or "verify" steps.
            phase: Only "forward", "backward", "recompute", "optimizer", "data" or "unknown".
            module: Only modules whose path matches this glob.
            op: Only ops whose name matches this glob, with their kernels.
            kernel: Only kernels and copies whose name matches this glob.
            sort: The column to order rows by; ":asc" or ":desc" may follow.
            per_step: Rows hold the mean step, as the screen does, and not totals.
            limit: The most rows, or "all" for an unfolded screen.
            critical: Add each row's time on the critical path, and its slack.
            step_time: The step as you timed it without the profiler, as in "51ms".
            peak_tflops: The device's arithmetic peak, where it is not a known one.
            peak_gbps: The same for its memory's bandwidth, in GB/s.

        Returns the Table that the method of that name returns.
        """
        return self._view(view, locals())

    def sql(
        self, statement: str, *, rank: Numbers = None, steps: Numbers = None, kind: Words = None, phase: Words = None,
        module: str | None = None, limit: Limit = None, by: Words = None, raw: bool = False,
        peak_tflops: float | None = None,
    ) -> Table:
        """Run one SELECT over the tables `events`, `gaps`, `spans`, `steps`, `ledger` and `meta`.

        Returns a Table with the statement's rows and columns.
        """
        return self._answer(library.opl_sql, locals(), statement)

    def export(
        self, to: str, path: PathName, *, rank: Numbers = None, steps: Numbers = None, kind: Words = None,
        phase: Words = None, module: str | None = None, step_time: str | None = None, peak_tflops: float | None = None,
        peak_gbps: float | None = None, by: Words = None, raw: bool = False, limit: Limit = None,
    ) -> list[str]:
        """Write the run in a format of `opledger export`, such as "perfetto" or "xlsx", or as a "digest".

        Returns the notes, as a list of text.
        """
        return self._export(to, path, locals())

    def report(
        self, path: PathName, *, rank: Numbers = None, steps: Numbers = None, kind: Words = None, phase: Words = None,
        module: str | None = None, step_time: str | None = None, peak_tflops: float | None = None,
        peak_gbps: float | None = None, by: Words = None, raw: bool = False, limit: Limit = None,
    ) -> list[str]:
        """Write one HTML file that works offline.

        Returns the notes, as a list of text.
        """
        return self._export("html", path, locals())

    def timeline(
        self, *, height: int = 620, rank: Numbers = None, steps: Numbers = None, kind: Words = None,
        phase: Words = None, module: str | None = None, step_time: str | None = None,
    ) -> Timeline:
        """The report's timeline: a typical step and the slowest one, or else the chosen `steps`.

        Returns a Timeline, which a notebook shows in a frame that is `height` pixels high.
        """
        question = dict(locals())
        if not isinstance(height, int) or height < 1:
            raise UsageError(f"height takes a whole number of pixels; not {height!r}")
        with tempfile.TemporaryDirectory(prefix="opledger-") as folder:
            page = Path(folder, "timeline.html")
            self._export("timeline", page, question)
            return Timeline(page.read_text(encoding="utf-8"), height)

    def diff(
        self, new: "Questions", *, report: PathName | None = None, by: Words = None, rank: Numbers = None,
        steps: Numbers = None, kind: Words = None, phase: Words = None, module: str | None = None,
        op: str | None = None, kernel: str | None = None, sort: str | None = None, limit: Limit = None,
        raw: bool = False, peak_tflops: float | None = None,
    ) -> Diff:
        """What changed from this run to `new`. With `report`, it is also written there as HTML.

        Returns a Diff: a Table with `old_ns`, `new_ns` and `verdict` for each module and phase of a step. Its `change`
        is that of the whole step, and `gate()` judges it.
        """
        question = dict(locals())
        if not isinstance(new, Questions):
            raise UsageError(f"diff takes a run, as in diff(opledger.load(path)); not {new!r}")
        before, after = self._session(), new._session()
        asked = query(question, None)
        if report is not None:
            report = at_home(report)
            before.refuse_to_overwrite(report)
            after.refuse_to_overwrite(report)

        def work() -> Diff:
            handle, change = ctypes.c_void_p(), _native.Change(ctypes.sizeof(_native.Change))
            _native.call(library.opl_diff, handle, change, before.handle, after.handle, encode(report), asked)
            return Diff(handle, question, change)

        table = hold(work, before, after)
        _tell(table)
        return table
