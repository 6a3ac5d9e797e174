"""The real traces of parallel training, and the small cases that once got a wrong answer."""

import pytest

from support.cli import rows, select, shared


def test_the_pipeline_case():
    case = shared("cases/pipeline")
    assert select("work_ns bubble_ns is_slow", "pipeline", case) == [
        (200_000, 780_000, False),
        (780_000, 200_000, True),
    ]
    assert select("wait_ns", "ranks", case)[0] == 3 * 780_000
    assert set(select("transfer_ns", "collectives", "--raw", case)) == {10_000}
    assert set(select("finding", "findings", case)) == {"pipeline_bubble", "slow_stage"}


def test_the_gloo_case():
    assert select("collectives last_count wait_ns", "ranks", shared("cases/gloo")) == [(3, 0, 2_100_000), (3, 3, 0)]


def test_dlrms_bandwidth_is_that_of_the_transfer():
    found = rows("collectives", shared("traces/kineto/dlrm_8_ranks"))
    (row,) = (row for row in found if 900_000 < (row["bytes"] or 0) < 910_000)
    assert (row["role"], row["bus_gb_per_s"]) == ("data", pytest.approx(23, rel=0.01))


def test_every_collective_of_fsdp2_has_its_layer_or_the_root():
    found = select("module type calls", "collectives", "--by", "module", shared("traces/h200/fsdp2"))
    layers = [f"FSDPLlamaDecoderLayer_{number}" for number in range(3)]
    expected = [(layer, "all_gather") for layer in layers]
    expected += [
        (layer, kind) for layer in (*layers, "FSDPLlamaForCausalLM_0") for kind in ("all_gather", "reduce_scatter")
    ]
    assert sorted((module.split("/")[-1], kind) for module, kind, _ in found) == sorted(expected)
    assert {calls for _, _, calls in found} == {6}


def test_fsdp2_has_layers_without_stacks():
    found = select("module host_ns", "layers", shared("traces/parallel_cpu/fsdp2"))
    assert sum(ns for module, ns in found if module == "(no module)") < 0.15 * sum(ns for _, ns in found)


def test_no_send_owns_what_follows_it():
    found = select("module op", "ops", "--by", "module", shared("traces/parallel_cpu/pp_interleaved"))
    # The schedule detaches a tensor inside the range that sends it.
    owned = {op for module, op in found if "SEND" in module or "gloo" in module}
    assert owned == {"c10d::send", "aten::detach", "detach"}
