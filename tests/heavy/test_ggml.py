"""The ggml adapter on a real graph, with the libraries of conda-forge's llama.cpp."""

import shutil
import subprocess

import pytest

from support.cli import ROOT, anomalies, rows, select, totals
from support.programs import assert_tidy, build, execute

PREFIX = ROOT / "build" / "llama.cpp"


@pytest.fixture(scope="module")
def ggml():
    if not (PREFIX / "include" / "ggml.h").exists():
        if not shutil.which("micromamba"):
            pytest.skip("needs micromamba, to install conda-forge's llama.cpp")
        command = ["micromamba", "create", "-y", "-q", "-p", PREFIX, "-c", "conda-forge", "llama.cpp=*=cpu*"]
        subprocess.run(command, check=True, timeout=900)
    return PREFIX


def flags(ggml, library):
    return (f"-isystem{ggml}/include", f"-L{ggml}/lib", f"-Wl,-rpath,{ggml}/lib", library, "-lggml-base")


@pytest.fixture(scope="module")
def recording(ggml, tmp_path_factory):
    path = tmp_path_factory.mktemp("ggml") / "run.opl"
    execute(build("ggml_layers.c", *flags(ggml, "-lggml-cpu")), path)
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


def test_llama_cpp_decodes_into_layers(ggml, tmp_path):
    path = tmp_path / "run.opl"
    execute(build("llama_model.c", *flags(ggml, "-lllama")), tmp_path / "model.gguf", path)
    calls = totals(rows("ops", "--by", "module", path), "module op", "calls")
    assert {module for module, _ in calls} == {"blk.0", "blk.1", "(no module)"}
    for op, in_layer, outside in (("ROPE", 2, 0), ("RMS_NORM", 2, 1)):
        assert [calls.get((module, op), 0) for module in ("blk.0", "blk.1", "(no module)")] == [
            3 * count for count in (in_layer, in_layer, outside)
        ]
    assert calls["blk.0", "MUL_MAT"] == calls["blk.1", "MUL_MAT"] >= 3 * 7
    assert calls["(no module)", "MUL_MAT"] == 3
    assert select("step", "steps", path) == [0, 1, 2]
    assert anomalies(path) == {}


@pytest.mark.parametrize("source", ["ggml_layers.c", "llama_model.c"])
def test_the_programs_pass_the_linter(ggml, source):
    assert_tidy(source, f"-isystem{ggml}/include")


def test_the_header_compiles_as_cpp(ggml):
    source = """#include <llama.h>
        #include <opledger/ggml.h>
        void observe(llama_context_params &p, opl_ggml &o) { p.cb_eval = opl_ggml_callback; p.cb_eval_user_data = &o; }
    """
    command = ["c++", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", f"-isystem{ggml}/include", "-fsyntax-only"]
    done = subprocess.run([*command, "-xc++", "-"], input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
