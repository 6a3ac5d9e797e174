"""opledger.h for ctypes, which releases the GIL during each call."""

import ctypes
import os
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path

from ._errors import Error, InputError, UsageError

NULL, INTEGER, REAL, TEXT, BOOLEAN = range(5)
SIZE_MAX = c_size_t(-1).value

Progress = ctypes.CFUNCTYPE(c_int, c_void_p, c_uint64, c_uint64)
Source = ctypes.CFUNCTYPE(c_int64, c_void_p, c_void_p, c_size_t)
Sink = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t)


class Message(ctypes.Structure):
    _fields_ = (("text", ctypes.c_char * 1024),)


class OpenOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("threads", c_uint),
        ("scopes", c_char_p),
        ("step_range", c_char_p),
        ("window", c_char_p),
        ("infer", c_int),
        ("labels_from", c_char_p),
        ("progress", Progress),
        ("payload", c_void_p),
        ("max_memory", c_char_p),
    )


class Query(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("ranks", c_char_p),
        ("steps", c_char_p),
        ("phases", c_char_p),
        ("module", c_char_p),
        ("by", c_char_p),
        ("raw", c_int),
        ("peak_tflops", c_double),
        ("limit", c_size_t),
        ("screen_width", c_uint),
        ("screen_colour", c_int),
        ("screen_arguments", c_char_p),
        ("step_time", c_char_p),
        ("speedups", ctypes.POINTER(c_char_p)),
        ("removals", ctypes.POINTER(c_char_p)),
        ("fixes", ctypes.POINTER(c_char_p)),
        ("graphs", c_int),
        ("critical", c_int),
        ("peak_gbps", c_double),
        ("kinds", c_char_p),
        ("tokens", c_double),
        ("op", c_char_p),
        ("kernel", c_char_p),
        ("sort", c_char_p),
        ("per_step", c_int),
    )


class Change(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("old_ns", c_double),
        ("new_ns", c_double),
        ("low_ns", c_double),
        ("high_ns", c_double),
        ("has_interval", c_int),
        ("doubt", c_char_p),
    )


def _load_library() -> ctypes.CDLL:
    path = os.environ.get("OPLEDGER_LIBRARY") or str(Path(__file__).parent / "lib" / "libopledger.so")
    try:
        loaded = ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(f"{error}; install opledger with pip, or set OPLEDGER_LIBRARY to libopledger.so") from error
    out, handle, query, message = POINTER(c_void_p), c_void_p, POINTER(Query), POINTER(Message)
    cell = (handle, c_size_t, c_size_t)
    for name, result, arguments in (
        ("opl_version", c_char_p, ()),
        ("opl_open", c_int, (out, POINTER(c_char_p), c_size_t, POINTER(OpenOptions), message)),
        ("opl_run_free", None, (handle,)),
        ("opl_load", c_int, (handle, message)),
        ("opl_run_input", c_char_p, (handle, c_size_t)),
        ("opl_ask", c_int, (out, handle, c_char_p, query, message)),
        ("opl_diff", c_int, (out, POINTER(Change), handle, handle, c_char_p, query, message)),
        ("opl_gate", c_int, (POINTER(Change), c_double, c_int, message)),
        ("opl_sql", c_int, (out, handle, c_char_p, query, message)),
        ("opl_export", c_int, (out, handle, c_char_p, c_char_p, query, message)),
        ("opl_save", c_int, (c_char_p, Source, c_void_p, message)),
        ("opl_table_free", None, (handle,)),
        ("opl_table_rows", c_size_t, (handle,)),
        ("opl_table_columns", c_size_t, (handle,)),
        ("opl_table_column_name", c_char_p, (handle, c_size_t)),
        ("opl_table_type", c_int, cell),
        ("opl_table_integer", c_int64, cell),
        ("opl_table_real", c_double, cell),
        ("opl_table_text", c_char_p, cell),
        ("opl_table_note", c_char_p, (handle, c_size_t)),
        ("opl_table_write", c_int, (handle, c_char_p, Sink, c_void_p, message)),
        ("opl_short_name", c_int, (c_char_p, Sink, c_void_p, message)),
    ):
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


library = _load_library()


def call(function: Callable[..., int], *arguments: object) -> None:
    """Call a function whose last parameter is an opl_error, and raise what it reports."""
    message = Message()
    if status := function(*arguments, message):
        kinds: dict[int, type[Exception]] = {1: InputError, 2: UsageError, 3: MemoryError}
        raise kinds.get(status, Error)(message.text.decode(errors="replace"))


def encode(text: str | os.PathLike[str] | None) -> bytes | None:
    if text is None:
        return None
    encoded = os.fsencode(text)
    if b"\0" in encoded:  # C would silently use only what comes before it
        raise UsageError(f"{text!r} holds a null character")
    return encoded


def strings(getter: Callable[[object, int], bytes | None], handle: object) -> list[bytes]:
    """What a getter gives for 0, 1, 2 and so on, until NULL."""
    found: list[bytes] = []
    while (each := getter(handle, len(found))) is not None:
        found.append(each)
    return found
