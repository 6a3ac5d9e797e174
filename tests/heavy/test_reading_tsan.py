"""Scanning, linking, charging and reducing on several threads, under ThreadSanitizer."""

import os
import subprocess

import pytest

from support.cli import EXAMPLE, ROOT, run
from support.programs import with_fixed_addresses
from support.random_trace import random_trace

QUESTIONS = [
    ["summary"],
    ["ops", "--by", "module,shapes,kernels"],
    ["layers", "--infer", "--scopes", "python"],
    ["kernels", "--max-memory", "64M"],
]


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tsan")
    subprocess.run(["cmake", "-S", ROOT, "-B", folder, "-DOPL_SANITIZE=thread"], check=True)
    subprocess.run(["cmake", "--build", folder, "--target", "cli", "--parallel", str(os.cpu_count())], check=True)
    return with_fixed_addresses(folder / "opledger")


@pytest.mark.parametrize("question", QUESTIONS, ids=lambda words: words[0])
def test_no_data_race_and_the_same_rows(sanitized, tmp_path, question):
    ranks = [random_trace(rank, rank=rank).write(tmp_path / f"{rank}.json") for rank in range(2)]
    env = os.environ | {
        "TSAN_OPTIONS": "atexit_sleep_ms=0",
        "OPLEDGER_BLOCK_BYTES": "4096",
        "OPLEDGER_RANGE_ROWS": "20",
    }
    for path in (ranks[0], tmp_path, EXAMPLE, ROOT / "examples" / "opencl_model.opl"):
        words = [*question, "--format", "csv", path]
        done = subprocess.run([*sanitized, *words, "-j4"], env=env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0 and "Sanitizer" not in done.stderr, done.stderr
        assert done.stdout == run(*words, "-j1").stdout
