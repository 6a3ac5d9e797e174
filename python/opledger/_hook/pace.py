"""Judges a job's steps by the host's clock: when they have become steady, and when they have become slow."""

import collections
from typing import NamedTuple

from .._step_timer import COLD_STEPS, MOST_TIMED_STEPS, median

# Steps are steady when the medians of two windows in a row agree. Four is the fewest whose median ignores an odd step
# in either direction, and a quiet machine's steps differ by less than 5%.
WINDOW_STEPS = 4
STEADY_WITHIN = 0.05
# Steps whose batches differ in size never settle.
MOST_UNSTEADY_STEPS = 30

# A slow loader with N workers stalls every Nth step, which a median would hide, so slowness goes by the means of
# blocks. A checkpoint or an evaluation spoils one block, or two, so three in a row must be slow.
BLOCK_STEPS = 8
SLOW_BLOCKS = 3


class TimedStep(NamedTuple):
    step_ns: int
    loader_ns: int
    gc_ns: int
    collections: int


class Pace:
    """The steps that ran with no profiler."""

    def __init__(self) -> None:
        self.count = 0
        self.latest: collections.deque[TimedStep] = collections.deque(maxlen=MOST_TIMED_STEPS)

    def add(self, step: TimedStep) -> None:
        self.count += 1
        self.latest.append(step)

    def is_steady(self) -> bool:
        if self.count < COLD_STEPS + 2 * WINDOW_STEPS:
            return False
        times = [step.step_ns for step in self.latest][-2 * WINDOW_STEPS :]
        before, now = median(times[:WINDOW_STEPS]), median(times[WINDOW_STEPS:])
        return abs(now - before) <= STEADY_WITHIN * now or self.count >= MOST_UNSTEADY_STEPS

    def typical_steps(self) -> list[TimedStep]:
        """The later half, but at least the two windows, and no more than a slowdown is known to have lasted."""
        count = min(self.count - COLD_STEPS, max(2 * WINDOW_STEPS, self.count // 2), SLOW_BLOCKS * BLOCK_STEPS)
        return list(self.latest)[-count:] if count > 0 else []


class SlowdownAlarm:
    """Rings once when steps have become `factor` times as long as healthy ones."""

    def __init__(self, factor: float, healthy_ns: float) -> None:
        self._factor, self._healthy_ns = factor, healthy_ns
        self._limit_ns = factor * healthy_ns
        self._is_settled = False
        self._block_ns = self._block_steps = 0
        self._means: collections.deque[float] = collections.deque(maxlen=SLOW_BLOCKS)

    def is_ringing(self, step_ns: int) -> bool:
        self._block_ns += step_ns
        self._block_steps += 1
        if self._block_steps < BLOCK_STEPS:
            return False
        self._means.append(self._block_ns / BLOCK_STEPS)
        self._block_ns = self._block_steps = 0
        if len(self._means) < SLOW_BLOCKS:
            return False
        # Launches stay a little slower once a profiler has run, so the first blocks after it set the level.
        if not self._is_settled and median(self._means) <= self._limit_ns:
            self._healthy_ns = median(self._means)
        self._is_settled = True
        if max(self._means) <= self._factor * self._healthy_ns:
            self._limit_ns = self._factor * self._healthy_ns
        return min(self._means) > self._limit_ns

    def acknowledge(self) -> float:
        """Gives the slowdown. The alarm rings again only after a recovery, or if steps grow by the factor again."""
        slow_ns = median(self._means) if self._means else self._healthy_ns
        self._limit_ns = max(self._limit_ns, self._factor * slow_ns)
        self._means.clear()
        return slow_ns / self._healthy_ns
