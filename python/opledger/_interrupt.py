"""Lets Ctrl-C stop a call into the library."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import ContextVar
from typing import TypeVar

from . import _native

Result = TypeVar("Result")

# Ctrl-C reaches only the main thread. A caller on another one puts an event here, and sets it to cancel.
outside_stop: ContextVar[threading.Event | None] = ContextVar("outside_stop", default=None)


class Canceller:
    """A run's progress callback, and the flag of the call that now holds the run."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self.callback = _native.Progress(lambda _payload, _done, _total: self.stop.is_set())


def interruptibly(work: Callable[[threading.Event], Result]) -> Result:
    """Run `work`, and set its event if the wait is interrupted.

    Python handles signals only on the main thread, between bytecodes, and ctypes swallows what a callback raises.
    So the main thread only waits.
    """
    stop = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        return work(outside_stop.get() or stop)
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work(stop))
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, name="opledger", daemon=True)
    try:
        thread.start()
        return outcome.result()
    finally:
        stop.set()
        if thread.is_alive():
            thread.join(timeout=2)  # time to remove a half-written output
