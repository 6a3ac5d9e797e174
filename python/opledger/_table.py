"""An answer: its rows, its notes and its screen."""

from __future__ import annotations

import ctypes
import html
import json
import logging
import math
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from . import _native
from ._errors import UsageError
from ._interrupt import interruptibly
from ._native import library
from ._optional_types import Axes, DataFrame
from ._query import Question

Value = int | float | str | bool | None
Row = dict[str, Any]


def written_by(function: Callable[..., int], *arguments: object) -> str:
    """The text that a function of the library gives to the sink which follows `arguments`."""
    pieces: list[bytes] = []

    def keep(_payload: int, start: int, length: int) -> int:
        pieces.append(ctypes.string_at(start, length))
        return 0

    # On the main thread, Ctrl-C would be swallowed inside `keep`, and a piece lost.
    interruptibly(lambda _: _native.call(function, *arguments, _native.Sink(keep), None))
    return b"".join(pieces).decode(errors="replace")


def screen_as_html(screen: str) -> str:
    # Names come from the trace, and so from anyone.
    return f'<pre style="line-height:1.25;white-space:pre;overflow-x:auto">{html.escape(screen)}</pre>'


class Table:
    """The rows of `--format json`. `str()` gives the command's screen. It outlives its run."""

    def __init__(self, handle: ctypes.c_void_p, question: Question) -> None:
        self._handle = handle
        # Only switches are kept: the rest of a question may refer to its run, which must stay free to go.
        self._switches = {name for name in ("raw", "by", "sort") if question.get(name)}
        weakref.finalize(self, library.opl_table_free, handle).atexit = False
        self.columns = [name.decode() for name in _native.strings(library.opl_table_column_name, handle)]
        self.notes = [note.decode(errors="replace") for note in _native.strings(library.opl_table_note, handle)]

    def _cell(self, row: int, column: int) -> Value:
        place = self._handle, row, column
        match library.opl_table_type(*place):
            case _native.INTEGER:
                return int(library.opl_table_integer(*place))
            case _native.REAL:
                return float(library.opl_table_real(*place))
            case _native.TEXT:
                return str(library.opl_table_text(*place), "utf-8")
            case _native.BOOLEAN:
                return bool(library.opl_table_integer(*place))
        return None

    @cached_property
    def rows(self) -> list[Row]:
        """Returns a dict for each row. Unknown values are None."""
        return [{name: self._cell(row, at) for at, name in enumerate(self.columns)} for row in range(len(self))]

    @cached_property
    def _beside_rows(self) -> dict[str, Any]:
        return {name: member for name, member in json.loads(self.to_json()).items() if name != "rows"}

    @property
    def headline(self) -> Row:
        """Returns a dict of the figures that the screen leads with, such as `verdict`; as in `--format json`."""
        return dict(self._beside_rows.get("headline", {}))

    @property
    def details(self) -> dict[str, list[Row]]:
        """Returns the screen's further lists by name, such as `tree` in `layers`; as in `--format json`."""
        return dict(self._beside_rows.get("details", {}))

    def __len__(self) -> int:
        return int(library.opl_table_rows(self._handle))

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __getitem__(self, row: int) -> Row:
        return self.rows[row]

    def to_pandas(self) -> DataFrame:
        """Returns a DataFrame. Integer columns with unknown values are Int64, since a float would lose nanoseconds."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_pandas() needs pandas: pip install 'opledger[pandas]'") from error
        series = {}
        for column in range(len(self.columns)):
            values = [self._cell(row, column) for row in range(len(self))]
            has_holes = set(map(type, values)) == {int, type(None)}
            series[column] = pandas.Series(values, dtype="Int64" if has_holes else None)
        return pandas.DataFrame(series).set_axis(self.columns, axis="columns")  # SQL may repeat a name

    def plot(self, ax: Axes | None = None, *, most: int = 15) -> Axes:
        """Draw this view's natural picture with matplotlib, on `ax` or in a new figure, with at most `most` bars.

        Returns the matplotlib Axes; `.figure.savefig(path)` writes it to a file.
        """
        if not isinstance(most, int) or most < 1:
            raise UsageError(f"most takes a whole number from 1; not {most!r}")
        try:
            from ._plot import draw
        except ImportError as error:
            raise ImportError(f"plot() needs matplotlib: pip install 'opledger[plot]' ({error})") from error
        return draw(self, ax, most)

    def _write(self, format: bytes) -> str:
        return written_by(library.opl_table_write, self._handle, format)

    def to_csv(self) -> str:
        """Returns the text of `--format csv`."""
        return self._write(b"csv")

    def to_json(self) -> str:
        """Returns the text of `--format json`."""
        return self._write(b"json")

    def to_markdown(self) -> str:
        """Returns the text of `--format markdown`, for a pull request or an issue."""
        return self._write(b"markdown")

    def __str__(self) -> str:
        return self._write(b"table").rstrip("\n")

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return screen_as_html(str(self))


@dataclass(frozen=True)
class StepChange:
    """Mean wall time a step. The bounds hold `new_ns - old_ns` at 95%, and are None with too few steps."""

    old_ns: float
    new_ns: float
    low_ns: float | None
    high_ns: float | None
    doubt: str | None = None  # Why the traced change may not be the real one.


@dataclass(frozen=True)
class Gate:
    """The exit `status` of `diff --fail-above`: 0, 3 if slower, or 4 if unsure. Only a sure pass has no `reason`."""

    status: int
    reason: str | None


class Diff(Table):
    """The table of `opledger diff`, and the `change` of the whole step."""

    def __init__(self, handle: ctypes.c_void_p, question: Question, change: _native.Change) -> None:
        super().__init__(handle, question)
        low, high = (change.low_ns, change.high_ns) if change.has_interval else (None, None)
        doubt = change.doubt.decode(errors="replace") if change.doubt else None
        self.change = StepChange(change.old_ns, change.new_ns, low, high, doubt)
        self._native_change = change

    def gate(self, fail_above: float, *, fail_unsure: bool = False) -> Gate:
        """Returns a Gate: whether the step is slower by more than `fail_above` percent, as `--fail-above` judges."""
        if not 0 <= fail_above < math.inf:
            raise UsageError(f"fail_above takes a percentage that is not negative, as in 2; not {fail_above!r}")
        if self.change.old_ns <= 0 or self.change.new_ns <= 0:
            raise UsageError("nothing matches the selection in one of the runs, so the gate has no time to compare")
        message = _native.Message()
        status = library.opl_gate(self._native_change, fail_above, fail_unsure, message)
        reason = message.text.decode(errors="replace") or None
        if reason:
            logging.getLogger("opledger").warning("opledger: %s", reason)
        return Gate(status, reason)
