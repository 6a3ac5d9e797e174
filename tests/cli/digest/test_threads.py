"""A digest's bytes do not depend on the threads, nor on where the passes over a trace are cut for them."""

import pytest

from support.cli import EXAMPLE, ROOT, run, shared
from support.random_trace import random_trace

CUTS = [(2, {}), (3, {"OPLEDGER_RANGE_ROWS": "1"}), (16, {"OPLEDGER_RANGE_ROWS": "23"})]


def assert_same_on_any_threads(tmp_path, *paths):
    def answers(threads, env):
        run("digest", *paths, "-o", tmp_path / "out.opld", "--threads", threads, env=env)
        # `layers` keeps less than a digest does, and so takes other ways through the gaps and the ops.
        layers = run("layers", *paths, "--by", "step", "-f", "csv", "--threads", threads, env=env).stdout
        return (tmp_path / "out.opld").read_bytes(), layers

    expected = answers(1, {})
    for threads, env in CUTS:
        assert answers(threads, env) == expected, (threads, env)
    assert expected[1] == run("layers", tmp_path / "out.opld", "--by", "step", "-f", "csv").stdout


@pytest.mark.parametrize("seed", range(8))
def test_random_traces(tmp_path, seed):
    assert_same_on_any_threads(tmp_path, random_trace(seed, tmp_path / "trace.json").write())


@pytest.mark.parametrize("path", [EXAMPLE, ROOT / "examples" / "opencl_model.opl"], ids=lambda path: path.name)
def test_the_examples(tmp_path, path):
    assert_same_on_any_threads(tmp_path, path)


def test_ranks_that_are_read_side_by_side(tmp_path):
    """The first is the longest, so the others are ready before it."""
    ranks = [
        random_trace(rank, rank=rank, steps=2 if rank else 12).write(tmp_path / f"{rank}.json") for rank in range(6)
    ]
    assert_same_on_any_threads(tmp_path, *ranks)


@pytest.mark.parametrize("name", ["a100_ddp_train", "mi300_resnet_ddp_checkpoint_train"])
def test_real_traces(tmp_path, name):
    assert_same_on_any_threads(tmp_path, shared(f"traces/kineto/{name}.json.gz"))
