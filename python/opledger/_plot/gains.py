"""What a change would save or did save, with the intervals that the rows give."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from .._table import Row
from .answer import Answer, Basis, cut, label, labels, short_kernel
from .canvas import Bar, Canvas, as_bytes, as_number, as_time, colours_of, interval_of, legend, ticks_in
from .totals import ranked

NAMED_POINTS = 6
LEAST_SHARE = 0.001  # Ops on a few numbers reach almost nothing, and would stretch the axes for no time at all.
SAVING = "predicted saving a step, with its bounds; savings do not add up"


def _savings(canvas: Canvas, title: str, rows: Sequence[Row], keys: Sequence[str]) -> Axes:
    priced = [row for row in rows if row["saving_ns"] is not None]
    shown = canvas.largest(priced, lambda row: row["saving_ns"])
    bars = [
        Bar(name, {"": row["saving_ns"]}, remark=" at most")
        if row.get("is_bound")
        else Bar(name, {"": row["saving_ns"]}, interval_of(row))
        for name, row in zip(labels(shown, keys), shown, strict=True)
    ]
    if rows and not bars:
        return canvas.say(f"{title}: none has a predicted saving; the table says why")
    return canvas.bars(title, bars, as_time, SAVING, out_of=len(rows))


def findings(canvas: Canvas, answer: Answer) -> Axes:
    if "saving_bytes" in answer.columns:
        return ranked(canvas, "Findings", Basis(answer.rows, 1, "at the peak"), ["title"], ["saving_bytes"], "saving")
    return _savings(canvas, "Findings", answer.rows, ["title"])


def syncs(canvas: Canvas, answer: Answer) -> Axes:
    keys = ["source" if any(row["source"] for row in answer.rows) else "module", "outer_op"]
    if any(row["saving_ns"] is not None for row in answer.rows):
        return _savings(canvas, "Places that wait for the device", answer.rows, keys)
    basis = answer.basis() if answer.headline.get("is_per_step") else Basis(answer.rows, 1, "in total")
    return ranked(canvas, "Places that wait for the device", basis, keys, ["wait_ns"], "wait")


def whatif(canvas: Canvas, answer: Answer) -> Axes:
    if answer.headline.get("no_prediction"):
        return canvas.say("There is no prediction; the table says why")
    changes = [row for row in answer.rows if row["change"] is not None]
    if len(answer.rows) > 1 or not changes or changes[0]["after_ns"] is None:
        return _savings(canvas, "The changes worth most", changes, ["change"])
    (row,) = changes
    saving = interval_of(row)
    after = saving and (row["before_ns"] - saving[1], row["before_ns"] - saving[0])
    bars = [Bar("as it is", {"": row["before_ns"]}), Bar(cut(row["change"]), {"": row["after_ns"]}, after)]
    return canvas.bars("The real step", bars, as_time, "predicted time a step, with its bounds")


def path(canvas: Canvas, answer: Answer) -> Axes:
    story = answer.details.get("story", [])
    several_ranks = len({row["rank"] for row in story}) > 1
    bars = []
    for row in canvas.largest(story, lambda row: row["time_ns"], in_order=True):
        longest = row["longest"] and (row["longest"] if row["resource"] == "host" else short_kernel(row["longest"]))
        name = label(row | {"longest": longest}, ["rank"] * several_ranks + ["phase", "module", "longest"])
        bars.append(Bar(name, {row["resource"]: row["time_ns"]}, start=row["start_ns"]))
    return canvas.bars("The critical path", bars, as_time, "time into the real step", out_of=len(story))


def diff(canvas: Canvas, answer: Answer) -> Axes:
    in_bytes = "delta_bytes" in answer.columns
    delta, keys = (
        ("delta_bytes", answer.keys_before("old_bytes")) if in_bytes else ("delta_ns", answer.keys_before("old_ns"))
    )
    rows = answer.rows if answer.is_sorted else answer.details.get("folded") or answer.rows
    shown = canvas.largest(rows, lambda row: row[delta] or 0)
    bars = [
        Bar(name, {_verdict(row): row[delta] or 0}, interval_of(row))
        for name, row in zip(labels(shown, keys), shown, strict=True)
    ]
    measure = "change at the peak" if in_bytes else f"change {answer.mean_step} as traced, with its 95% interval"
    if answer.headline.get("warning"):
        measure += "\nThis may not be the real change; the table says why."
    ax = canvas.bars("From the old run to the new", bars, as_bytes if in_bytes else as_time, measure, out_of=len(rows))
    ax.use_sticky_edges = False
    ax.margins(x=0.22)
    ax.axvline(0, color="0.4", linewidth=0.8)
    return ax


def _verdict(row: Row) -> str:
    return "no detectable change" if row["verdict"] == "same" else row["verdict"] or "unknown"


def roofline(canvas: Canvas, answer: Answer) -> Axes:
    """Each op under the device's roofs. An op that does no counted arithmetic has no place on logarithmic axes."""
    basis = answer.basis()
    time = "device_ns" if "device_ns" in answer.columns else "host_ns"
    whole = sum(row[time] or 0 for row in basis.rows)
    points = [row for row in basis.rows if row["tflops"] and row["intensity"] and row[time] >= LEAST_SHARE * whole]
    points.sort(key=lambda row: -row[time])
    if not points:
        return ranked(canvas, "Ops against their roofs", basis, ("op", "shapes"), ["lost_ns"], "time lost")
    share = sum(row[time] for row in points) / whole
    ax = canvas.axes(f"Roofline of the ops with counted arithmetic ({share:.0%} of the table's time); area is time")
    colours = colours_of([row["bound_by"] or "no known roof" for row in points])
    ax.scatter(
        [row["intensity"] for row in points],
        [row["tflops"] for row in points],
        s=[12 + 500 * row[time] / points[0][time] for row in points],
        c=[colours[row["bound_by"] or "no known roof"] for row in points],
        alpha=0.55,
        linewidths=0,
    )
    handles = {name: Line2D([], [], color=colour, marker="o", linestyle="") for name, colour in colours.items()}
    handles |= _draw_roofs(ax, answer, [row["intensity"] for row in points])
    # Points crowd together under a roof, so they get numbers, and their names stand in the legend.
    for number, row in enumerate(points[: min(NAMED_POINTS, answer.most)], 1):
        ax.annotate(str(number), (row["intensity"], row["tflops"]), ha="center", va="center", fontsize="small")
        size = f" {row['m']}x{row['n']}x{row['k']}" if row["m"] else ""
        handles[f"{number}: {row['op'].removeprefix('aten::')}{size}"] = Line2D([], [], linestyle="")
    ax.set(xscale="log", yscale="log", xlabel="FLOPs a byte", ylabel="TFLOP/s")
    ax.margins(y=0.12)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(ticks_in(as_number))
        low, high = axis.get_view_interval()
        axis.set_minor_formatter(ticks_in(as_number) if math.log10(high / low) < 1 else NullFormatter())
    ax.grid(alpha=0.3)
    legend(ax, handles)
    return ax


def _draw_roofs(ax: Axes, answer: Answer, intensities: Sequence[float]) -> dict[str, Line2D]:
    tb_per_s = (answer.headline.get("peak_gbps") or 0) / 1000
    roofs = {}
    for peak, style in zip(answer.details.get("peaks", ()), ("-", "--", ":", "-."), strict=False):
        if not (tflops := peak["peak_tflops"]):
            continue
        ridge = tflops / tb_per_s if tb_per_s else min(intensities)
        places = [min(*intensities, ridge) / 2, ridge, max(*intensities, ridge) * 2]
        heights = [min(tflops, place * tb_per_s) if tb_per_s else tflops for place in places]
        name = f"roof at {peak['bits']} bits" if peak["bits"] else "roof"
        (roofs[name],) = ax.plot(places, heights, color="0.3", linewidth=1, linestyle=style)
    return roofs
