"""Hooks that put a `module:PATH` range around each call of a model's modules."""

import contextlib
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Literal

import torch

from ._errors import UsageError

Backend = Literal["profiler", "nvtx", "mstx"]
Opener = Callable[[str], Callable[[], object]]  # opens a range, and returns what closes it

# Attributes that torch.compile, FSDP and checkpoint_wrapper put into paths.
WRAPPED = ("_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module")


def open_profiler_range(name: str) -> Callable[[], object]:
    span = torch.profiler.record_function(name)
    span.__enter__()
    return lambda: span.__exit__(None, None, None)


def _open_nvtx(name: str) -> Callable[[], object]:
    torch.cuda.nvtx.range_push(name)
    return lambda: torch.cuda.nvtx.range_pop()


def _open_mstx(name: str) -> Callable[[], object]:
    mstx = sys.modules["torch_npu"].npu.mstx
    number = mstx.range_start(name, None, domain="Module")
    return lambda: mstx.range_end(number, domain="Module")


def _opener(to: Backend | None) -> Opener:
    has_npu = "torch_npu" in sys.modules
    to = to or ("mstx" if has_npu else "nvtx" if torch.cuda.is_available() else "profiler")
    openers: dict[str, Opener] = {"profiler": open_profiler_range, "nvtx": _open_nvtx, "mstx": _open_mstx}
    if to not in openers:
        raise UsageError(f"to takes {', '.join(openers)}; not {to!r}")
    if to == "mstx" and not has_npu:
        raise UsageError("MSTX ranges need Ascend's PyTorch: import torch_npu first")
    return openers[to]


def class_name(module: torch.nn.Module) -> str:
    """fully_shard swaps a module's class for one made of FSDPModule and the original."""
    bases = type(module).__bases__
    return (bases[-1] if bases[0].__name__ == "FSDPModule" else type(module)).__name__


def module_paths(module: torch.nn.Module, path: str, seen: set[int]) -> Iterator[tuple[torch.nn.Module, str]]:
    """Each module once, under its first path. A wrapper has the path of what it wraps, and the root its class."""
    if id(module) in seen:
        return
    seen.add(id(module))
    is_parallel = isinstance(module, torch.nn.parallel.DistributedDataParallel | torch.nn.DataParallel)
    label = path or class_name(module)
    for name, child in module.named_children():
        is_wrapped = name in WRAPPED or (is_parallel and name == "module")
        below = list(module_paths(child, path if is_wrapped else f"{path}.{name}" if path else name, seen))
        if is_wrapped and below:
            label = below[-1][1]
        yield from below
    yield module, label


def require_module(model: object) -> None:
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"the model must be a torch.nn.Module, not {type(model).__name__}")


class _Open(threading.local):
    def __init__(self) -> None:
        self.ranges: list[tuple[int, Callable[[], object]]] = []


class Labels:
    """Active from its creation until `remove()`, or the end of a `with` block.

    The hooks are PyTorch's global ones. Hooks on the modules themselves would be copied and pickled with the model,
    and would turn off the fused inference path of nn.TransformerEncoderLayer, which changes results.
    """

    def __init__(self, model: torch.nn.Module, to: Backend | None) -> None:
        require_module(model)
        self._opener, self._open = _opener(to), _Open()
        # By identity, as a module may define __eq__. The reference tells it from a later one at its address.
        self._names = {id(each): (weakref.ref(each), f"module:{path}") for each, path in module_paths(model, "", set())}
        hooks = torch.nn.modules.module
        self._hooks = contextlib.ExitStack()
        self._hooks.enter_context(hooks.register_module_forward_pre_hook(self._enter))
        # Checkpointing ends a recomputation early by raising.
        self._hooks.enter_context(hooks.register_module_forward_hook(self._leave, always_call=True))

    def _enter(self, module: torch.nn.Module, _inputs: Any) -> None:
        if torch.compiler.is_compiling():  # a range would break the graph
            return
        known = self._names.get(id(module))
        if known and known[0]() is module:
            self._open.ranges.append((id(module), self._opener(known[1])))

    def _leave(self, module: torch.nn.Module, _inputs: Any, _output: Any) -> None:
        if torch.compiler.is_compiling():
            return
        ranges = self._open.ranges
        if ranges and ranges[-1][0] == id(module):  # else its call began before the labels did
            ranges.pop()[1]()

    def remove(self) -> None:
        self._hooks.close()
        while self._open.ranges:  # PyTorch calls no hook after Ctrl-C
            self._open.ranges.pop()[1]()

    def __enter__(self) -> "Labels":
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()
