"""One process's recording: a step to warm the profiler up, the recorded steps, another warm-up, and one with stacks.

The stacks have a profiler of their own, so they cost the recorded steps nothing. The warm-up between the two also lets
the program's own open ranges end: PyTorch crashes on a range that begins under one profiler and ends under the next.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from .._labels import open_profiler_range
from .._trace_file import add_members, export_trace, unmark_step
from . import stacks
from .names import ModuleNames

_NO_KINETO_LOG = "6"


@contextlib.contextmanager
def _without_kineto_log() -> Iterator[None]:
    """Kineto reads this as it starts, and would otherwise write to the program's standard error."""
    is_ours = "KINETO_LOG_LEVEL" not in os.environ
    os.environ.setdefault("KINETO_LOG_LEVEL", _NO_KINETO_LOG)
    try:
        yield
    finally:
        if is_ours:
            del os.environ["KINETO_LOG_LEVEL"]


def _prepared_profiler(**options: Any) -> Any:
    with _without_kineto_log():
        profiler = torch.profiler.profile(**options)
        profiler.prepare_trace()
    return profiler


def _publish(partial: Path) -> Path:
    """Give a finished trace its rank's name. Processes that are not ranks of one group all count as rank 0."""
    is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    trace = partial.with_name(f"rank{torch.distributed.get_rank() if is_distributed else 0}.json")
    try:
        trace.touch(exist_ok=False)
    except FileExistsError:
        trace = partial.with_name(f"process{os.getpid()}.json")
    return partial.replace(trace)


class _OpenRanges(threading.local):
    def __init__(self) -> None:
        self.closers: list[Callable[[], object]] = []


class Capture:
    """Make it at the end of a step, and call `end_step` at the end of each later one until that says it is done."""

    def __init__(self, folder: Path, steps: int, measured: Mapping[str, object], own_folder: str) -> None:
        self._folder, self._steps, self._measured, self._own_folder = folder, steps, measured, own_folder
        self._ended = 0
        self._number = 0
        self._trace: Path | None = None
        self._open = _OpenRanges()
        self.is_recording = False
        self.called: dict[int, torch.nn.Module] = {}  # The outermost modules of the first warm-up.
        self.names: ModuleNames | None = None
        sync_events = torch.profiler._ExperimentalConfig(enable_cuda_sync_events=True)
        self._profiler = _prepared_profiler(record_shapes=True, experimental_config=sync_events)

    def open_range(self, name: str) -> Callable[[], object]:
        close = open_profiler_range(name)
        self._open.closers.append(close)
        return close

    def close_range(self, close: Callable[[], object]) -> None:
        if self._open.closers and self._open.closers[-1] is close:  # Else the end of a step has closed it.
            self._open.closers.pop()()

    def _close_ranges(self) -> None:
        while self._open.closers:
            self._open.closers.pop()()

    def end_step(self, next_number: int) -> bool:
        self._close_ranges()
        self._ended += 1
        if self._ended == 1:
            self.names = ModuleNames(list(self.called.values()))
            self.called.clear()
            self._start()
        if self._ended <= self._steps:
            self._number = next_number
            self.open_range(f"ProfilerStep#{next_number}")
        elif self._ended == self._steps + 1:
            self._save(self._stop(), has_partial_step=False)
            self._profiler = _prepared_profiler(with_stack=True)
        elif self._ended == self._steps + 2:
            self._start()
            self.open_range(stacks.STEP_RANGE)
        else:
            self._add_stacks(self._stop())
            return True
        return False

    def end_early(self) -> int:
        """Keep the whole steps that there are, and give their number."""
        whole_steps = min(max(self._ended - 1, 0), self._steps)
        profiler = self.abandon()
        if profiler and whole_steps and not self.is_saved:
            self._save(profiler, has_partial_step=True)
        return whole_steps if self.is_saved else 0

    def abandon(self) -> Any:
        """Stop the profiler, if there is one, and give it."""
        self._close_ranges()
        if self._profiler is None:
            return None
        if not self.is_recording:  # A profiler that is prepared must start before it can stop.
            self._start()
        return self._stop()

    @property
    def is_saved(self) -> bool:
        return self._trace is not None

    def _start(self) -> None:
        self._profiler.start_trace()
        self.is_recording = True

    def _stop(self) -> Any:
        profiler, self._profiler, self.is_recording = self._profiler, None, False
        profiler.stop_trace()
        return profiler

    def _save(self, profiler: Any, *, has_partial_step: bool) -> None:
        self._folder.mkdir(exist_ok=True)
        partial = self._folder / f".partial-{os.getpid()}.json"
        try:
            export_trace(profiler, partial)
            if has_partial_step:
                unmark_step(partial, self._number)
            add_members(partial, self._measured)
            self._trace = _publish(partial)
        finally:
            partial.unlink(missing_ok=True)

    def _add_stacks(self, profiler: Any) -> None:
        assert self._trace is not None
        add_members(self._trace, {"opledger_stacks": stacks.outline(profiler, self._own_folder)})
