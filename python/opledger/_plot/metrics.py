"""Sampled counters. Only those in percent share an axis, so the others are drawn when there is none of those."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from .._table import Row
from .answer import Answer, label, labels, varying
from .canvas import Bar, Canvas, as_number, as_percent, as_time, label_lines, legend, ticks_in
from .over_time import MOST_LINES, grouped

# The library gives these names to the counters that it knows, and all are in percent.
SHARES = ("sm_active", "sm_issue", "tensor_active", "dram_read", "dram_write")


def metrics(canvas: Canvas, answer: Answer) -> Axes:
    shares = [row for row in answer.rows if row["metric"] in SHARES]
    rows = shares or answer.rows
    if answer.is_raw:
        return _samples(canvas, rows, bool(shares))
    if answer.is_grouped:
        return _heat_map(canvas, answer, rows, bool(shares))
    keys = [*varying(rows, ("rank", "device")), "metric"]
    bars = [Bar(label(row, keys), {"": row["mean"] or 0}) for row in rows[: answer.most]]
    unit = as_percent if shares else as_number
    ax = canvas.bars("Counters", bars, unit, "mean of the samples", out_of=len(answer.rows))
    if shares:
        ax.set_xlim(0, 109)  # There is room for the figure beside a full bar.
    return ax


def _samples(canvas: Canvas, rows: Sequence[Row], are_shares: bool) -> Axes:
    keys = [*varying(rows, ("rank", "device")), "metric"]
    lines = grouped(rows, lambda row: label(row, keys))
    ax = canvas.axes("Counters" + f" ({MOST_LINES} of {len(lines)})" * (len(lines) > MOST_LINES))
    handles = {}
    for name, own in list(lines.items())[:MOST_LINES]:
        first = min(row["start_ns"] for row in own)
        times, values = [row["start_ns"] - first for row in own], [row["value"] for row in own]
        (handles[name],) = ax.step(times, values, where="post", linewidth=0.8)
    ax.xaxis.set_major_formatter(ticks_in(as_time))
    ax.yaxis.set_major_formatter(ticks_in(as_percent if are_shares else as_number))
    ax.set_xlabel("time from the first sample")
    legend(ax, handles)
    return ax


def _heat_map(canvas: Canvas, answer: Answer, rows: Sequence[Row], are_shares: bool) -> Axes:
    keys = [key for key in answer.keys_before("metric") if key not in ("rank", "device") or varying(rows, [key])]
    groups = list(grouped(rows, lambda row: repr([row[key] for key in keys])).values())
    shown = sorted(groups, key=lambda own: -(own[0]["device_ns"] or 0))[: answer.most]
    names = list(dict.fromkeys(row["metric"] for row in rows))[:MOST_LINES]
    means = [{row["metric"]: row["mean"] for row in own if row["mean"] is not None} for own in shown]
    ax = canvas.axes(f"Mean of each counter, by device time ({len(shown)} of {len(groups):,})", len(shown))
    cells = [[own.get(name, float("nan")) for name in names] for own in means]
    # The upper end of the colours is left unused, so that black figures stay readable.
    ax.imshow(
        cells, cmap="Blues", aspect="auto", vmin=0, vmax=160 if are_shares else None, alpha=1 if are_shares else 0.6
    )
    for line, own in enumerate(means):
        for column, name in enumerate(names):
            figure = "-" if name not in own else f"{own[name]:.0f}%" if are_shares else as_number(own[name])
            ax.text(column, line, figure, ha="center", va="center", fontsize="small", color="black")
    marks = [" *" if own[0]["shorter_than_period"] else "" for own in shown]
    label_lines(ax, [name + mark for name, mark in zip(labels([own[0] for own in shown], keys), marks, strict=True)])
    if any(marks):
        ax.set_xlabel("* shorter than the time between samples, so its neighbours count too")
    ax.set_xticks(range(len(names)), [label({"metric": name}, ["metric"]) for name in names], fontsize="small")
    return ax
