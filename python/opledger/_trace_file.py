"""Has PyTorch write its trace, and makes the small changes that a trace of ours needs."""

import gzip
import json
import mmap
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def export_trace(profiler: Any, trace: Path) -> None:
    """Leave plain JSON at `trace`. Newer PyTorch may add .gz to the name that it is given."""
    profiler.export_chrome_trace(str(trace))
    packed = Path(f"{trace}.gz")
    if not trace.exists() and packed.exists():
        with gzip.open(packed) as source, trace.open("wb") as target:
            shutil.copyfileobj(source, target)
        packed.unlink()


def unmark_step(trace: Path, number: int) -> None:
    """What follows the last whole step is no step, and would lower every figure for a step."""
    old, new = (b'"%s#%d"' % (name, number) for name in (b"ProfilerStep", b"AfterTheStep"))
    with trace.open("r+b") as file, mmap.mmap(file.fileno(), 0) as text:
        at = 0
        while (at := text.find(old, at)) >= 0:
            text[at : at + len(new)] = new


def add_members(trace: Path, members: Mapping[str, object]) -> None:
    """Add top-level keys at the end of the file, so that a large trace need not be parsed."""
    if not members:
        return
    with trace.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0) as text:
            closing_brace = text.rfind(b"}")
        file.seek(closing_brace, os.SEEK_SET)
        file.write(b",\n" + json.dumps(members, separators=(",", ":")).encode().removeprefix(b"{") + b"\n")
        file.truncate()
