"""What `diff` tells beside its rows: folded layers, those that changed alone, findings, and unlike captures."""

import random

import pytest

from support.cli import answer, rows, run, select, shared
from support.comparing import MS, play
from support.kineto import Trace
from support.workload import Workload


def blocks(count=12, **changed):
    """Each block has two Linears, numbered through the model as PyTorch numbers them."""
    step = {f"Net_0/Block_{at // 2}/Linear_{at}": MS * (1 + at % 2) for at in range(2 * count)}
    return {path: changed.get(path.rsplit("/")[-1], ns) for path, ns in step.items()}


@pytest.fixture
def pair(tmp_path):
    return lambda old, new: (play(tmp_path / "old.json", old), play(tmp_path / "new.json", new))


def detail(name, columns, *args):
    return [tuple(row[column] for column in columns.split()) for row in answer("diff", *args)["details"][name]]


def screen(*args):
    return " ".join(run("diff", *args).stdout.split())


def test_the_screen_folds_and_the_rows_do_not(pair):
    runs = pair([blocks()] * 2, [{path: 2 * ns for path, ns in blocks().items()}] * 2)
    assert detail("folded", "module delta_ns verdict new_members", *runs) == [
        ("Net_0/Block_*/Linear_*", 36 * MS, "slower", 24)
    ]
    assert "Block_*/Linear_* x24" in screen(*runs) and "stands out" not in screen(*runs)
    assert len(rows("diff", *runs)) == 24 == len(run("diff", "--format", "csv", *runs).stdout.splitlines()) - 1
    assert "Linear_23" in screen("--all", *runs) and "Linear_*" not in screen("--all", *runs)


def test_names_fold_as_in_layers(pair):
    step = dict.fromkeys(["fc1", "fc2", "Seq/0", "Seq/1", "Cell_0", "Cell_1"], MS)
    runs = pair([step] * 2, [step] * 2)
    assert {name for (name,) in detail("folded", "module", *runs)} == {"fc1", "fc2", "Seq/0", "Seq/1", "Cell_*"}
    assert {"fc1", "fc2", "0", "1", "Cell_*"} < {row["name"] for row in answer("layers", runs[0])["details"]["tree"]}


def test_a_folded_interval_allows_for_layers_that_swing_together(pair):
    """The four layers add up to steps with a deviation of 4 ms. The critical value is that of 4 degrees of freedom."""
    old, new = ([{f"Block_{at}": ms * MS for at in range(4)} for ms in times] for times in ((9, 10, 11), (11, 12, 13)))
    margin = 2.776445 * (2 / 3) ** 0.5 * 4 * MS
    ((low, high, verdict),) = detail("folded", "low_ns high_ns verdict", *pair(old, new))
    assert (low, high) == pytest.approx((8 * MS - margin, 8 * MS + margin), abs=20) and verdict == "same"


def test_fewer_layers_are_one_row_and_a_renumbered_head_is_no_outlier(pair):
    runs = pair([blocks(8) | {"Net_0/Linear_16": 5 * MS}] * 2, [blocks(4) | {"Net_0/Linear_8": 4 * MS}] * 2)
    assert detail("folded", "module old_members new_members delta_ns verdict", *runs) == [
        ("Net_0/Block_*/Linear_*", 16, 8, -12 * MS, "faster"),
        ("Net_0/Linear_*", 1, 1, -MS, "faster"),
    ]
    assert "x16→8" in screen(*runs) and detail("outliers", "module", *runs) == []


@pytest.mark.parametrize(
    ("new", "named"),
    [
        (blocks(Linear_15=3 * MS), {"Net_0/Block_7/Linear_15"}),
        (blocks(Linear_14=2 * MS, Linear_15=4 * MS), {"Net_0/Block_7"}),
        (blocks(Linear_3=MS, Linear_15=3 * MS), {"Net_0/Block_1/Linear_3", "Net_0/Block_7/Linear_15"}),
        (blocks(13), {"Net_0/Block_12"}),
        ({path: ns // 2 for path, ns in blocks(Linear_15=8 * MS).items()}, {"Net_0/Block_7/Linear_15"}),
        (blocks(**{f"Linear_{at}": 3 * MS for at in range(0, 24, 2)}), set()),
        (blocks(Linear_15=2 * MS + 1000), set()),
    ],
    ids=["one child", "a whole block", "two that cancel", "added", "against the tide", "one in each block", "tiny"],
)
def test_a_layer_that_changed_alone_stands_out(pair, new, named):
    runs = pair([blocks()] * 2, [new] * 2)
    assert {module for (module,) in detail("outliers", "module", *runs)} == named
    assert screen(*runs).count("stands out") == len(named)
    assert all(f"{module.rsplit('/')[-1]} (forward) stands out" in screen(*runs) for module in named)


def test_a_large_sibling_that_changed_by_the_same_share_is_no_outlier(pair):
    old = {f"Stage_{at}": MS for at in range(7)} | {"Stage_7": 20 * MS}
    assert detail("outliers", "module", *pair([old] * 2, [{path: 2 * ns for path, ns in old.items()}] * 2)) == []


def test_noise_makes_no_outliers_and_folded_rows_add_up(pair):
    def noisy(chance, step):
        return [{path: round(ns * chance.gauss(1, 0.05)) for path, ns in step.items()} for _ in range(8)]

    found, false_alarms = 0, 0
    for seed in range(20):
        chance = random.Random(seed)
        same = answer("diff", *pair(noisy(chance, blocks()), noisy(chance, blocks())))
        false_alarms += bool(same["details"]["outliers"])
        for column in ("old_ns", "new_ns"):
            assert sum(row[column] for row in same["details"]["folded"]) == sum(row[column] for row in same["rows"])
        slowed = pair(noisy(chance, blocks()), noisy(chance, blocks(Linear_15=3 * MS)))
        found += detail("outliers", "module", *slowed) == [("Net_0/Block_7/Linear_15",)]
    assert found >= 18 and false_alarms <= 1


def test_a_run_without_modules_is_compared_with_all_of_them(pair):
    runs = pair([{"": 30 * MS}] * 2, [blocks()] * 2)
    assert detail("folded", "module delta_ns verdict", *runs) == [("(all modules)", 6 * MS, "slower")]
    assert "the old run has no modules" in run("diff", *runs).stderr


def test_by_shapes(tmp_path):
    old = play(tmp_path / "old.json", [{"A": 100}] * 2, shapes=[[8, 50257]])
    new = play(tmp_path / "new.json", [{"A": 60}] * 2, shapes=[[8, 50304]])
    found = select("op shapes delta_ns verdict", "diff", "--by", "shapes", old, new)
    assert [(op, "50257" in shapes, *rest) for op, shapes, *rest in found] == [
        ("aten::mm", True, -100, "removed"),
        ("aten::mm", False, 60, "added"),
    ]
    bare = play(tmp_path / "bare.json", [{"A": 60}] * 2)
    assert "the new run has no shapes" in run("diff", "--by", "shapes", old, bare).stderr


def loading(path, load_ns):
    work = Workload(Trace(path))
    for _ in work.steps():
        work.spend(work.trace.range, "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", load_ns)
        work.kernel("gemm", 20 * MS)
        work.wait()
    return work.trace


def test_findings_that_came_went_and_remain_have_each_runs_own_price(tmp_path):
    slow, better, fixed = (loading(tmp_path / f"{ns}.json", ns) for ns in (60 * MS, 30 * MS, 1000))

    def price(trace):
        return dict(select("finding saving_ns", "findings", trace)).get("data_loading")

    for old, new, change in ((slow, fixed, "gone"), (fixed, slow, "new"), (slow, better, "remains")):
        found = detail("findings", "finding change old_saving_ns new_saving_ns", old, new)
        assert found[0] == ("data_loading", change, price(old), price(new))
        assert f"{change} {detail('findings', 'title', old, new)[0][0]}" in screen(old, new)


def test_findings_do_not_go_because_kernels_were_lost(tmp_path):
    old, new = loading(tmp_path / "old.json", 60 * MS), loading(tmp_path / "new.json", 60 * MS)
    new.events[:] = [event for event in new.events if event.get("cat") != "kernel"]
    assert detail("findings", "finding", old, new) == []
    assert "Findings are not compared" in screen(old, new)
    assert ("damaged_capture",) in detail("doubts", "doubt", old, new)


@pytest.mark.parametrize(
    ("option", "name"), [("record_shapes", "shapes"), ("with_stack", "stacks"), ("profile_memory", "memory")]
)
def test_captures_with_other_options_are_told(tmp_path, option, name):
    old, new = loading(tmp_path / "old.json", MS), loading(tmp_path / "new.json", 2 * MS)
    assert detail("doubts", "doubt", old, new) == [] and "as traced" not in screen(old, new)
    new.header[option] = 1
    told = f"only the new run recorded {name}"
    assert told in answer("diff", old, new)["headline"]["warning"] and told in screen(old, new)
    assert "Slower as traced" in screen(old, new) and told in run("diff", "--format", "csv", old, new).stderr
    run("digest", new, "-o", tmp_path / "new.opld")
    assert f"only the old run recorded {name}" in screen(tmp_path / "new.opld", old)


def test_captures_of_other_profilers_are_told():
    kineto, nsight = shared("traces/kineto/h100_qwen_infer.json.gz"), shared("traces/nsys/a100_mnist_metrics_1s.sqlite")
    assert ("profilers_differ",) in detail("doubts", "doubt", kineto, nsight)


def test_a_real_model_folds_to_a_screenful():
    qwen = shared("traces/kineto/h100_qwen_infer.json.gz")
    found = answer("diff", qwen, qwen)
    assert len(found["rows"]) > 300 and len(found["details"]["folded"]) < 30
    assert found["details"]["outliers"] == found["details"]["doubts"] == []


@pytest.mark.parametrize(("pause_us", "is_doubted"), [(4000, True), (20, False)])
def test_a_change_outside_the_ops_is_told_where_there_is_no_device(tmp_path, pause_us, is_doubted):
    def written(name, pause):
        work = Workload(Trace(tmp_path / name))
        for _ in work.steps():
            work.spend(work.trace.op, "aten::mm", 1000)
            work.pause(pause)
        return work.trace

    runs = written("old.json", 10), written("new.json", pause_us)
    assert ("mostly outside the ops" in " ".join(run("diff", *runs).stdout.split())) is is_doubted
    run("diff", "--fail-above", "5%", "--fail-unsure", *runs, status=4 if is_doubted else 0)
