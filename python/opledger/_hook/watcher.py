"""Turns what the patches see into the ends of steps, and labels modules while the scheduler records."""

import atexit
import contextlib
import fnmatch
import itertools
import os
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

import torch

from .._labels import class_name
from .._post_mortem import PostMortem
from .board import Board, map_board
from .cycle import Cycle
from .names import ModuleNames
from .patches import never_compiled, patch_pytorch
from .scheduler import Scheduler, say

# A program that has made an optimizer may evaluate, or accumulate gradients, before its first step. After this many
# calls of its model, it is taken never to use that optimizer.
MOST_CALLS_BEFORE_TRAINING = 512


def _cannot_end_step() -> bool:
    """Code that is being traced or captured must hold nothing of ours, and the backward pass is within a step."""
    return bool(
        torch.compiler.is_compiling()
        or torch._C._current_graph_task_id() != -1
        or (torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())
    )


def _has_weights(module: torch.nn.Module) -> bool:
    """A frozen TorchScript module keeps its weights out of sight."""
    weights = itertools.chain(module.parameters(), module.buffers())
    return isinstance(module, torch.jit.ScriptModule) or next(weights, None) is not None


def _is_compiled_graph(module: torch.nn.Module) -> bool:
    """torch.compile runs its graphs as modules that are given their weights. They are no part of the model."""
    return isinstance(module, torch.fx.GraphModule) and not _has_weights(module)


class _Calls(threading.local):
    depth = 0


class Watcher:
    def __init__(self, board: Board, folder: str) -> None:
        self._board, self._folder = board, folder
        self.step_on = os.fsdecode(self._board.step_on)
        self.has_optimizer = False
        self.optimizer_depth = self.loader_ns = 0
        self.is_active = self.follows_modules = True
        self._scheduler: Scheduler | None = None
        self._thread = 0  # PyTorch's profiler belongs to one thread, so only the first that makes a step counts.
        self._is_busy = False
        self._calls = _Calls()
        self._by_optimizers, self._by_modules = Cycle(), Cycle()
        self._quiet_cycle = self._by_modules
        self.quiet_closer = 0  # The identity of what ends the steps of a job that only waits; else 0.
        self._marked_steps = 0
        self._names: ModuleNames | None = None
        self._gc_ns = self._collections = self._gc_start_ns = 0
        self._gc_range: Any = None

    # ---- What the patches report ----

    @never_compiled
    def ends_quietly(self) -> bool:
        """`quiet_closer` has returned. Only note the time, unless there is something to decide.

        A step's work leaves our code out of the processor's caches, so each Python function that runs costs several
        microseconds. This one calls none.
        """
        scheduler, board, cycle = self._scheduler, self._board, self._quiet_cycle
        if not scheduler or not scheduler.quiet_steps or board.order + board.requests != scheduler.news:
            return False
        if self._thread != threading.get_ident():
            return False
        scheduler.quiet_steps -= 1
        scheduler.unjudged.append((time.perf_counter_ns(), (self.loader_ns, self._gc_ns, self._collections)))
        self.loader_ns = self._gc_ns = self._collections = 0
        cycle.steps += 1
        cycle.calls_since.clear()
        if not scheduler.quiet_steps:
            self.quiet_closer = 0
        return True

    def enter_module(self, module: torch.nn.Module) -> tuple[Callable[[], object] | None] | None:
        if torch.compiler.is_compiling() or torch._C._get_tracing_state() or _is_compiled_graph(module):
            return None
        close = None
        capture = self._scheduler.capture if self._scheduler else None
        if capture and capture.names is None:
            if not self._calls.depth:
                capture.called[id(module)] = module
        elif capture and capture.names and capture.is_recording:
            close = capture.open_range(capture.names.label_of(module))
        elif not capture and not self.step_on and self._thread == threading.get_ident():
            self.follows_modules = False  # Only this call can end a step, so those within it are spared the cost.
        self._calls.depth += 1
        return (close,)

    def leave_module(self, module: torch.nn.Module, entered: tuple[Any], has_returned: bool) -> None:
        self._calls.depth -= 1
        self._choose_modules()
        if entered[0] and self._scheduler and self._scheduler.capture:
            self._scheduler.capture.close_range(entered[0])
        if not has_returned:
            return
        if self.step_on:
            if self._is_marked(class_name(module)) or self._is_marked(self._path_of(module)):
                self._end_marked_step(module.parameters())
        elif not self._calls.depth and not self._by_optimizers.steps:
            self._after_outermost(module)

    def after_quiet_module(self, module: torch.nn.Module) -> None:
        if not self._calls.depth and not self._by_optimizers.steps:
            self._after_outermost(module)

    def after_optimizer(self, optimizer: torch.optim.Optimizer) -> None:
        parameters = (each for group in optimizer.param_groups for each in group["params"])
        if self.step_on:
            if self._is_marked(type(optimizer).__name__):
                self._end_marked_step(parameters)
        elif torch._C._current_graph_task_id() != -1:
            self.has_optimizer = False  # It runs within the backward pass, so the model's calls are the steps.
        elif self._may_end_step() and self._by_optimizers.is_end_of_step(optimizer):
            self._end_step(self._by_optimizers.steps, ("optimizer", self._by_optimizers.changes), parameters)

    def after_range(self, name: str) -> None:
        if self._is_marked(name) and not name.startswith(("module:", "Optimizer.step#")):
            self._end_marked_step(())

    def on_collection(self, is_starting: bool, generation: int) -> None:
        # The youngest generation is collected every few hundred objects, in microseconds, and would only add noise.
        if is_starting:
            if generation and self._scheduler and self._scheduler.capture and self._scheduler.capture.is_recording:
                self._gc_range = torch.autograd._record_function_with_args_enter("Python GC")
            self._gc_start_ns = time.perf_counter_ns()
            return
        self._gc_ns += time.perf_counter_ns() - self._gc_start_ns
        self._collections += 1
        if self._gc_range is not None:
            torch.autograd._record_function_with_args_exit(self._gc_range)
            self._gc_range = None

    def give_way(self) -> None:
        if not self._is_busy:  # Else the profiler is our own.
            self.step_aside("the program uses torch.profiler itself, so ours gives way; give opledger its traces")

    # ---- Steps ----

    def _is_marked(self, name: str | None) -> bool:
        return name is not None and fnmatch.fnmatchcase(name, self.step_on)

    def _path_of(self, module: torch.nn.Module) -> str | None:
        # Naming searches the heap, so it is not done for a module without weights, which a loop may make anew.
        is_unknown = self._names is None or self._names.path_of(module) is None
        if is_unknown and not self._marked_steps and _has_weights(module):
            self._names = ModuleNames([module])
        return self._names.path_of(module) if self._names else None

    def _after_outermost(self, module: torch.nn.Module) -> None:
        # A module without weights is a loss, a metric or a transform of the data.
        cycle = self._by_modules
        if not (cycle.knows(module) or _has_weights(module)) or not self._may_end_step():
            return
        if cycle.is_end_of_step(module) and (not self.has_optimizer or cycle.steps > MOST_CALLS_BEFORE_TRAINING):
            self._end_step(cycle.steps, ("module", cycle.changes), module.parameters())

    def _end_marked_step(self, parameters: Iterable[torch.Tensor]) -> None:
        if self._may_end_step():
            self._marked_steps += 1
            self._end_step(self._marked_steps, ("marked", 0), parameters)

    def _choose_modules(self) -> None:
        if self._scheduler and self._thread == threading.get_ident():
            needs_modules = self._scheduler.capture is not None or not self._by_optimizers.steps
            self.follows_modules = self.is_active and needs_modules

    def _may_end_step(self) -> bool:
        if not self._thread and torch.utils.data.get_worker_info() is not None:
            self.is_active = self.follows_modules = False
        is_our_thread = self._thread in (0, threading.get_ident())
        return self.is_active and is_our_thread and not self._is_busy and not _cannot_end_step()

    def _end_step(self, steps: int, kind: object, parameters: Iterable[torch.Tensor]) -> None:
        self._is_busy = True
        try:
            if self._scheduler is None:
                self._thread = threading.get_ident()
                self._scheduler = Scheduler(self._board, self._folder)
                atexit.register(self._at_exit)
            self._scheduler.end_step(steps, kind, parameters, (self.loader_ns, self._gc_ns, self._collections))
        finally:
            self._is_busy = False
        self.loader_ns = self._gc_ns = self._collections = 0
        self.is_active = not self._scheduler.is_finished
        self._choose_modules()
        self._quiet_cycle = self._by_optimizers if self._by_optimizers.steps else self._by_modules
        self.quiet_closer = self._quiet_cycle.closer if self._scheduler.quiet_steps else 0
        if self._scheduler.is_finished and self._board.stops:
            raise SystemExit(0)

    # ---- Leaving ----

    def step_aside(self, reason: str) -> None:
        self.is_active = self.follows_modules = False
        self.quiet_closer = 0
        if not self._board.has_stepped_aside:  # The other ranks would only say the same.
            self._board.has_stepped_aside = 1
            say(reason)
        if self._scheduler:
            with contextlib.suppress(Exception):
                self._scheduler.leave()

    def _at_exit(self) -> None:
        if not self.is_active or not self._scheduler or self._thread != threading.get_ident():
            return
        self.is_active = self.follows_modules = False
        try:
            self._scheduler.leave()
        except Exception as error:
            say(f"the trace could not be saved: {error!r}")

    def after_fork(self) -> None:
        """The child of a process that makes steps is its helper. The child of one that does not may be a rank."""
        if self._scheduler:
            self.is_active = self.follows_modules = False


def install(folder: str) -> None:
    board = map_board(os.path.join(folder, "board"))
    board.has_torch = 1
    if board.post_mortem:
        atexit.register(PostMortem(os.fsdecode(board.post_mortem)).close)
    watcher = Watcher(board, folder)
    patch_pytorch(watcher, follows_ranges=bool(watcher.step_on))
    os.register_at_fork(after_in_child=watcher.after_fork)
