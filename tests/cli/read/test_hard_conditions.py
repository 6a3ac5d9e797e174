"""Extreme times, little memory, lost outputs, and files as people save them."""

import json
import resource
import signal
import subprocess

import pytest

from support.cli import BINARY, EXAMPLE, anomalies, rows, run, select
from support.kineto import Trace

LIMIT = 1 << 62


def test_times_near_the_limit_are_exact(trace):
    trace.kernel("k", -LIMIT + 5, -LIMIT + 10)
    trace.kernel("k", -20, -10)
    assert select("device_ns span_ns", "summary", trace) == [(15, LIMIT - 15)]


@pytest.mark.parametrize("time", [LIMIT, -LIMIT, (1 << 63) - 1, -(1 << 63), 1 << 80])
def test_times_past_the_limit_are_counted(trace, time):
    trace.kernel("k", time, time + 1)
    trace.kernel("k", 10, 20)
    assert select("events span_ns", "summary", trace) == [(1, 10)]
    assert anomalies(trace)["time_out_of_range"] == 1


def test_totals_that_would_overflow_are_refused(trace):
    for device in range(3):
        trace.kernel("k", -LIMIT + 5, -LIMIT + 10, device=device)
        trace.kernel("k", LIMIT - 10, LIMIT - 5, device=device)
    assert "292 years" in run("summary", trace, status=1).stderr


def test_a_memory_cap_gives_an_answer_or_a_message():
    if b"__asan_init" in BINARY.read_bytes():
        pytest.skip("AddressSanitizer cannot start under a cap")
    outcomes = set()
    for megabytes in (*range(8, 128, 2), 512):
        # The caps go higher only where the libraries are large, as conda's are.
        if 48 <= megabytes < 512 and 0 in outcomes:
            continue
        cap = (megabytes << 20,) * 2
        done = subprocess.run(
            [BINARY, "--threads=1", EXAMPLE],
            capture_output=True,
            preexec_fn=lambda cap=cap: resource.setrlimit(resource.RLIMIT_AS, cap),
        )
        if done.returncode != 127:  # too little even to load the libraries
            assert done.returncode == 0 or (done.returncode == 1 and b"out of memory" in done.stderr), done.stderr
            outcomes.add(done.returncode)
    assert outcomes == {0, 1}


def test_a_closed_pipe_ends_quietly():
    command = [BINARY, "sql", "SELECT * FROM spans", "--format=csv", EXAMPLE]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode in (0, -signal.SIGPIPE)


def test_ctrl_c_leaves_no_output(tmp_path):
    command = [BINARY, "export", "--to=chrome", "-o", tmp_path / "out.json", "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        process.stdin.write(b'{"traceEvents": [' + b" " * (1 << 20))  # more than a pipe holds, so it is being read
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    assert not list(tmp_path.iterdir())


@pytest.fixture
def clean(tmp_path):
    trace = Trace(tmp_path / "clean.json")
    trace.module("Schicht_ü_层_😀", 1000, 9000)
    trace.op("aten::mm", 2000, 5500)
    trace.kernel("gemm", 4000, 12_250, trace.launch(2500, 3000))
    trace.kernel("relu", 20_000, 21_000, trace.launch(15_000, 16_000))
    return trace.write()


SAVED_AS = {
    "indented": lambda document: json.dumps(document, indent=40).encode(),
    "sorted": lambda document: json.dumps(document, sort_keys=True, separators=(",", ":")).encode(),
    "crlf_bom": lambda document: (
        json.dumps(document, indent="\t", ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig")
    ),
    "utf16": lambda document: json.dumps(document, indent=4, ensure_ascii=False).encode("utf-16"),
    "utf16_big_endian": lambda document: ("\ufeff" + json.dumps(document, ensure_ascii=False)).encode("utf-16-be"),
    "exponents": lambda document: json.dumps(document).replace("8.25", "825E-2").replace("20.0", "2.0e+1").encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("locale", ["C", "de_DE.UTF-8"])
def test_files_as_people_save_them(clean, tmp_path, form, locale):
    saved = tmp_path / "моя трасса 追踪 (1).txt"
    saved.write_bytes(SAVED_AS[form](json.loads(clean.read_text())))
    assert rows("layers", saved, env={"LC_ALL": locale}) == rows("layers", clean)
    assert not anomalies(saved)
