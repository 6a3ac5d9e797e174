"""Times steps that run without a profiler, so that a trace can say how long a step really takes.

A host gives an accelerator its work and runs ahead, so for many steps the host's clock can show a step as shorter than
it is. Waiting for the device after each step would make it longer than it is. So each step's end is marked twice: on
the host's clock, and with an event that the device stamps when it gets there. Nothing waits until the timing is over.
"""

import collections
import itertools
import time
from collections.abc import Iterable
from typing import Any

import torch

# The first step loads libraries and compiles, and the second is the first to run beside the optimizer's state.
COLD_STEPS = 2
# With fewer, the median is no defence against one odd step.
FEWEST_TIMED_STEPS = 3
# A longer warm-up is timed at its end only: those steps are the most like the recorded ones.
MOST_TIMED_STEPS = 100


def median(values: Iterable[float]) -> float:
    """This runs inside any job, where `import statistics` might find a script of the user's and run it."""
    ordered = sorted(values)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def steps_to_time(available: int) -> range:
    """Which of the first `available` steps to time. It is empty if they are too few to trust."""
    steps = range(max(COLD_STEPS, available - MOST_TIMED_STEPS), available)
    return steps if len(steps) >= FEWEST_TIMED_STEPS else range(0)


def accelerators_of(model: torch.nn.Module) -> set[torch.device]:
    return accelerators_holding(itertools.chain(model.parameters(), model.buffers()))


def accelerators_holding(tensors: Iterable[torch.Tensor]) -> set[torch.device]:
    devices = {tensor.device for tensor in tensors}
    devices = {device for device in devices if device.type not in ("cpu", "meta")}
    if not devices and torch.cuda.is_initialized():
        return {torch.device("cuda", torch.cuda.current_device())}  # the weights may be kept on the host between uses
    return devices


class StepTimer:
    """Call `mark()` before the first step to time, and after each. Only the latest marks are kept."""

    def __init__(self, devices: Iterable[torch.device]) -> None:
        self._host_ns: collections.deque[int] = collections.deque(maxlen=MOST_TIMED_STEPS + 1)
        self._events: dict[torch.device, collections.deque[Any]] = {
            device: collections.deque(maxlen=MOST_TIMED_STEPS + 1) for device in devices
        }
        self._has_failed = False

    def mark(self) -> None:
        self._host_ns.append(time.perf_counter_ns())
        try:
            for device, events in self._events.items():
                backend = getattr(torch, device.type)
                events.append(backend.Event(enable_timing=True))
                events[-1].record(backend.current_stream(device))
        except (AttributeError, RuntimeError):  # a device without timed events must not end the training
            self._has_failed = True

    def step_ns(self, latest: int = MOST_TIMED_STEPS) -> int | None:
        """The typical one of the latest steps, or None if a device could not be timed. It waits for each device."""
        if self._has_failed:
            return None
        clocks: list[list[float]] = [[end - start for start, end in itertools.pairwise(self._host_ns)]]
        try:
            for events in self._events.values():
                events[-1].synchronize()
                clocks.append([start.elapsed_time(end) * 1e6 for start, end in itertools.pairwise(events)])
        except RuntimeError:
            return None
        # A host that runs ahead, or a device that is catching up, shows too short a step. The slowest sets the pace.
        return round(max(median(clock[-latest:]) for clock in clocks))
