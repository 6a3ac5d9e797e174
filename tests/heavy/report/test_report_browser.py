"""The HTML report, driven in headless Chromium."""

import pytest
from playwright.sync_api import expect

from support.cli import EXAMPLE, answer, rows, run, shared, totals
from support.comparing import play
from support.kineto import Trace
from support.program import COMM_STREAM, Do, hand_over, write_traces
from support.small_model import MARKUP, MS, training
from support.snapshot import Training, dump


def cell(page, name):
    return page.locator(".cell").and_(page.get_by_label(f"{name}: "))


def ns(locator):
    return int(locator.get_attribute("data-ns"))


def column(page, title, within="#tables"):
    titles = page.locator(f"{within} th").all_text_contents()
    return page.locator(f"{within} td:nth-child({titles.index(title) + 1})")


def test_every_figure_is_per_step_and_equals_the_command_lines(show, trace):
    page, (summary,), layers = show("report", trace), rows("summary", trace), rows("layers", "--per-step", trace)
    assert ns(cell(page, "All")) == ns(page.locator(".figures dd").first) == summary["span_ns"] // 4
    assert ns(cell(page, "Block_*")) == sum(row["wall_ns"] for row in layers if "Block" in row["module"])
    assert ns(page.locator("[data-tone=compute] + dd")) == summary["compute_ns"] // 4
    shown = column(page, "wall").evaluate_all("cells => cells.map(cell => Number(cell.title))")
    assert shown == [row["wall_ns"] for row in layers]
    assert page.locator("h1").text_content() in " ".join(run("summary", trace).stdout.split())


def test_a_run_without_a_device_shows_host_time(show):
    page = show("report", EXAMPLE)
    layers = rows("layers", "--per-step", EXAMPLE)
    for phase, host_ns in totals(layers, "phase", "host_ns").items():
        assert ns(page.locator(f"[data-tone={phase}] + dd")) == pytest.approx(host_ns, abs=len(layers))
    assert ns(cell(page, "All")) == pytest.approx(sum(row["host_ns"] for row in layers), abs=len(layers))


def test_zoom_and_folding(show, trace):
    page = show("report", trace)
    page.get_by_label("Fold repeated layers").uncheck()
    cell(page, "Block_1").click()
    assert cell(page, "Block_1").bounding_box()["width"] == page.get_by_role("tree").bounding_box()["width"]
    expect(cell(page, "Block_0")).to_have_count(0)
    assert ns(cell(page, "gemm")) == 4 * MS + 1500
    page.get_by_role("button", name="All", exact=True).click()
    expect(cell(page, "Block_0")).to_be_visible()
    page.get_by_label("Phases first").uncheck()
    expect(cell(page, "forward")).to_have_count(0)


def test_the_icicle_works_by_keyboard(show, trace):
    page = show("report", trace)
    page.get_by_role("button", name="All", exact=True).focus()
    for key in ("Tab", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(cell(page, "Block_*")).to_be_focused()
    expect(cell(page, "Block_*")).to_have_attribute("aria-level", "1")
    page.keyboard.press("Escape")
    expect(cell(page, "Net_0")).to_have_attribute("aria-level", "1")
    page.keyboard.press("Home")
    expect(cell(page, "All")).to_be_focused()


def test_search_and_sort(show, trace):
    page = show("report", trace)
    page.get_by_label("Find a module or op").fill("ADDMM")
    expect(page.locator(".cell:not(.dim)")).to_contain_text(["aten::addmm", "head_gemm"])
    expect(page.locator("#modules [role=status]")).to_contain_text("2.00 ms")
    tables = page.locator("#tables")
    tables.get_by_role("button", name="kernels").click()
    tables.get_by_label("Search rows").fill("gemm")
    expect(column(page, "name")).to_have_text(["gemm", "head_gemm"])
    tables.get_by_role("button", name="device").click(click_count=2)
    expect(column(page, "name")).to_have_text(["head_gemm", "gemm"])


def test_markup_in_names_stays_text(show, tmp_path):
    trace = training(tmp_path / "<img src=x>.json", head=MARKUP, op=MARKUP, kernel=MARKUP)
    page = show("report", trace)
    expect(page.locator(".cell.module").filter(has_text=MARKUP)).to_be_visible()
    for table in ("ops", "shapes", "kernels"):
        page.get_by_role("button", name=table, exact=True).click()
        expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    assert page.locator("img").count() == 0
    page = show("diff", "--by", "op", trace, trace)
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    assert page.locator("img").count() == 0


def test_steps_and_waits_of_ranks(show, tmp_path):
    page = show("report", *(training(tmp_path / f"{rank}.json", rank=rank) for rank in range(2)))
    page.get_by_label("Wait of each rank").press("ArrowRight")
    expect(page.locator("#waits .readout")).to_have_text("Rank 0 waited 2.00 ms in collective 1 (all_reduce, step 1)")
    expect(page.locator("#waits .heat i")).to_have_text(["2.00 ms"] * 4 + ["last"] * 4)
    expect(page.locator("#waits .heat")).to_contain_text("all_reduce")
    page.locator("#steps select").select_option("1")
    page.get_by_label("Time of each step").press("ArrowRight")
    expect(page.locator("#steps .readout")).to_contain_text("Rank 1, step 1: 40.0 ms")


def test_bytes_read_as_on_the_command_line(show, tmp_path):
    trace = Trace(tmp_path / "trace.json")
    trace.copy("HtoD", 100, 900, trace.launch(10, 20, "cudaMemcpyAsync"), size=1_500_000)
    page = show("report", trace)
    page.get_by_role("button", name="copies", exact=True).click()
    assert column(page, "bytes").all_text_contents() == ["1.50 MB"]
    assert "1.50 MB" in run("copies", trace).stdout


def test_a_diff_shows_deltas_with_intervals(show, trace, tmp_path):
    page = show("diff", trace, training(tmp_path / "new.json", head_ms=5))
    page = page.locator("#changes")
    head = page.get_by_role("row").filter(has_text="Head_0")
    expect(head).to_contain_text("slower")
    expect(head).to_contain_text("+3.00 ms")
    expect(head).to_contain_text("2.00 ms to 5.00 ms")
    expect(head.locator(".interval i")).to_be_attached()
    expect(page.get_by_role("row").filter(has_text="Block_* \u00d72")).to_contain_text("no detectable change")
    page.get_by_role("button", name="Every layer").click()
    expect(page.get_by_role("row").filter(has_text="Block_1")).to_contain_text("no detectable change")


def test_a_diff_has_a_tree_whose_modules_include_their_children(show, trace, tmp_path):
    tree = show("diff", trace, training(tmp_path / "new.json", head_ms=5)).locator("#modules")
    expect(tree.get_by_role("row").filter(has_text="Head_0")).to_contain_text("+3.00 ms")
    expect(tree.get_by_role("row").filter(has_text="Block_* \u00d72")).to_be_visible()
    folded = [row for row in answer("diff", trace, trace)["details"]["folded"] if row["module"].startswith("Net_0")]
    expect(tree.get_by_role("row").filter(has_text="Net_0")).to_contain_text(
        f"{sum(row['old_ns'] for row in folded) / MS:.1f} ms"
    )
    tree.get_by_label("Inside Net_0").click()
    expect(tree.get_by_text("Head_0")).to_have_count(0)


def test_a_diff_tells_of_outliers_and_unlike_captures(show, tmp_path):
    blocks = {f"Block_{number}": MS for number in range(8)}
    new = play(tmp_path / "new.json", [blocks | {"Block_5": 3 * MS}] * 3, shapes=[[8]])
    page = show("diff", play(tmp_path / "old.json", [blocks] * 3), new)
    expect(page.get_by_role("alert")).to_contain_text("only the new run recorded shapes")
    expect(page.locator("#changes")).to_contain_text("Block_5 (forward) stands out: +2.00 ms")


def test_the_real_step_its_path_and_the_changes_worth_most(show, tmp_path):
    def rank(delay_ms):
        model = [Do("work", "load", delay_ms * MS), Do("kernel", "model", 4 * MS), *hand_over(7, COMM_STREAM, 1)]
        return [*model, Do("collective", "reduce", 2 * MS, COMM_STREAM), Do("sync_device")]

    folder = write_traces(tmp_path / "ranks", [rank(1), rank(21)], 3)
    page, (unchanged, best, *_) = show("report", "--rank", "0", folder), rows("whatif", "--rank", "0", folder)
    assert ns(page.locator("#real b")) == unchanged["before_ns"]
    chapters = page.locator("#path li")
    expect(chapters).to_contain_text(["waiting for rank 1: the host", "compute on stream 7", "communication"])
    assert sum(map(ns, chapters.locator("b").all())) == pytest.approx(unchanged["before_ns"], abs=3)
    expect(column(page, "change", "#whatif").first).to_have_text(best["change"])
    assert int(column(page, "saves", "#whatif").first.get_attribute("title")) == best["saving_ns"]


def test_a_diff_shows_the_change_of_the_real_step(show, tmp_path):
    old, new = (write_traces(tmp_path / str(ms), [[Do("kernel", "model", ms * MS)]], 3) for ms in (40, 30))
    expect(show("diff", old, new).locator("#real")).to_contain_text("by estimate: 40.0 ms to 30.0 ms")


def test_a_step_that_cannot_be_replayed_says_why(show, tmp_path):
    trace = Trace(tmp_path / "trace.json")
    trace.step(0, 0, MS)
    trace.kernel("late", 50 * MS, 51 * MS, trace.launch(10, 20))
    page = show("report", trace)
    expect(page.locator("#real")).to_contain_text("is not known, because")
    expect(page.locator("#path, #whatif")).to_have_count(0)


def test_the_theme_follows_the_system_and_the_button(show, trace):
    page = show("report", trace)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.get_by_role("button", name="Light / dark").click()
    expect(page.locator("html")).to_have_css("color-scheme", "light")


@pytest.mark.parametrize(
    ("path", "part"),
    [
        ("kineto/mi300_resnet_ddp_checkpoint_train.json.gz", "#modules"),
        ("kineto/dlrm_8_ranks", "#waits"),
        ("nsys/a100_mnist_metrics_1s.sqlite", "#metrics"),
        ("ascend/alexnet_db", "#steps"),
    ],
)
def test_real_traces(show, path, part):
    path = shared(f"traces/{path}")
    page = show("report", path)
    expect(page.locator(part)).to_be_visible()
    assert ns(cell(page, "All")) == pytest.approx(ns(page.locator(".figures dd").first), abs=4)
    folded = page.locator(".part[aria-expanded=false]")
    if folded.count():
        folded.first.click()
    expect(page.locator("#timeline .track-labels")).to_contain_text("stream")
    for button in page.locator("#tables .buttons button").all():
        button.click()
        expect(page.locator("#tables tbody tr").first).to_be_visible()


def test_the_roofline_puts_each_op_under_its_roof(show, tmp_path):
    trace = Trace(tmp_path / "shapes.json")
    trace.header["deviceProperties"] = [{"id": 0, "name": "NVIDIA H100 80GB HBM3"}]
    for at, m in enumerate((1, 4096)):
        types = {"Input type": ["c10::BFloat16"] * 2}
        trace.op("aten::mm", at * MS, at * MS + 90, shapes=[[m, 4096], [4096, 4096]], args=types)
        trace.kernel("gemm", at * MS + 100, at * MS + 200_100, trace.launch(at * MS + 10, at * MS + 20))
    section = show("report", trace).locator("#roofline")
    decode, large = (section.locator(f'i[data-tone="{tone}"]') for tone in ("memory", "arithmetic"))
    low, high, flat_roof = decode.bounding_box(), large.bounding_box(), section.locator("polyline").last.bounding_box()
    assert low["x"] < high["x"] and low["y"] > high["y"]
    assert high["y"] + high["height"] / 2 > flat_roof["y"]
    large.hover()
    expect(section.locator(".readout")).to_contain_text("M=4096 N=4096 K=4096: 200 us at 687 TFLOP/s, 69% of its")


def test_a_snapshot_stacks_memory_by_owner(show, tmp_path):
    model = Training()
    model.run(4, lambda: model.memory.alloc(1 << 20, ("/job/log.py", 7, MARKUP)))
    path = dump(tmp_path / "snapshot.pickle", model.memory)
    page = show("report", path)
    chart = page.locator("#owners")
    expect(chart.locator("polygon")).to_have_count(6)
    expect(chart.locator(".readout")).to_contain_text("The peak")
    expect(chart.locator(".legend")).to_contain_text("activations: 21.0 MB")
    chart.get_by_role("application").press("ArrowLeft")
    expect(chart.locator(".readout")).not_to_contain_text("The peak")
    chart.get_by_role("button", name="By line").click()
    expect(chart.locator(".legend")).to_contain_text("model.py(12): forward: 21.0 MB")
    expect(page.locator("#findings")).to_contain_text(MARKUP)
    page = show("diff", dump(tmp_path / "old.pickle", Training().run()), path)
    expect(page.locator("#changes tbody tr").first).to_contain_text("added")
