"""Times a process's steps, places an order on the board when there is a reason, and carries out every order."""

import contextlib
import math
import os
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

import torch

from .._step_timer import FEWEST_TIMED_STEPS, StepTimer, accelerators_holding, median
from .board import Board, claim_slot, locked
from .capture import Capture
from .pace import BLOCK_STEPS, Pace, SlowdownAlarm, TimedStep

# Ranks wait for each other in every step, but a host may run a step or two ahead of its device.
RANKS_APART_STEPS = 3
# Machines share no board, so the ranks of a job on several agree on a step that is fixed beforehand.
SKIP_ON_SEVERAL_MACHINES = 20
# A recording that starts afresh does so after a fixed number of steps too, enough to time them.
RETAKE_STEPS = 12

# A job that waits judges its steps in batches, which adds this many at most to the delay before a slow capture.
QUIET_STEPS = 15

# These bound what --when-slow costs a job that is slow again and again.
SLOW_CAPTURES_APART_S = 600
SLOW_CAPTURES_KEPT = 4

Waits = tuple[int, int, int]  # A step's wait for the loader, its time in collections, and their number.


def say(text: str) -> None:
    with contextlib.suppress(OSError):
        os.write(2, f"opledger: {' '.join(text.split())}\n".encode(errors="replace"))


def _world_size() -> int:
    is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    return int(torch.distributed.get_world_size()) if is_distributed else 1


class Scheduler:
    def __init__(self, board: Board, folder: str) -> None:
        self._board, self._folder = board, folder
        self._board_path = os.path.join(folder, "board")
        self._slot = claim_slot(board, self._board_path)
        self._output = Path(os.fsdecode(board.output))
        is_on_several = _world_size() > int(os.environ.get("LOCAL_WORLD_SIZE", _world_size()))
        self._skip: int = board.skip or (SKIP_ON_SEVERAL_MACHINES if is_on_several else 0)
        self._wants_first = not board.waits or board.slow_factor > 0
        self._kind: object = None
        self._pace = Pace()
        self._timer: StepTimer | None = None
        self._last_ns = self._retake_step = 0
        self._alarm: SlowdownAlarm | None = None
        self.capture: Capture | None = None
        self.is_finished = self._has_dozed = False
        self.quiet_steps = (
            0  # How many of the next steps need only be noted in `unjudged`, while the board has no news.
        )
        self.news = 0
        self.unjudged: list[tuple[int, Waits]] = []

    def end_step(self, steps: int, kind: object, parameters: Iterable[torch.Tensor], waits: Waits) -> None:
        """`steps` have now ended, so that is the next one's number. A new `kind` of step restarts the timing."""
        self._slot.steps = steps
        if self.capture and kind != self._kind and not self.capture.is_saved:
            # What was taken for a step was only a part of one, so the recording starts afresh.
            self.capture.abandon()
            self.capture, self._retake_step = None, max(self._skip, steps + 2) if self._skip else steps + RETAKE_STEPS
        if self.capture:
            if self.capture.end_step(steps):
                self._end_capture()
            return
        self.unjudged.append((time.perf_counter_ns(), waits))
        if kind != self._kind or self._timer is None:
            self._kind, self._pace, self._timer = kind, Pace(), StepTimer(accelerators_holding(parameters))
            del self.unjudged[:-1]
            self._has_dozed = False
        else:
            for end_ns, its_waits in self.unjudged:
                self._add_step(TimedStep(end_ns - self._last_ns, *its_waits), steps)
                self._last_ns = end_ns
        self._last_ns = self.unjudged[-1][0]
        self._has_dozed |= len(self.unjudged) > 1
        self.unjudged.clear()
        if not self._has_dozed:
            self._timer.mark()
        board = self._board
        self.news = board.order + board.requests  # It is read first, so that what comes meanwhile is seen next time.
        self._follow_board(steps)
        is_idle = board.order == board.order_closed and board.requests == board.requests_served
        is_quiet = is_idle and not self._wants_first and not self.capture and self._pace.count >= BLOCK_STEPS
        self.quiet_steps = QUIET_STEPS if is_quiet else 0

    def leave(self) -> None:
        """The program is ending, or wants the profiler for itself."""
        capture, self.capture = self.capture, None
        try:
            if capture and (recorded := capture.end_early()) and self._is_spokesman():
                say(f"the recording ended early, with {recorded} of {self._board.steps} steps and no source lines")
        finally:
            self._slot.order_done = self._slot.order_taken

    def _is_spokesman(self) -> bool:
        return bool(self._slot.pid == self._board.slots[0].pid)

    def _add_step(self, step: TimedStep, steps: int) -> None:
        pace = self._pace
        pace.add(step)
        if pace.count < BLOCK_STEPS or pace.count % BLOCK_STEPS == 0:
            latest = range(1, min(pace.count, BLOCK_STEPS) + 1)
            self._slot.step_ns = sum(pace.latest[-back].step_ns for back in latest) // len(latest)
        if self._alarm and self._alarm.is_ringing(step.step_ns):
            self._order_slow_capture(self._alarm, steps)

    def _follow_board(self, steps: int) -> None:
        board = self._board
        if board.order == board.order_closed:
            if self._wants_first and board.order:  # Another process has made the job's recording without this one.
                self._wants_first = False
                self.is_finished = not board.waits
            elif self._wants_first and (steps + 1 >= self._skip if self._skip else self._pace.is_steady()):
                self._place_order("healthy" if board.waits else "", steps + 1 if self._skip else self._soonest(steps))
            elif board.requests != board.requests_served and not self._wants_first:
                self._place_order(f"step-{self._soonest(steps)}", self._soonest(steps))
        is_new = board.order > max(board.order_closed, self._slot.order_taken)
        if (is_new and steps + 1 >= board.order_step) or 0 < self._retake_step <= steps + 1:
            self._begin_capture()

    def _soonest(self, steps: int) -> int:
        """The first step that every rank can still record, after its step of warm-up."""
        return steps + 1 + (RANKS_APART_STEPS if max(_world_size(), self._board.process_count) > 1 else 0)

    def _place_order(self, folder: str, step: int, *, is_slow: bool = False) -> bool:
        board = self._board
        with locked(self._board_path):
            if board.order != board.order_closed:
                return False
            board.order_folder, board.order_step, board.order_is_slow = folder.encode(), step, is_slow
            if folder.startswith("step-"):
                board.requests_served = board.requests
            board.order += 1
        return True

    def _order_slow_capture(self, alarm: SlowdownAlarm, steps: int) -> None:
        board, now_s, step = self._board, int(time.monotonic()), self._soonest(steps)
        if board.slow_at_s and now_s - board.slow_at_s < SLOW_CAPTURES_APART_S:
            return
        if not self._place_order(f"slow-step-{step}", step, is_slow=True):
            return
        board.slow_at_s = now_s
        say(f"by step {steps}, steps take {alarm.acknowledge():.2f} times as long as they did")
        earlier = sorted(self._output.glob("slow-step-*"), key=lambda folder: folder.stat().st_mtime)
        for folder in earlier[: max(0, len(earlier) + 1 - SLOW_CAPTURES_KEPT)]:
            shutil.rmtree(folder, ignore_errors=True)

    def _measure(self) -> dict[str, object]:
        """The real step and what it waits for, as the keys of a trace."""
        typical = self._pace.typical_steps()
        if not self._timer or len(typical) < FEWEST_TIMED_STEPS:
            return {}
        # A job that has waited has long filled its device's queue, so its host keeps the device's pace.
        by_host_ns = round(median(step.step_ns for step in typical))
        step_ns = by_host_ns if self._has_dozed else self._timer.step_ns(len(typical))
        if not step_ns:
            return {}
        loader_ns = sum(step.loader_ns for step in typical) // len(typical)
        gc_ns = sum(step.gc_ns for step in typical) // len(typical)
        if self._is_spokesman():
            say(
                f"with no profiler, a step takes {step_ns / 1e6:.1f} ms (median of {len(typical)}); on average it waits"
                f" {loader_ns / 1e6:.1f} ms for the loader and {gc_ns / 1e6:.1f} ms for garbage collection"
            )
        return {
            "opledger_step_ns": step_ns,
            "opledger_timed_steps": len(typical),
            "opledger_loader_ns": loader_ns,
            "opledger_gc_ns": gc_ns,
            "opledger_collections": sum(step.collections for step in typical),
        }

    def _begin_capture(self) -> None:
        board = self._board
        self._slot.order_taken, self._retake_step = board.order, 0
        if board.slow_factor and board.order_folder == b"healthy":
            times = [step.step_ns for step in self._pace.typical_steps()]
            self._alarm = SlowdownAlarm(board.slow_factor, sum(times) / len(times) if times else math.inf)
        elif self._alarm and board.order_is_slow:
            self._alarm.acknowledge()
        self._wants_first = False
        folder = self._output / os.fsdecode(board.order_folder)
        self.capture = Capture(folder, board.steps, self._measure(), os.path.basename(self._folder))

    def _end_capture(self) -> None:
        self.capture = self._timer = None
        self._slot.order_done = self._slot.order_taken
        self.is_finished = not self._board.waits
