"""A table as a picture reads it: with the rows and the basis of its screen, and a short label for each row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._native import encode, library
from .._table import Row, Table, written_by

LONGEST_LABEL = 56
PATH_COLUMNS = ("module", "source", "stack")  # Their ends tell most.
NUMBERED_COLUMNS = ("rank", "device", "stream", "step", "capture", "stage", "micro_batch", "graph", "request")


def cut(text: str, most: int = LONGEST_LABEL, *, keep_end: bool = False) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(text) <= most:
        return text
    return f"…{text[1 - most :]}" if keep_end else f"{text[: most - 1]}…"


def short_kernel(name: str) -> str:
    return written_by(library.opl_short_name, encode(name))


def label(row: Row, columns: Sequence[str], *, names_kernels: bool = False) -> str:
    """The row's values in `columns`, as one line. The longest of them gives way first."""
    parts = {}
    for column in columns:
        value = row.get(column)
        if column in NUMBERED_COLUMNS and isinstance(value, int):
            parts[column] = f"{column.replace('_', '-')} {value}"
        elif value not in (None, ""):
            is_kernel = column == "kernel" or (names_kernels and column == "name")
            parts[column] = short_kernel(value) if is_kernel else str(value)
    most = LONGEST_LABEL
    while most > 12 and sum(min(len(part), most) + 3 for part in parts.values()) > 1.4 * LONGEST_LABEL:
        most -= 1
    return " · ".join(cut(part, most, keep_end=column in PATH_COLUMNS) for column, part in parts.items()) or "(none)"


def labels(rows: Sequence[Row], columns: Sequence[str], *, names_kernels: bool = False) -> list[str]:
    """A label for each row. Where shortening made two alike, each ends with the words at which it differs."""
    short = [label(row, columns, names_kernels=names_kernels) for row in rows]
    whole = [" ".join(str(row.get(column)) for column in columns) for row in rows]
    found = []
    for name, own in zip(short, whole, strict=True):
        others = {text for other, text in zip(short, whole, strict=True) if other == name} - {own}
        forks = {_fork(own, other) for other in others}
        ends = "".join(f" …{cut(_word_at(own, fork), 24, keep_end=True)}" for fork in sorted(forks))
        found.append(cut(name, max(24, LONGEST_LABEL - len(ends))) + ends if ends else name)
    return found


def _fork(text: str, other: str) -> int:
    """Where the first word begins that the two do not share."""
    at = next((at for at, letter in enumerate(text) if letter != other[at : at + 1]), len(text))
    while at and text[at - 1].isalnum():
        at -= 1
    return at


def _word_at(text: str, start: int) -> str:
    """Up to the end of the first word from there on."""
    word = re.match(r"[\W_]*[^\W_]*", text[start:])
    return word[0] if word else ""


def varying(rows: Sequence[Row], columns: Sequence[str]) -> list[str]:
    """Those of the columns that tell some of the rows apart."""
    return [column for column in columns if len({row.get(column) for row in rows}) > 1]


@dataclass(frozen=True)
class Basis:
    """Rows, what to divide their times by, and what the result is, in words."""

    rows: list[Row]
    divisor: float
    words: str


class Answer:
    def __init__(self, table: Table, most: int) -> None:
        self.view: str = table._beside_rows["command"]
        self.rows, self.columns = table.rows, table.columns
        self.headline: dict[str, Any] = table.headline
        self.details = table.details
        self.is_raw, self.is_grouped, self.is_sorted = (name in table._switches for name in ("raw", "by", "sort"))
        self.most = most

    def keys_before(self, measure: str) -> list[str]:
        """The columns that name a row, which always stand before its first measure."""
        return [name for name in self.columns[: self.columns.index(measure)] if name != "library_source"]

    @property
    def mean_step(self) -> str:
        if not self.headline.get("has_steps"):
            return "in the whole trace" + (", mean of the devices" if self.headline.get("devices", 0) > 1 else "")
        kind = f"{self.headline['step_kind']} " if self.headline.get("step_kind") else ""
        return f"per {kind}step"

    def basis(self) -> Basis:
        """As on a screen: the mean step, unless rows are split by rank, device or step, or none is inside a step."""
        if self.headline.get("is_per_step"):
            return Basis(self.rows, 1, "per step" if self.headline.get("has_steps") else "in the whole trace")
        if self.headline.get("outside_ns") and "in_steps" not in self.details:
            return Basis(self.rows, 1, "in total")
        in_steps = self.details.get("in_steps", self.rows)
        if not in_steps:
            return Basis(self.rows, 1, "in total, outside steps")
        if not self.headline.get("samples") or {"rank", "device", "step"} & set(self.columns):
            return Basis(in_steps, 1, "in total within steps" if self.headline.get("has_steps") else "in total")
        return Basis(in_steps, self.headline["samples"], self.mean_step)
