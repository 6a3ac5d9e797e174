"""From keyword arguments to the library's option structs."""

import ctypes
import shutil
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict

from . import _native
from ._errors import UsageError
from ._native import encode
from ._paths import PathName

Numbers = int | str | Iterable[int] | None
Words = str | Iterable[str] | None
Limit = int | Literal["all"] | None
Speedups = str | Iterable[str] | Mapping[str, float] | None
# What is selected and how it is grouped: the keywords of `Run.ask`, by name. Other names are passed over, so a method
# can hand in its `locals()`.
Question = Mapping[str, Any]

USUAL_SCREEN = (110, 24)


class Reading(TypedDict, total=False):
    """How files are read; as the command's options of the same names."""

    threads: int | None
    scopes: str | None
    step_range: str | None
    window: str | None
    infer: bool
    labels_from: PathName | None
    max_memory: str | int | None


def _listed(name: str, value: object) -> bytes | None:
    if value is None:
        return None
    text = ",".join(map(str, value)) if isinstance(value, Iterable) and not isinstance(value, str) else str(value)
    if not text:
        raise UsageError(f"{name} is empty; leave it out to select everything")
    return encode(text)


def _peak(name: str, peak: float | None) -> float:
    if peak is not None and not 0 < peak < float("inf"):
        raise UsageError(f"{name} takes a positive number; not {peak!r}")
    return peak or 0


def _repeated(given: Speedups) -> "ctypes.Array[ctypes.c_char_p] | None":
    """The values of an option that the command takes several times. A mapping gives each selector its factor."""
    if isinstance(given, Mapping):
        given = [f"{selector}={factor}" for selector, factor in given.items()]
    values = [given] if isinstance(given, str) else list(given or ())
    return (ctypes.c_char_p * (len(values) + 1))(*map(encode, values)) if values else None


def _count(name: str, value: object, most: int) -> int:
    if value is None:
        return 0
    if not isinstance(value, int) or value < 1:
        raise UsageError(f"{name} takes a whole number from 1; not {value!r}")
    return min(value, most)


def open_options(reading: Reading) -> _native.OpenOptions:
    max_memory = reading.get("max_memory")
    return _native.OpenOptions(
        size=ctypes.sizeof(_native.OpenOptions),
        threads=_count("threads", reading.get("threads"), 1024),
        scopes=encode(reading.get("scopes")),
        step_range=encode(reading.get("step_range")),
        window=encode(reading.get("window")),
        infer=bool(reading.get("infer")),
        labels_from=encode(reading.get("labels_from")),
        max_memory=None if max_memory is None else encode(str(max_memory)),
    )


def query(question: Question, screen_arguments: str | None) -> _native.Query:
    limit = question.get("limit")
    if not isinstance(step_time := question.get("step_time"), str | None):
        raise UsageError(f"step_time takes a time with its unit, as in '51ms'; not {step_time!r}")
    return _native.Query(
        size=ctypes.sizeof(_native.Query),
        ranks=_listed("rank", question.get("rank")),
        steps=_listed("steps", question.get("steps")),
        kinds=_listed("kind", question.get("kind")),
        phases=_listed("phase", question.get("phase")),
        module=encode(question.get("module")),
        by=_listed("by", question.get("by")),
        raw=bool(question.get("raw")),
        peak_tflops=_peak("peak_tflops", question.get("peak_tflops")),
        tokens=_peak("tokens", question.get("tokens")),
        peak_gbps=_peak("peak_gbps", question.get("peak_gbps")),
        limit=_native.SIZE_MAX if limit == "all" else _count("limit", limit, _native.SIZE_MAX),
        screen_width=shutil.get_terminal_size(USUAL_SCREEN).columns,
        screen_arguments=encode(screen_arguments),
        step_time=encode(step_time),
        speedups=_repeated(question.get("speedup")),
        removals=_repeated(question.get("remove")),
        fixes=_repeated(question.get("fix")),
        graphs=bool(question.get("graphs")),
        critical=bool(question.get("critical")),
        op=encode(question.get("op")),
        kernel=encode(question.get("kernel")),
        sort=encode(question.get("sort")),
        per_step=bool(question.get("per_step")),
    )
