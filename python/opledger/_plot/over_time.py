"""Pictures whose horizontal axis is time or the step's number."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from .._table import Row
from .answer import Answer, Basis, label, varying
from .canvas import Canvas, as_time, colour_legend, colours_of, heading, label_lines, legend, ticks_in
from .totals import ranked

SPLIT = ("compute_ns", "comm_ns", "copy_ns", "idle_ns")
MOST_LINES = 8  # More cannot be told apart by their colours.
MOST_COLUMNS = 200  # More would be thinner than a few pixels.

# For each view that lists events: its title, the column of an event's length, and the column that colours it.
EVENTS = {
    "kernels": ("Device events", "device_ns", "phase"),
    "copies": ("Copies", "device_ns", "direction"),
    "idle": ("Gaps", "idle_ns", "cause"),
    "collectives": ("Collectives", "device_ns", "type"),
    "requests": ("Requests", "duration_ns", "name"),
}


def grouped(rows: Iterable[Row], name_of: Callable[[Row], str]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[name_of(row)].append(row)
    return dict(groups)


def steps(canvas: Canvas, answer: Answer) -> Axes:
    rows = sorted((row for row in answer.rows if row["step"] is not None), key=lambda row: row["step"])
    has_device = any(row["wall_ns"] for row in answer.rows)
    if not rows:
        basis = Basis(answer.rows, 1, "in the whole trace")
        if not has_device:
            return canvas.say("No steps are marked")
        return ranked(canvas, "No steps are marked", basis, ["rank"], SPLIT, "wall time", in_order=True)
    keys = varying(rows, ("rank", "capture"))
    # With several devices to a rank the split adds them up, and so is not the step's.
    has_split = has_device and answer.headline.get("devices") == answer.headline.get("ranks")
    if has_split and keys and len(rows) <= answer.most:
        return ranked(canvas, "Steps", Basis(rows, 1, ""), ["step", *keys], SPLIT, "wall time", in_order=True)
    ax = canvas.axes("Steps")
    if has_split and not keys and len(rows) <= MOST_COLUMNS:
        _stack_steps(ax, rows)
    else:
        _follow_steps(ax, rows, keys)
    ax.set(xlabel="step", ylabel="wall time")
    ax.set_ylim(bottom=0, top=ax.get_ylim()[1] * 1.05)
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.yaxis.set_major_formatter(ticks_in(as_time))
    ax.grid(axis="y", alpha=0.3)
    return ax


def _stack_steps(ax: Axes, rows: Sequence[Row]) -> None:
    columns = [column for column in SPLIT if any(row[column] for row in rows)]
    colours = colours_of([heading(column) for column in columns])
    below = [0] * len(rows)
    for column in columns:
        sizes = [row[column] or 0 for row in rows]
        ax.bar([row["step"] for row in rows], sizes, bottom=below, color=colours[heading(column)])
        below = [start + size for start, size in zip(below, sizes, strict=True)]
    colour_legend(ax, colours)


def _follow_steps(ax: Axes, rows: Sequence[Row], keys: Sequence[str]) -> None:
    timed = [row for row in rows if row["step_ns"] is not None]
    lines = grouped(sorted(timed, key=lambda row: row["rank"]), lambda row: label(row, keys) if keys else "")
    handles: dict[str, Artist] = {}
    if len(lines) <= MOST_LINES:
        for name, own in lines.items():
            (handles[name],) = ax.plot([row["step"] for row in own], [row["step_ns"] for row in own], marker=".")
    else:
        times = {
            int(step): [row["step_ns"] for row in own]
            for step, own in grouped(timed, lambda row: str(row["step"])).items()
        }
        least, middle, most = ([of(each) for each in times.values()] for of in (min, statistics.median, max))
        handles["fastest to slowest rank"] = ax.vlines(list(times), least, most, alpha=0.4, linewidth=4)
        (handles["median rank"],) = ax.plot(list(times), middle, marker=".")
    legend(ax, handles if keys else {})


def _origins(rows: Sequence[Row], length: str) -> tuple[dict[str, int], str]:
    """Each rank's zero. Ranks whose times overlap share one; else their clocks have unrelated beginnings."""
    by_rank = grouped(rows, lambda row: str(row["rank"]))
    starts = {rank: min(row["start_ns"] for row in own) for rank, own in by_rank.items()}
    first_end = min(max(row["start_ns"] + row[length] for row in own) for own in by_rank.values())
    if max(starts.values()) > first_end:
        return starts, "time from each rank's own first row; the ranks are not aligned"
    since = "time from the first row" + (", by each rank's own clock" if len(starts) > 1 else "")
    return dict.fromkeys(starts, min(starts.values())), since


def events(canvas: Canvas, answer: Answer) -> Axes:
    """A lane for each stream, or for each request."""
    title, length, colour_column = EVENTS[answer.view]
    rows = [row for row in answer.rows if row["start_ns"] is not None and row[length] is not None]
    if not rows:
        return canvas.say(f"{title}: none has a start and an end")
    keys = varying(rows, ("rank", "device", "stream", "request")) or ["rank"]
    rows.sort(key=lambda row: [-1 if row[key] is None else row[key] for key in keys])
    lanes = grouped(rows, lambda row: label(row, keys))
    shown = dict(list(lanes.items())[: answer.most])
    origins, since = _origins(rows, length)
    ax = canvas.axes(title + (f" ({len(shown)} of {len(lanes):,} lanes)" * (len(shown) < len(lanes))), len(shown) + 3)
    colours = colours_of([row[colour_column] or "unknown" for own in shown.values() for row in own])
    for place, own in enumerate(shown.values()):
        for name, alike in grouped(own, lambda row: row[colour_column] or "unknown").items():
            spans = [(row["start_ns"] - origins[str(row["rank"])], row[length]) for row in alike]
            ax.broken_barh(spans, (place - 0.36, 0.72), color=colours[name], linewidth=0.1)
    label_lines(ax, list(shown))
    ax.xaxis.set_major_formatter(ticks_in(as_time))
    ax.set_xlabel(since)
    colour_legend(ax, dict(list(colours.items())[:MOST_LINES]))
    return ax
