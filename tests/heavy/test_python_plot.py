"""`Table.plot()`: every view has a picture, and its bars are the figures of the screen."""

import io
import itertools
import json

import matplotlib
import pytest
from matplotlib import pyplot

from released import inputs
from support import flight
from support.cli import EXAMPLE, run
from support.package import opledger
from support.snapshot import Training, dump

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    names = [*inputs.write(folder), "fast.json", "slow.json"]
    return {name: opledger.load(folder / name) for name in names} | {"example": opledger.load(EXAMPLE)}


def lengths(ax):
    """{label: the length of its bar}"""
    labels = [each.get_text().strip() for each in ax.get_yticklabels()]
    found = dict.fromkeys(labels, 0)
    for bar in ax.patches:
        found[labels[round(bar.get_center()[1])]] += bar.get_width()
    return found


def test_every_view_has_a_picture():
    from opledger._plot import PICTURES

    commands = json.loads(run("describe", "json").stdout)["commands"]
    assert set(PICTURES) == {each["name"] for each in commands if each["is_view"]} | {"diff", "sql"}


@pytest.mark.parametrize(
    ("name", "view", "question"),
    [
        *(
            ("ranks", view, {})
            for view in (
                *("summary", "layers", "ops", "kernels", "steps", "idle", "copies", "memory", "replays", "roofline"),
                *("whatif", "path", "collectives", "ranks"),
            )
        ),
        *(("ranks", view, {"raw": True}) for view in ("kernels", "idle", "copies", "collectives")),
        ("ranks", "throughput", {"tokens": 4096}),
        ("ranks", "layers", {"by": "rank"}),
        ("ranks", "steps", {"rank": 0}),
        ("run.opl", "calls", {}),
        ("run.opl", "requests", {}),
        ("sampled.sqlite", "metrics", {}),
        ("sampled.sqlite", "metrics", {"raw": True}),
        ("sampled.sqlite", "metrics", {"by": "kernel"}),
        ("example", "findings", {}),
        ("example", "steps", {}),
    ],
)
def test_a_view_draws_its_rows(runs, name, view, question):
    ax = runs[name].ask(view, **question).plot()
    assert ax.has_data() and ax.get_title("left")


def test_snapshots_and_dumps_have_pictures(tmp_path):
    training = Training()
    training.run()
    dump(tmp_path / "memory.pickle", training.memory)
    memory = opledger.load(tmp_path / "memory.pickle").summary()
    assert sum(bar.get_width() for bar in memory.plot(most=100).patches) == memory[0]["peak_bytes"]
    flight.write(tmp_path / "dumps", flight.data_parallel().dumps())
    assert sum(lengths(opledger.load(tmp_path / "dumps").hang().plot()).values()) == 4


def test_bars_are_the_mean_step_without_what_lies_outside(runs):
    expected = {row["direction"]: row["device_ns"] for row in runs["ranks"].copies(per_step=True)}
    assert len(expected) < len(runs["ranks"].copies())
    for table in (runs["ranks"].copies(), runs["ranks"].copies(per_step=True)):
        ax = table.plot()
        assert lengths(ax) == expected and ax.get_xlabel().endswith("per step")
    assert "in total" in runs["ranks"].copies(by="rank").plot().get_xlabel()


def test_the_tree_keeps_its_largest_lines_and_says_so(runs):
    layers = runs["example"].layers()
    tree, ax = layers.details["tree"], layers.plot(most=3)
    assert list(lengths(ax)) == ["all", "Transformer_0", "Block_* x4"]
    assert lengths(ax)["all"] == pytest.approx(tree[0]["total_ns"], abs=5)
    assert f"(3 of {len(tree)})" in ax.get_title("left")


def test_a_diff_and_a_what_if_show_their_change(runs):
    assert lengths(runs["slow.json"].diff(runs["fast.json"], by="kernel").plot())["gemm"] == -300_000
    whatif = runs["example"].whatif(remove="phase:recompute")
    assert list(lengths(whatif.plot()).values()) == [whatif[0]["before_ns"], whatif[0]["after_ns"]]


def test_a_query_is_drawn_on_the_callers_axes(runs):
    ax = pyplot.subplots()[1]
    assert runs["example"].sql("SELECT 'a' AS op, 2 AS n UNION ALL SELECT 'b', 3").plot(ax) is ax
    assert lengths(ax) == {"a": 2, "b": 3} and len(pyplot.get_fignums()) == 1
    with pytest.raises(opledger.UsageError, match="column of numbers"):
        runs["example"].sql("SELECT 'a'").plot()
    assert "no rows" in runs["example"].sql("SELECT 1 WHERE 0").plot().get_title("left")


def test_two_kernels_never_share_a_label(trace):
    for at, (kind, tile) in enumerate(itertools.product(("float", "half"), (64, 128))):
        trace.kernel(f"gemm_{'long_' * 20}{kind}_{'x' * 30}_{tile}", at * 10, at * 10 + 5)
        trace.kernel(f"void at::native::reduce<{tile}>({kind}*)", at * 10 + 5, at * 10 + 9)
    assert len(lengths(opledger.load(trace).kernels().plot())) == 8


def test_names_are_short_and_stay_text(trace):
    trace.kernel("void at::native::softmax<float>(float*, int)", 0, 20)
    trace.kernel("$\\nonsense{$\n" + "x" * 500, 30, 40)
    ax = opledger.load(trace).kernels().plot()
    ax.figure.savefig(io.BytesIO())
    short, odd = lengths(ax)
    assert short == "softmax<float>" and odd.startswith("$\\nonsense{$ x") and len(odd) < 60
