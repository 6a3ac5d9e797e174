"""The places at which PyTorch tells the watcher what the program does.

PyTorch's own hooks will not do. An optimizer's hook runs inside the optimizer's range, where no step can end. Adding or
removing a module hook makes compiled code compile again, and prints a warning. So these methods are replaced once,
before anything is compiled, and stay. To torch.compile each is a plain call of the original: it reads nothing that
changes, and so adds no guard.
"""

import functools
import gc
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import torch
from torch._C._dynamo import eval_frame
from torch.compiler import is_dynamo_compiling
from torch.utils.data.dataloader import _BaseDataLoaderIter

if TYPE_CHECKING:
    from .watcher import Watcher

Function = TypeVar("Function", bound=Callable[..., Any])

# This returns the compiler's callback, which is set only within a compiled call, and sets another.
_swap_compiler = eval_frame.set_eval_frame


def never_compiled(function: Function) -> Function:
    """torch.compile passes over this function's frame, as over PyTorch's own, and still compiles what it calls."""
    if hasattr(eval_frame, "set_code_exec_strategy"):
        actions = eval_frame._FrameAction
        eval_frame.set_code_exec_strategy(
            function.__code__, eval_frame._FrameExecStrategy(actions.SKIP, actions.DEFAULT)
        )
    else:  # Before PyTorch 2.7.
        eval_frame.skip_code(function.__code__)
    return function


@never_compiled
def _tell(watcher: "Watcher", handler: Callable[..., Any], *arguments: object) -> Any:
    """Run a handler out of the compiler's sight. A fault in it ends the profiling, and not the program."""
    compiler = _swap_compiler(None)
    try:
        return handler(*arguments) if watcher.is_active else None
    except Exception as error:
        watcher.step_aside(f"the profiling has stopped, and the job goes on: {error!r}")
        return None
    finally:
        _swap_compiler(compiler)


def _patch_modules(watcher: "Watcher") -> None:
    # This repeats PyTorch's three lines and does not call them, so that a job that only waits has no further frame.
    @never_compiled
    def _wrapped_call_impl(self: torch.nn.Module, *args: Any, **kwargs: Any) -> Any:
        call = self._call_impl if self._compiled_call_impl is None else self._compiled_call_impl
        if is_dynamo_compiling() or not watcher.follows_modules:
            return call(*args, **kwargs)
        if id(self) == watcher.quiet_closer:
            watcher.follows_modules = False  # No call within this one can end a step.
            try:
                result = call(*args, **kwargs)
            finally:
                watcher.follows_modules = watcher.is_active
            if not watcher.ends_quietly():
                _tell(watcher, watcher.after_quiet_module, self)
            return result
        compiler = _swap_compiler(None)
        _swap_compiler(compiler)
        entered = None if compiler else _tell(watcher, watcher.enter_module, self)
        if entered is None:
            return call(*args, **kwargs)
        has_returned = False
        try:
            result = call(*args, **kwargs)
            has_returned = True
        finally:
            _tell(watcher, watcher.leave_module, self, entered, has_returned)
        return result

    if not hasattr(torch.nn.Module, "_compiled_call_impl"):
        raise RuntimeError(f"PyTorch {torch.__version__} calls modules in a way that opledger does not know")
    torch.nn.Module.__call__ = torch.nn.Module._wrapped_call_impl = _wrapped_call_impl


def _patch_optimizers(watcher: "Watcher") -> None:
    add_range = torch.optim.Optimizer.profile_hook_step

    # PyTorch calls this when it makes the first optimizer of each class.
    @never_compiled
    def profile_hook_step(function: Callable[..., Any]) -> Callable[..., Any]:
        original = add_range(function)
        watcher.has_optimizer = True

        @functools.wraps(function)
        @never_compiled
        def step(*args: Any, **kwargs: Any) -> Any:
            if is_dynamo_compiling():
                return original(*args, **kwargs)
            watcher.optimizer_depth += 1
            try:
                result = original(*args, **kwargs)
            finally:
                watcher.optimizer_depth -= 1
            if watcher.optimizer_depth:  # It works for another optimizer, or for its subclass.
                return result
            if id(args[0]) != watcher.quiet_closer or not watcher.ends_quietly():
                _tell(watcher, watcher.after_optimizer, args[0])
            return result

        return step

    torch.optim.Optimizer.profile_hook_step = staticmethod(profile_hook_step)


def _patch_loaders(watcher: "Watcher") -> None:
    original = _BaseDataLoaderIter.__next__

    @functools.wraps(original)
    @never_compiled
    def timed_next(self: Any) -> Any:
        if is_dynamo_compiling():
            return original(self)
        start_ns, before_ns = time.perf_counter_ns(), watcher.loader_ns
        try:
            return original(self)
        finally:
            watcher.loader_ns = before_ns + time.perf_counter_ns() - start_ns  # A loader within it counts once.

    _BaseDataLoaderIter.__next__ = timed_next


def _patch_ranges(watcher: "Watcher") -> None:
    original = torch.profiler.record_function.__exit__

    @functools.wraps(original)
    @never_compiled
    def leave(self: Any, error_type: object, *rest: object) -> Any:
        result = original(self, error_type, *rest)
        if not is_dynamo_compiling() and error_type is None:
            _tell(watcher, watcher.after_range, self.name)
        return result

    torch.profiler.record_function.__exit__ = leave


def _patch_profiler(watcher: "Watcher", profiler: Any) -> None:
    original = profiler.__init__

    @functools.wraps(original)
    @never_compiled
    def make(self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        if not is_dynamo_compiling() and getattr(self, "enabled", True):
            _tell(watcher, watcher.give_way)

    profiler.__init__ = make


def patch_pytorch(watcher: "Watcher", *, follows_ranges: bool) -> None:
    _patch_modules(watcher)
    _patch_optimizers(watcher)
    _patch_loaders(watcher)
    if follows_ranges:
        _patch_ranges(watcher)
    autograd = torch.autograd.profiler
    for profiler in (torch.profiler.profile, autograd.profile, autograd.emit_nvtx, autograd.emit_itt):
        _patch_profiler(watcher, profiler)

    @never_compiled
    def on_collection(phase: str, info: dict[str, int]) -> None:
        _tell(watcher, watcher.on_collection, phase == "start", info["generation"])

    gc.callbacks.append(on_collection)
