"""Arms the two files that explain a job's death: the allocator's snapshot and the flight recorder's dump.

`opledger profile` carries this module too, so it imports nothing else of the package.
"""

import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path

import torch

# The allocator keeps a ring of this many entries for each device. A step of a large model makes some ten thousand, and
# a leak shows in three steps.
HISTORY_ENTRIES = 200_000
# PyTorch's own default, in the versions that have the recorder on.
FLIGHT_ENTRIES = 2000


def _say(message: str) -> None:
    print(f"opledger: {message}", file=sys.stderr, flush=True)


def _is_distributed() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())


def _arm_flight_recorder(prefix: Path) -> None:
    """PyTorch has renamed these variables, and warns about the old names. A value of the user's under either stays."""
    has_new_names = torch.__version__ >= "2.9"  # It compares as a version. Since then, a timeout dumps by default.
    for new, old, value in (
        ("TORCH_FR_BUFFER_SIZE", "TORCH_NCCL_TRACE_BUFFER_SIZE", FLIGHT_ENTRIES),
        ("TORCH_FR_DUMP_TEMP_FILE", "TORCH_NCCL_DEBUG_INFO_TEMP_FILE", prefix),
        ("TORCH_FR_DUMP_ON_TIMEOUT", "TORCH_NCCL_DUMP_ON_TIMEOUT", 1),
    ):
        if new not in os.environ and old not in os.environ:
            os.environ[new if has_new_names else old] = str(value)


def _write_whole(path: Path, content: bytes) -> None:
    partial = path.with_name(f".partial-{os.getpid()}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class PostMortem:
    """Armed from its making until `close`. It writes to `memory/` and `hang/` in the folder."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._memory, self._hang = Path(folder, "memory").absolute(), Path(folder, "hang").absolute()
        self._memory.mkdir(parents=True, exist_ok=True)
        self._hang.mkdir(exist_ok=True)
        self._is_armed = True
        self._recording_pid: int | None = None
        self._has_run_out = False
        _arm_flight_recorder(self._hang / "rank_")
        # Starting CUDA now would fix its devices before the program has chosen them, and break its forks.
        torch.cuda._lazy_call(lambda: self._try("the memory history could not be started", self._start_history))

    def close(self) -> None:
        if not self._is_armed:
            return
        self._is_armed = False
        if self._recording_pid == os.getpid():
            if not self._has_run_out:  # Else the snapshot of that moment tells more.
                self._try("the memory snapshot could not be written", self._write_snapshot)
            self._try("the memory history could not be stopped", lambda: torch.cuda.memory._record_memory_history(None))
        if _is_distributed():
            self._try("the flight recorder's dump could not be written", self._write_gloo_dump)

    @staticmethod
    def _try(failure: str, work: Callable[[], object]) -> None:
        """These run inside CUDA's start and its allocator, where an error of ours would hide the program's own."""
        try:
            work()
        except Exception as error:
            _say(f"{failure}: {error!r}")

    def _start_history(self) -> None:
        if not self._is_armed:
            return
        # C++ frames take seconds to name, and the stacks of frees are never shown.
        torch.cuda.memory._record_memory_history(context="alloc", stacks="python", max_entries=HISTORY_ENTRIES)
        self._recording_pid = os.getpid()
        torch._C._cuda_attach_out_of_memory_observer(self._on_out_of_memory)

    def _on_out_of_memory(self, *_: int) -> None:
        """The allocator calls this before it raises, so the snapshot is written even if the error is caught."""
        if self._is_armed:  # An observer cannot be taken off again.
            self._try("the memory snapshot could not be written", self._write_failure)

    def _write_failure(self) -> None:
        path = self._write_snapshot()
        if not self._has_run_out:
            _say(f"memory has run out; to see who held it: opledger {path}")
        self._has_run_out = True

    def _write_snapshot(self) -> Path:
        rank = torch.distributed.get_rank() if _is_distributed() else os.environ.get("RANK", "")
        sizes = [torch.cuda.get_device_properties(at).total_memory for at in range(torch.cuda.device_count())]
        facts = {"rank": int(rank) if str(rank).isdecimal() else None, "device_bytes": sizes}
        path = self._memory / (f"process{os.getpid()}.pickle" if facts["rank"] is None else f"rank{rank}.pickle")
        _write_whole(path, pickle.dumps({**torch.cuda.memory._snapshot(), "opledger": facts}))
        return path

    def _write_gloo_dump(self) -> None:
        """NCCL's watchdog dumps by itself when a collective times out. Gloo only raises an error."""
        if torch.distributed.get_backend() == "gloo" or not torch.cuda.is_initialized():
            dump = torch._C._distributed_c10d._dump_fr_trace()
            _write_whole(self._hang / f"rank_{torch.distributed.get_rank()}", dump)
