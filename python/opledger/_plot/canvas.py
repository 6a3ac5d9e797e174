"""The few kinds of chart that all pictures are made of, with their units and colours."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from matplotlib import colormaps, pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, FuncFormatter
from matplotlib.typing import ColorType

from .._table import Row
from .answer import Answer, cut

Unit = Callable[[float], str]
WIDTH_INCHES, BAR_INCHES, MARGIN_INCHES, USUAL_HEIGHT_INCHES = 10, 0.3, 1.3, 4.5

# A meaning keeps its colour in every picture.
GREY = "#b4b9c0"
COLOURS = {
    **dict.fromkeys(("forward", "compute", "work", "arithmetic"), "tab:blue"),
    **dict.fromkeys(("backward", "comm", "exposed comm", "transfer", "memory"), "tab:orange"),
    **dict.fromkeys(("optimizer", "copy", "copies", "faster"), "tab:green"),
    **dict.fromkeys(("slower", "culprit", "loss"), "tab:red"),
    **dict.fromkeys(("recompute", "host"), "tab:purple"),
    "data": "tab:brown",
    "removed": "#98df8a",
    "added": "#ff9896",
    **dict.fromkeys(("idle", "unknown", "wait", "bubble", "same", "notice", "no detectable change"), GREY),
}


def _three_digits(value: float) -> float:
    return float(f"{value:.3g}")


def as_time(ns: float) -> str:
    return f"{ns / 1e9:,.0f} s" if abs(ns) >= 1e12 else EngFormatter("s")(_three_digits(ns) / 1e9) if ns else "0"


def as_bytes(count: float) -> str:
    return EngFormatter("B")(_three_digits(count)) if count else "0"


def as_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def as_percent(value: float) -> str:
    return f"{value:.3g}%"


def unit_of(column: str) -> Unit:
    return as_time if column.endswith("_ns") else as_bytes if column.endswith("bytes") else as_number


def heading(column: str) -> str:
    return column.removesuffix("_ns").replace("_", " ")


def ticks_in(unit: Unit) -> FuncFormatter:
    return FuncFormatter(lambda value, _: unit(value))


def colours_of(names: Sequence[str]) -> dict[str, ColorType]:
    """Names without a colour of their own get those that are left, in the order in which they first appear."""
    names = list(dict.fromkeys(names))
    taken = {COLOURS.get(name) for name in names}
    usual = ["blue", "orange", "green", "purple", "cyan", "brown", "pink", "olive", "red"]
    spare: list[ColorType] = [f"tab:{name}" for name in usual if f"tab:{name}" not in taken]
    spare += [colormaps["tab20b"](at) for at in range(20)]
    others = [name for name in names if name not in COLOURS]
    return {name: COLOURS.get(name) or spare[others.index(name) % len(spare)] for name in names}


@dataclass(frozen=True)
class Bar:
    label: str
    parts: Mapping[str, float]  # They are stacked. A part named "" is in no legend.
    interval: tuple[float, float] | None = None
    start: float = 0
    remark: str = ""

    @property
    def total(self) -> float:
        return sum(self.parts.values())


def parts_of(row: Row, columns: Sequence[str], divisor: float = 1) -> dict[str, float]:
    return {heading(column) if len(columns) > 1 else "": (row.get(column) or 0) / divisor for column in columns}


def interval_of(row: Row) -> tuple[float, float] | None:
    return None if row.get("low_ns") is None or row.get("high_ns") is None else (row["low_ns"], row["high_ns"])


class Canvas:
    """The caller's Axes, or else a new figure that is made once its height is known."""

    def __init__(self, answer: Answer, given: Axes | None) -> None:
        self._answer, self._given = answer, given

    def axes(self, title: str, lines: int | None = None) -> Axes:
        height = USUAL_HEIGHT_INCHES if lines is None else MARGIN_INCHES + BAR_INCHES * lines
        ax = self._given or pyplot.subplots(figsize=(WIDTH_INCHES, height), layout="constrained")[1]
        ax.set_title(title, loc="left", fontsize="medium", fontweight="bold")
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_axisbelow(True)
        return ax

    def say(self, words: str) -> Axes:
        """An empty answer is an answer too, and must not stop a notebook that runs from top to bottom."""
        ax = self.axes(words, 0)
        ax.set_axis_off()
        return ax

    def largest(self, rows: Sequence[Row], size: Callable[[Row], float], *, in_order: bool = False) -> list[Row]:
        """The rows that fit. An order that the caller asked for is kept."""
        if self._answer.is_sorted:
            return list(rows[: self._answer.most])
        places = sorted(range(len(rows)), key=lambda at: -abs(size(rows[at])))[: self._answer.most]
        return [rows[at] for at in (sorted(places) if in_order else places)]

    def bars(self, title: str, bars: Sequence[Bar], unit: Unit, measure: str, *, out_of: int = 0) -> Axes:
        """Bars from top to bottom. `out_of` is how many rows there were to choose from."""
        if not any(bar.total or any(bar.interval or ()) for bar in bars):
            return self.say(f"{title}: {'each row is 0' if bars else 'none'}")
        ax = self.axes(title + (f" ({len(bars)} of {out_of:,})" if out_of > len(bars) else ""), len(bars))
        colours = colours_of([name for bar in bars for name, size in bar.parts.items() if size])
        for place, bar in enumerate(bars):
            end = bar.start
            for name, size in bar.parts.items():
                if size:
                    (drawn,) = ax.barh(place, size, left=end, height=0.72, color=colours[name])
                    drawn.sticky_edges.x[:] = [0]  # Else a short last part would take the margin away.
                    end += size
            if bar.interval:
                ax.plot(bar.interval, (place, place), color="0.2", linewidth=1, marker="|")
            ax.annotate(
                f"{unit(bar.total)}{bar.remark}",
                (max(0, end, *(bar.interval or ())), place),
                xytext=(4, 0),
                textcoords="offset points",
                va="center",
                fontsize="small",
            )
        label_lines(ax, [bar.label for bar in bars])
        ax.margins(x=0.14)
        ax.xaxis.set_major_formatter(ticks_in(unit))
        ax.locator_params(axis="x", nbins=5)
        ax.set_xlabel(measure)
        ax.grid(axis="x", alpha=0.3)
        colour_legend(ax, colours)
        return ax


def label_lines(ax: Axes, labels: Sequence[str]) -> None:
    ax.set_yticks(range(len(labels)), labels, fontsize="small")
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def legend(ax: Axes, handles: Mapping[str, Artist]) -> None:
    """It stands beside the plot, where it covers nothing. matplotlib would leave out a name that begins with _."""
    if handles:
        names = [f" {cut(name, 32)}" for name in handles]
        ax.legend(handles.values(), names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")


def colour_legend(ax: Axes, colours: Mapping[str, ColorType]) -> None:
    legend(ax, {name: Patch(color=colour) for name, colour in colours.items() if name})
