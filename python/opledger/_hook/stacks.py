"""Reduces the one step that was recorded with stacks to an outline, which is stored in the trace of the other steps.

src/read/kineto/borrowed_frames.c lays the outline's frames over each of those steps.
"""

import bisect
from typing import Any

STEP_RANGE = "opledger: step with stacks"

# A frame that calls no op matters only if it takes time. Under the tracer, a trivial function takes a few microseconds.
SHORTEST_EMPTY_FRAME_NS = 50_000

Interval = tuple[int, int, str]


def _outside_ops(spans: list[Interval]) -> list[Interval]:
    """No Python runs inside one of PyTorch's own ops, so the ops that it calls are of no use."""
    kept, op_end = [], 0
    for start, end, name in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= op_end:
            kept.append((start, end, name))
            op_end = end if name.startswith("aten::") else op_end
    return kept


def outline(profiler: Any, own_folder: str) -> dict[str, object]:
    """Spans and frames are flat lists of a name's index, a start and an end. The first span is the step."""
    events = [event for event in profiler.profiler.kineto_results.events() if event.device_type().name == "CPU"]
    step = next(event for event in events if event.name() == STEP_RANGE)
    thread, first, last = step.start_thread_id(), step.start_ns(), step.start_ns() + step.duration_ns()
    spans: list[Interval] = []
    frames: list[Interval] = []
    for event in events:
        start, name = event.start_ns(), event.name()
        end = start + event.duration_ns()
        if event.start_thread_id() != thread or end <= first or start >= last or name == STEP_RANGE:
            continue
        if not event.is_python_function():
            if not event.linked_correlation_id():  # Else it is a call into the device's runtime.
                spans.append((max(start, first), min(end, last), name))
        elif "): " in name and own_folder not in name:
            frames.append((max(start, first), min(end, last), name))
    spans = [(first, last, STEP_RANGE), *_outside_ops(spans)]
    starts = [start for start, _, _ in spans]
    frames = [
        (start, end, name)
        for start, end, name in sorted(frames, key=lambda frame: (frame[0], -frame[1]))
        if end - start >= SHORTEST_EMPTY_FRAME_NS or bisect.bisect(starts, start) < bisect.bisect(starts, end)
    ]
    names: dict[str, int] = {}

    def flatten(intervals: list[Interval]) -> list[int]:
        rows = ((names.setdefault(name, len(names)), start - first, end - first) for start, end, name in intervals)
        return [number for row in rows for number in row]

    return {"spans": flatten(spans), "frames": flatten(frames), "names": list(names)}
