"""Profile a PyTorch model under its real attribute paths.

with opledger.torch.profile(model) as p:
    for batch in loader:
        train(batch)
        p.step()
print(p.layers())
"""

from __future__ import annotations

import contextlib
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any

try:
    import torch
except ImportError as error:
    raise ImportError("opledger.torch needs PyTorch: pip install 'opledger[torch]'") from error

from ._errors import UsageError
from ._files import save_copy, try_trace_output
from ._labels import Backend, Labels, require_module
from ._paths import PathName, at_home
from ._post_mortem import PostMortem
from ._questions import Questions
from ._run import load
from ._session import Session
from ._step_timer import StepTimer, accelerators_of, steps_to_time
from ._trace_file import export_trace, unmark_step

__all__ = ["Labels", "Profile", "label", "profile"]

# The labels' hooks slow a step down, so they come after the timed steps. They make compiled code compile again, and
# capture its CUDA graphs in the step after that, so they come this many steps before the recording.
_LABELLED_WARM_UP_STEPS = 2


def label(model: torch.nn.Module, *, to: Backend | None = None) -> Labels:
    """Emit `module:PATH` ranges for another profiler: by default MSTX on Ascend, NVTX with CUDA, else PyTorch's.

    Returns Labels, whose `remove()`, or the end of whose `with` block, takes the hooks away.
    """
    return Labels(model, to)


def profile(
    model: torch.nn.Module,
    path: PathName | None = None,
    *,
    skip: int = 0,
    steps: int | None = None,
    post_mortem: PathName | None = None,
    **options: Any,
) -> Profile:
    """Record a `with` block: `steps` steps (or all) after the first `skip`.

    With `skip` at 7 or more, skipped steps are timed, and the trace says how long a step takes without the profiler.
    The trace is kept at `path`, if one is given. `options` go to torch.profiler.profile.
    A memory snapshot and the last collectives are left in the folder `post_mortem`, if one is given.

    Returns a Profile, which answers the questions of a Run once its block has ended.
    """
    return Profile(model, path, skip, steps, options, post_mortem)


class Profile(Questions):
    """A recording, which answers the questions of `opledger.Run` once it has ended."""

    def __init__(
        self,
        model: torch.nn.Module,
        path: PathName | None,
        skip: int,
        steps: int | None,
        options: dict[str, Any],
        post_mortem: PathName | None = None,
    ) -> None:
        require_module(model)
        if skip < 0 or (steps is not None and steps < 1):
            raise UsageError("skip takes a number from 0, and steps one from 1")
        if taken := sorted({"schedule", "on_trace_ready"} & set(options)):
            raise UsageError(f"{taken[0]} is set here; use skip, steps and path, or label() with your own profiler")
        self.path = None if path is None else Path(at_home(path)).absolute()
        if self.path and not self.path.parent.is_dir():  # better told now than after the training
            raise UsageError(f"{self.path.parent}: there is no such folder for the trace; make it first")
        if self.path and self.path.is_file():
            try_trace_output(self.path)
        self._model, self._skip, self._steps = model, skip, steps
        self._options = {"record_shapes": True, **options}
        self._post_mortem_folder = post_mortem
        self._post_mortem: PostMortem | None = None
        self._profiler: Any = None
        self._labels: Labels | None = None
        self._timed_steps = steps_to_time(skip - _LABELLED_WARM_UP_STEPS)
        self._timer: StepTimer | None = None
        self._step = 0
        self._is_open = False
        self._trace: Path | None = None
        self._opened: Session | None = None

    def _action(self, step: int) -> Any:
        actions = torch.profiler.ProfilerAction
        if step < self._skip:
            return actions.WARMUP if step == self._skip - 1 else actions.NONE
        if self._steps is None or step < self._skip + self._steps - 1:
            return actions.RECORD
        return actions.RECORD_AND_SAVE if step == self._skip + self._steps - 1 else actions.NONE

    def __enter__(self) -> Profile:
        if self._profiler is not None:
            raise UsageError("a profile records once; call profile() again")
        with contextlib.ExitStack() as undo:
            if self._post_mortem_folder is not None:
                self._post_mortem = undo.enter_context(contextlib.closing(PostMortem(self._post_mortem_folder)))
            if not self._timed_steps:
                self._labels = undo.enter_context(Labels(self._model, "profiler"))
            self._profiler = torch.profiler.profile(schedule=self._action, on_trace_ready=self._save, **self._options)
            self._profiler.start()
            undo.pop_all()
        self._is_open = True
        return self

    def step(self) -> None:
        """Call at the end of each step. Returns nothing."""
        if not self._is_open:
            raise UsageError("step() belongs inside the `with` block")
        self._step += 1
        if self._timed_steps and self._timed_steps.start <= self._step <= self._timed_steps.stop:
            self._mark_timed_step()
        self._profiler.step()

    def _mark_timed_step(self) -> None:
        self._timer = self._timer or StepTimer(accelerators_of(self._model))
        self._timer.mark()
        if self._step < self._timed_steps.stop:
            return
        if step_ns := self._timer.step_ns():
            # The profiler passes this to add_metadata_json() when it starts; before that, the call would be ignored.
            self._profiler.preset_metadata_json("opledger_step_ns", str(step_ns))
        self._timer = None
        self._labels = Labels(self._model, "profiler")

    def __exit__(self, *_: object) -> None:
        self._is_open = False
        if self._post_mortem:
            self._post_mortem.close()
        self._stop_labels()
        self._profiler.stop()

    def _stop_labels(self) -> None:
        if self._labels:
            self._labels.remove()

    def _save(self, profiler: Any) -> None:
        self._stop_labels()
        folder = tempfile.mkdtemp(prefix="opledger-")
        remove = weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        trace = Path(folder, "trace.json")
        export_trace(profiler, trace)
        if self._step > self._skip:
            unmark_step(trace, self._step)
        self._trace = trace  # it still answers questions if it cannot be kept
        if self.path:
            save_copy(trace, self.path)
            self._trace = self.path
            remove()

    def _session(self) -> Session:
        if self._trace is None:
            raise UsageError(
                "the recording has not ended; ask after the `with` block"
                if self._is_open or self._profiler is None
                else f"nothing was recorded: skip is {self._skip}, and step() was called {self._step} times"
            )
        if self._opened is None:
            self._opened = load(self._trace)._session()
            if not self.path:
                self._opened.screen_arguments = None
        return self._opened
