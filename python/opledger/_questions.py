"""What can be asked of a run: a method for each command."""

from __future__ import annotations

import abc
import ctypes
import logging
from typing import TYPE_CHECKING

from . import _native
from ._native import encode, library
from ._query import PathName, Question, query
from ._session import Session, hold
from ._table import Diff, Table

if TYPE_CHECKING:
    from collections.abc import Callable

    from typing_extensions import Unpack

log = logging.getLogger("opledger")


def answer_quietly(session: Session, function: Callable[..., int], question: Question, *words: PathName) -> Table:
    asked, encoded = query(question, session.screen_arguments), [encode(word) for word in words]

    def work() -> Table:
        handle = ctypes.c_void_p()
        _native.call(function, handle, session.handle, *encoded, asked)
        return Table(handle)

    return hold(work, session)


class Questions(abc.ABC):
    @abc.abstractmethod
    def _session(self) -> Session: ...

    def _answer(self, function: Callable[..., int], question: Question, *words: PathName) -> Table:
        table = answer_quietly(self._session(), function, question, *words)
        _tell(table)
        return table

    def ask(self, view: str, **question: Unpack[Question]) -> Table:
        """The table of the command named `view`."""
        return self._answer(library.opl_ask, question, view)

    def sql(self, statement: str, **question: Unpack[Question]) -> Table:
        """The rows of one SELECT over the tables of `opledger sql`."""
        return self._answer(library.opl_sql, question, statement)

    def export(self, to: str, path: PathName, **question: Unpack[Question]) -> list[str]:
        """Write the run in a format of `opledger export`, or as a "digest". Returns the notes."""
        self._session().refuse_to_overwrite(path)
        return self._answer(library.opl_export, question, to, path).notes

    def report(self, path: PathName, **question: Unpack[Question]) -> list[str]:
        """Write one HTML file that works offline. Returns the notes."""
        return self.export("html", path, **question)

    def diff(self, new: Questions, *, report: PathName | None = None, **question: Unpack[Question]) -> Diff:
        """What changed from this run to `new`. With `report`, it is also written there as HTML."""
        before, after = self._session(), new._session()
        asked = query(question, None)
        if report is not None:
            before.refuse_to_overwrite(report)
            after.refuse_to_overwrite(report)

        def work() -> Diff:
            handle, change = ctypes.c_void_p(), _native.Change(ctypes.sizeof(_native.Change))
            _native.call(library.opl_diff, handle, change, before.handle, after.handle, encode(report), asked)
            return Diff(handle, change)

        table = hold(work, before, after)
        _tell(table)
        return table

    def summary(self, **question: Unpack[Question]) -> Table:
        """One row for each rank and device."""
        return self.ask("summary", **question)

    def findings(self, **question: Unpack[Question]) -> Table:
        """Why the step is slow, and what each fix could save."""
        return self.ask("findings", **question)

    def roofline(self, **question: Unpack[Question]) -> Table:
        """Each op and set of shapes, by the time that it loses against the device's arithmetic or memory."""
        return self.ask("roofline", **question)

    def whatif(self, **question: Unpack[Question]) -> Table:
        """The real step, and what `speedup`, `remove`, `graphs` and `fix` make of it; with none, the best changes."""
        return self.ask("whatif", **question)

    def throughput(self, **question: Unpack[Question]) -> Table:
        """Tokens a second and model FLOP utilisation. `tokens` are those of one step, over the whole job."""
        return self.ask("throughput", **question)

    def pipeline(self, **question: Unpack[Question]) -> Table:
        """Each pipeline stage's work and bubble; with `raw=True`, each micro-batch's."""
        return self.ask("pipeline", **question)

    def syncs(self, **question: Unpack[Question]) -> Table:
        """Each place that waits for the device, and what removing its waits would save."""
        return self.ask("syncs", **question)

    def layers(self, **question: Unpack[Question]) -> Table:
        """Time by module and phase."""
        return self.ask("layers", **question)

    def ops(self, **question: Unpack[Question]) -> Table:
        """Host and device time by framework op."""
        return self.ask("ops", **question)

    def kernels(self, **question: Unpack[Question]) -> Table:
        """Device time by kernel."""
        return self.ask("kernels", **question)

    def steps(self, **question: Unpack[Question]) -> Table:
        """Each step of each rank."""
        return self.ask("steps", **question)

    def serving(self, **question: Unpack[Question]) -> Table:
        """An inference server's steps, by their kind and the size of their batch."""
        return self.ask("serving", **question)

    def idle(self, **question: Unpack[Question]) -> Table:
        """Why the device stood idle."""
        return self.ask("idle", **question)

    def copies(self, **question: Unpack[Question]) -> Table:
        """Memory copies: bytes, bandwidth and waiting."""
        return self.ask("copies", **question)

    def metrics(self, **question: Unpack[Question]) -> Table:
        """Sampled GPU counters."""
        return self.ask("metrics", **question)

    def memory(self, **question: Unpack[Question]) -> Table:
        """Each device's peak of memory, and who had allocated it."""
        return self.ask("memory", **question)

    def calls(self, **question: Unpack[Question]) -> Table:
        """The per-call report of a recording or a TVM report."""
        return self.ask("calls", **question)

    def requests(self, **question: Unpack[Question]) -> Table:
        """Each request of a recorded server."""
        return self.ask("requests", **question)

    def replays(self, **question: Unpack[Question]) -> Table:
        """The block of kernels that repeats inside a graph replay."""
        return self.ask("replays", **question)

    def collectives(self, **question: Unpack[Question]) -> Table:
        """Collectives: type, size, exposed time and bus bandwidth."""
        return self.ask("collectives", **question)

    def ranks(self, **question: Unpack[Question]) -> Table:
        """Which rank holds the others up."""
        return self.ask("ranks", **question)

    def hang(self, **question: Unpack[Question]) -> Table:
        """Which rank hung the job, from flight recorder dumps."""
        return self.ask("hang", **question)

    def check(self, **question: Unpack[Question]) -> Table:
        """What was repaired, left out or could not be linked."""
        return self.ask("check", **question)


def _tell(table: Table) -> None:
    """As the command does on standard error: a loss must not pass unseen."""
    for note in table.notes:
        log.warning("opledger: %s", note)
