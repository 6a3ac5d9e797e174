"""Pictures that compare the ranks of a job."""

from matplotlib.axes import Axes

from .._table import Row
from .answer import Answer, Basis, label, varying
from .canvas import Bar, Canvas, as_bytes, as_number, as_time
from .totals import ranked


def ranks(canvas: Canvas, answer: Answer) -> Axes:
    """Two bars for each rank, since its own wait and the wait that it causes are not parts of one whole."""
    if not any(row["collectives"] for row in answer.rows):
        return canvas.say("Waiting in collectives: none is matched across ranks, so it is not known")
    shown = canvas.largest(answer.rows, lambda row: row["caused_ns"] or 0, in_order=True)
    bars = [
        Bar(name, {part: row[column]})
        for row in shown
        for name, part, column in (
            (f"rank {row['rank']} waits", "wait", "wait_ns"),
            (f"others wait for rank {row['rank']}", "caused", "caused_ns"),
        )
        if row[column] is not None
    ]
    some = f" ({len(shown)} of {len(answer.rows):,} ranks)" if len(shown) < len(answer.rows) else ""
    return canvas.bars(f"Waiting in collectives{some}", bars, as_time, "time in total")


def collectives(canvas: Canvas, answer: Answer) -> Axes:
    basis = answer.basis()
    rows: list[Row] = [row | {"size": row["bytes"] and as_bytes(row["bytes"])} for row in basis.rows]
    keys = ["module", "phase", "type", *varying(rows, ["group"]), "size"]
    # Only collectives that were matched across ranks tell the wait from the transfer.
    for row in rows:
        row["unmatched_ns"] = max(0, (row["device_ns"] or 0) - (row["transfer_ns"] or 0) - (row["wait_ns"] or 0))
    columns = ["transfer_ns", "wait_ns", "unmatched_ns"] if any(row["transfer_ns"] for row in rows) else ["device_ns"]
    return ranked(canvas, "Collectives", Basis(rows, basis.divisor, basis.words), keys, columns, "time")


def pipeline(canvas: Canvas, answer: Answer) -> Axes:
    if answer.is_raw:
        keys = varying(answer.rows, ("rank", "step", "stage", "micro_batch"))
        columns = ("forward_ns", "backward_ns", "wait_ns")
        return ranked(canvas, "Micro-batches", Basis(answer.rows, 1, ""), keys, columns, "time", in_order=True)
    rows = [row | {"remark": "the slow stage" if row["is_slow"] else None} for row in answer.rows]
    basis, columns = Basis(rows, 1, "per step"), ("work_ns", "transfer_ns", "bubble_ns")
    return ranked(canvas, "Pipeline stages", basis, ("rank", "remark"), columns, "time", in_order=True)


def throughput(canvas: Canvas, answer: Answer) -> Axes:
    has_tokens = any(row["tokens_per_s"] for row in answer.rows)
    column, measure = ("tokens_per_s", "tokens a second") if has_tokens else ("tflops", "TFLOP/s")
    known = [row for row in answer.rows if row[column]]
    bars = [
        Bar(label(row, ["rank"]), {"": row[column]}, remark=f", {row['mfu']:.1%} MFU" if row["mfu"] else "")
        for row in canvas.largest(known, lambda row: 1 / row[column], in_order=True)
    ]
    if not bars:
        return canvas.say("Throughput: neither tokens nor FLOPs are known; the table says why")
    title = "Throughput" if len(bars) == len(known) else "Throughput of the slowest ranks"
    ax = canvas.bars(title, bars, as_number, measure, out_of=len(known))
    ax.margins(x=0.22)
    return ax
