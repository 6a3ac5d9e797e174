"""The file that the command and the job's processes all map. src/cli/launch/board.h has the same layout.

An *order* tells every process to record from the same step. The first process that sees a reason places it. Reading the
board is a load from memory, so a step that only waits makes no system call.
"""

import contextlib
import ctypes
import fcntl
import mmap
import os
from collections.abc import Iterator

MOST_PROCESSES = 1024


class Slot(ctypes.Structure):
    """A process that has made a step. Only that process writes it."""

    _fields_ = tuple((name, ctypes.c_int64) for name in ("pid", "steps", "step_ns", "order_taken", "order_done"))


class Board(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int64) for name in ("skip", "steps", "stops", "waits")),
        ("slow_factor", ctypes.c_double),
        ("step_on", ctypes.c_char * 256),
        ("output", ctypes.c_char * 4096),
        ("post_mortem", ctypes.c_char * 4096),
        *((name, ctypes.c_int64) for name in ("requests", "order_closed")),
        *((name, ctypes.c_int64) for name in ("order", "order_step", "order_is_slow", "requests_served", "slow_at_s")),
        ("order_folder", ctypes.c_char * 64),
        *((name, ctypes.c_int64) for name in ("has_torch", "has_stepped_aside", "process_count")),
        ("slots", Slot * MOST_PROCESSES),
    )


def map_board(path: str) -> Board:
    with open(path, "r+b") as file:
        return Board.from_buffer(mmap.mmap(file.fileno(), ctypes.sizeof(Board)))


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    with open(path, "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # A child that was forked meanwhile would keep the lock.


def claim_slot(board: Board, path: str) -> Slot:
    with locked(path):
        if board.process_count == MOST_PROCESSES:
            raise RuntimeError(f"the job has had more than {MOST_PROCESSES} processes that make steps")
        slot: Slot = board.slots[board.process_count]
        slot.pid = os.getpid()
        board.process_count += 1
    return slot
