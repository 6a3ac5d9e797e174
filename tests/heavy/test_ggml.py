"""The ggml adapter on a real graph, with the libraries of conda-forge's llama.cpp."""

import shutil
import subprocess

import pytest

from support.cli import ROOT, anomalies, rows, select, totals
from support.programs import build, execute

PREFIX = ROOT / "build" / "llama.cpp"


@pytest.fixture(scope="module")
def ggml():
    if not (PREFIX / "include" / "ggml.h").exists():
        if not shutil.which("micromamba"):
            pytest.skip("needs micromamba, to install conda-forge's llama.cpp")
        command = ["micromamba", "create", "-y", "-q", "-p", PREFIX, "-c", "conda-forge", "llama.cpp=*=cpu*"]
        subprocess.run(command, check=True, timeout=900)
    return PREFIX


@pytest.fixture(scope="module")
def recording(ggml, tmp_path_factory):
    path = tmp_path_factory.mktemp("ggml") / "run.opl"
    flags = (f"-isystem{ggml}/include", f"-L{ggml}/lib", f"-Wl,-rpath,{ggml}/lib", "-lggml-base", "-lggml-cpu")
    execute(build("ggml_layers.c", *flags), path)
    return path


def test_ops_belong_to_their_layers(recording):
    assert totals(rows("ops", "--by", "module", recording), "module op", "calls") == {
        ("(no module)", "SCALE"): 3,
        ("blk.0", "MUL_MAT"): 6,
        ("blk.0", "SILU"): 3,
        ("blk.1", "MUL_MAT"): 6,
        ("blk.1", "SILU"): 3,
        ("(no module)", "SUM"): 3,
    }
    assert select("step", "steps", recording) == [0, 1, 2]
    assert anomalies(recording) == {}


def test_shapes_are_the_sources_and_then_the_result(recording):
    calls = totals(rows("ops", "--by", "shapes", recording), "op shapes", "calls")
    assert calls["MUL_MAT", "f32[32, 16], f32[4, 16], f32[4, 32]"] == 6
    assert calls["MUL_MAT", "f32[16, 32], f32[4, 32], f32[4, 16]"] == 6


def test_header_fits_llama_cpp(ggml):
    source = """#include <llama.h>
        #include <opledger/ggml.h>
        void observe(llama_context_params &p, opl_ggml &o) { p.cb_eval = opl_ggml_callback; p.cb_eval_user_data = &o; }
    """
    command = ["c++", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", f"-isystem{ggml}/include", "-fsyntax-only"]
    done = subprocess.run([*command, "-xc++", "-"], input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
