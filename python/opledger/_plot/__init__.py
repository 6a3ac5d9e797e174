"""`Table.plot()`: the natural picture of each view. A picture shows what the view's screen does, in the same units."""

import contextlib
from collections.abc import Callable, Iterator

import matplotlib
from matplotlib.axes import Axes

from .._table import Table
from . import gains, metrics, over_time, ranks, sql, totals
from .answer import Answer
from .canvas import Canvas

PICTURES: dict[str, Callable[[Canvas, Answer], Axes]] = {
    "calls": totals.calls,
    "check": totals.check,
    "collectives": ranks.collectives,
    "copies": totals.copies,
    "diff": gains.diff,
    "findings": gains.findings,
    "hang": totals.hang,
    "idle": totals.idle,
    "kernels": totals.kernels,
    "layers": totals.layers,
    "memory": totals.memory,
    "metrics": metrics.metrics,
    "ops": totals.ops,
    "path": gains.path,
    "pipeline": ranks.pipeline,
    "ranks": ranks.ranks,
    "replays": totals.replays,
    "requests": over_time.events,
    "roofline": gains.roofline,
    "serving": totals.serving,
    "sql": sql.sql,
    "steps": over_time.steps,
    "summary": totals.summary,
    "syncs": gains.syncs,
    "throughput": ranks.throughput,
    "whatif": gains.whatif,
}


@contextlib.contextmanager
def _plain_text() -> Iterator[None]:
    """Names come from the trace, so they must not be read as formulas or as TeX.

    rc_context would also undo what a notebook's backend sets at the first figure, and later ones would not show.
    """
    settings = matplotlib.rcParams
    before = settings["text.parse_math"], settings["text.usetex"]
    settings["text.parse_math"] = settings["text.usetex"] = False
    try:
        yield
    finally:
        settings["text.parse_math"], settings["text.usetex"] = before


def draw(table: Table, ax: Axes | None, most: int) -> Axes:
    answer = Answer(table, most)
    canvas = Canvas(answer, ax)
    with _plain_text():
        if not answer.rows:
            return canvas.say(f"{answer.view}: no rows")
        if answer.is_raw and answer.view in over_time.EVENTS:
            return over_time.events(canvas, answer)
        return PICTURES[answer.view](canvas, answer)
