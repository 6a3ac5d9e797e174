"""Where the time or the memory went: a bar for each of the largest rows."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from matplotlib.axes import Axes

from .._table import Row
from .answer import Answer, Basis, cut, labels, varying
from .canvas import Bar, Canvas, as_bytes, as_number, as_time, parts_of, unit_of

PHASES = ("forward_ns", "backward_ns", "recompute_ns", "optimizer_ns", "data_ns", "unknown_ns")


def ranked(
    canvas: Canvas,
    title: str,
    basis: Basis,
    keys: Sequence[str],
    columns: Sequence[str],
    measure: str,
    *,
    names_kernels: bool = False,
    in_order: bool = False,
) -> Axes:
    """The sum of `columns` for the largest rows, each named by its `keys`."""
    known = [row for row in basis.rows if any(row.get(column) is not None for column in columns)]
    if basis.rows and not known:
        return canvas.say(f"{title}: the {measure} is not known")
    shown = canvas.largest(known, lambda row: sum(parts_of(row, columns).values()), in_order=in_order)
    names = labels(shown, keys, names_kernels=names_kernels)
    bars = [Bar(name, parts_of(row, columns, basis.divisor)) for name, row in zip(names, shown, strict=True)]
    return canvas.bars(title, bars, unit_of(columns[0]), f"{measure} {basis.words}".strip(), out_of=len(basis.rows))


def summary(canvas: Canvas, answer: Answer) -> Axes:
    """The screen's lists, one under another. Each is a way to divide the same step."""
    work = "op" if answer.headline.get("by_host") else "kernel"
    each = max(1, answer.most // 3)
    bars = []
    for detail, key, name, most in (
        ("split", "part", "split", None),
        ("top_layers", "module", "top layers", each),
        ("top_work", work, f"top {work}s", each),
    ):
        rows = [row for row in answer.details.get(detail, ()) if row["time_ns"]][:most]
        names = labels([{key: row["name"]} for row in rows], [key])
        bars += [Bar(own, {name: row["time_ns"]}) for own, row in zip(names, rows, strict=True)]
    return canvas.bars("Where the time went", bars, as_time, f"{_time_kind(answer)} {answer.mean_step}")


def _time_kind(answer: Answer) -> str:
    return "host time of ops" if answer.headline.get("by_host") else "wall time"


def layers(canvas: Canvas, answer: Answer) -> Axes:
    tree = answer.details.get("tree")
    if answer.is_grouped or answer.is_sorted or not tree:
        column = "host_ns" if answer.headline.get("by_host") else "wall_ns"
        keys = answer.keys_before("events")
        return ranked(canvas, "Layers, without their children", answer.basis(), keys, [column], _time_kind(answer))
    # No child is larger than its parent, so the largest lines are still a tree.
    shown = canvas.largest(tree, lambda row: row["total_ns"], in_order=True)
    bars = [Bar(_tree_line(row), parts_of(row, PHASES)) for row in shown]
    width = max(len(bar.label) for bar in bars)
    bars = [Bar(bar.label.ljust(width), bar.parts) for bar in bars]
    measure = f"{_time_kind(answer)} {answer.mean_step}"
    ax = canvas.bars("Layers, with their children", bars, as_time, measure, out_of=len(tree))
    for line in ax.get_yticklabels():
        line.set_fontfamily("monospace")
    return ax


def _tree_line(row: Row) -> str:
    members = f" x{row['members']}" if row["members"] > 1 else ""
    return "  " * min(row["depth"], 10) + cut(row["name"], 40, keep_end=True) + members


def ops(canvas: Canvas, answer: Answer) -> Axes:
    by_host = answer.headline.get("by_host")
    column, measure = ("host_self_ns", "own host time") if by_host else ("device_ns", "device time")
    return ranked(canvas, "Ops", answer.basis(), answer.keys_before("calls"), [column], measure)


def kernels(canvas: Canvas, answer: Answer) -> Axes:
    keys = [key for key in answer.keys_before("events") if key != "kind"]
    return ranked(canvas, "Kernels", answer.basis(), keys, ["device_ns"], "device time", names_kernels=True)


def idle(canvas: Canvas, answer: Answer) -> Axes:
    return ranked(canvas, "Why the device stood idle", answer.basis(), answer.keys_before("gaps"), ["idle_ns"], "idle")


def copies(canvas: Canvas, answer: Answer) -> Axes:
    return ranked(canvas, "Copies", answer.basis(), answer.keys_before("events"), ["device_ns"], "device time")


def calls(canvas: Canvas, answer: Answer) -> Axes:
    keys = ["name", *varying(answer.rows, ("device", "shapes"))]
    return ranked(canvas, "Calls", Basis(answer.rows, 1, "in total"), keys, ["duration_ns"], "time")


def replays(canvas: Canvas, answer: Answer) -> Axes:
    keys = [*varying(answer.rows, ("rank", "graph")), "position", "name"]
    title, basis = "The block that repeats, in order", Basis(answer.rows, 1, "")
    return ranked(canvas, title, basis, keys, ["device_ns"], "device time", names_kernels=True, in_order=True)


def serving(canvas: Canvas, answer: Answer) -> Axes:
    rows = [row | {"batch": row["requests"] and f"batch of {row['requests']}"} for row in answer.rows]
    parts = [name for name in answer.columns[answer.columns.index("mean_ns") + 1 :] if name.endswith("_ns")]
    columns = parts if any(row[part] for row in rows for part in parts) else ["mean_ns"]
    basis = Basis(rows, 1, "of the mean step")
    return ranked(canvas, "A server's steps", basis, ("kind", "batch"), columns, "time", in_order=True)


def memory(canvas: Canvas, answer: Answer) -> Axes:
    """Peaks of different devices do not add up, so only the highest is drawn. A device's comes before the host's."""
    top = max(answer.rows, key=lambda row: (row["device"] is not None, row["peak_bytes"]))
    rows = [row for row in answer.rows if (row["rank"], row["device"]) == (top["rank"], top["device"])]
    place = f"rank {top['rank']}, " + ("host" if top["device"] is None else f"device {top['device']}")
    keys = [name for name in ("module", "phase", "source", "stack") if any(row.get(name) for row in rows)]
    keys = keys or ["category"]
    holders: dict[tuple[object, ...], Counter[str]] = defaultdict(Counter)
    for row in rows:
        holders[tuple(row.get(key) for key in keys)][row.get("category") or ""] += row["bytes"]
    largest = sorted(holders, key=lambda holder: -holders[holder].total())[: answer.most]
    names = labels([dict(zip(keys, holder, strict=True)) for holder in largest], keys)
    bars = [Bar(name, holders[holder]) for name, holder in zip(names, largest, strict=True)]
    title = f"Who held the peak of {as_bytes(top['peak_bytes'])}"
    return canvas.bars(title, bars, as_bytes, f"held at the peak of {place}", out_of=len(holders))


def check(canvas: Canvas, answer: Answer) -> Axes:
    shown = canvas.largest(answer.rows, lambda row: row["count"] or 0)
    bars = [Bar(row["code"], {row["severity"]: row["count"] or 0}) for row in shown]
    return canvas.bars("Oddities of the inputs", bars, as_number, "count", out_of=len(answer.rows))


def hang(canvas: Canvas, answer: Answer) -> Axes:
    states = answer.details["states"]
    bars = [
        Bar(cut(f"{row['state']}: rank {row['ranks']}"), {"culprit" if row["culprit"] else "others": row["count"]})
        for row in states[: answer.most]
    ]
    ax = canvas.bars("Ranks by their state", bars, as_number, "ranks", out_of=len(states))
    ax.locator_params(axis="x", integer=True)
    return ax
