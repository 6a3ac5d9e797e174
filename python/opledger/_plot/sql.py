"""The rows of a SELECT, of which only the names and the types are known."""

from matplotlib.axes import Axes

from .._errors import UsageError
from .answer import NUMBERED_COLUMNS, Answer, cut, labels
from .canvas import Bar, Canvas, ticks_in, unit_of


def sql(canvas: Canvas, answer: Answer) -> Axes:
    """The last column of numbers, by the columns that name a row; without such, against the first column."""
    numbers = [
        name
        for name in answer.columns
        if {type(row[name]) for row in answer.rows} - {type(None)} in ({int}, {float}, {int, float})
    ]
    if not numbers:
        raise UsageError("plot() needs a column of numbers, as in 'SELECT op, sum(device_ns) AS time_ns ...'")
    measure = next((name for name in reversed(numbers) if name not in NUMBERED_COLUMNS), numbers[-1])
    keys = [name for name in answer.columns if name != measure and (name not in numbers or name in NUMBERED_COLUMNS)]
    rows = [row for row in answer.rows if row[measure] is not None]
    if len(numbers) == len(answer.columns) > 1 and len(rows) > answer.most:
        across = next(name for name in numbers if name != measure)
        ax = canvas.axes("The query's rows")
        ax.plot([row[across] for row in rows], [row[measure] for row in rows], ".")
        ax.set(xlabel=cut(across), ylabel=cut(measure))
        ax.yaxis.set_major_formatter(ticks_in(unit_of(measure)))
        return ax
    keys = keys or [name for name in numbers if name != measure]
    shown = rows[: answer.most]
    names = labels(shown, keys, names_kernels=True) if keys else [""] * len(shown)
    bars = [Bar(name, {"": row[measure]}) for name, row in zip(names, shown, strict=True)]
    return canvas.bars("The query's rows", bars, unit_of(measure), cut(measure), out_of=len(answer.rows))
