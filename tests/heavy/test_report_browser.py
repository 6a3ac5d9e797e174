"""The HTML report, driven in headless Chromium. Every test also fails on a console error or a network request."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.cli import EXAMPLE, rows, run, select, shared, totals
from support.comparing import play
from support.kineto import Trace
from support.program import COMM_STREAM, Do, hand_over, write_traces
from support.snapshot import Training, dump

MARKUP = "</script><img src=x onerror=alert(1)><!--<script>/*SCRIPT*/"
MS = 1_000_000


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Runs a command with `-o`, and opens what it wrote."""
    page, file = browser.new_page(offline=True), tmp_path / "report.html"
    page.set_default_timeout(10_000)
    faults = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda request: request.url == file.as_uri() or faults.append(request.url))

    def show(*args):
        run(*args, "-o", file)
        page.goto(file.as_uri())
        return page

    yield show
    page.close()
    assert faults == []


def training(path, *, rank=None, head_ms=2, head="Head_0", op="aten::addmm", kernel="head_gemm"):
    """Four steps of two blocks, a head and an all-reduce, in which rank 0 waits 2 ms for the others."""
    trace = Trace(path, rank=rank, origin=MS)
    layers = [("Block_0", "aten::mm", "gemm", 3), ("Block_1", "aten::mm", "gemm", 4), (head, op, kernel, head_ms)]
    for step in range(4):
        start = step * 40 * MS
        trace.step(step, start, start + 40 * MS)
        trace.module("Net_0", start, start + 30 * MS)
        for number, (module, op_name, kernel_name, length) in enumerate(layers):
            at = start + (1 + 9 * number) * MS
            trace.module(module, at, at + MS)
            trace.op(op_name, at + 10, at + 900)
            trace.kernel(kernel_name, at + MS, at + (1 + length) * MS + step * 1000, trace.launch(at + 20, at + 30))
        at = start + 31 * MS
        trace.kernel("ncclKernel_AllReduce", at + (2 * MS if rank else 50), at + 3 * MS + 50, trace.launch(at, at + 9))
    return trace.write()


@pytest.fixture
def trace(tmp_path):
    return training(tmp_path / "trace.json")


def cell(page, name):
    return page.locator(".cell").and_(page.get_by_label(f"{name}: "))


def ns(locator):
    return int(locator.get_attribute("data-ns"))


def column(page, title, within="#tables"):
    titles = page.locator(f"{within} th").all_text_contents()
    return page.locator(f"{within} td:nth-child({titles.index(title) + 1})")


def test_totals_equal_the_command_lines(show, trace):
    page, (summary,), layers = show("report", trace), rows("summary", trace), rows("layers", trace)
    assert ns(cell(page, "All")) == summary["span_ns"]
    assert ns(cell(page, "Block_*")) == sum(row["wall_ns"] for row in layers if "Block" in row["module"])
    assert ns(page.locator("[data-tone=compute] + dd")) == summary["compute_ns"] // 4
    shown = column(page, "wall").evaluate_all("cells => cells.map(cell => Number(cell.title))")
    assert shown == [row["wall_ns"] for row in layers]
    assert page.locator("h1").text_content() in " ".join(run("summary", trace).stdout.split())


def test_a_run_without_a_device_shows_host_time(show):
    page = show("report", EXAMPLE)
    for phase, host_ns in totals(rows("layers", EXAMPLE), "phase", "host_ns").items():
        assert ns(page.locator(f"[data-tone={phase}] + dd")) == host_ns
    assert ns(cell(page, "All")) == sum(select("host_ns", "layers", EXAMPLE))


def test_zoom_and_folding(show, trace):
    page = show("report", trace)
    page.get_by_label("Fold repeated layers").uncheck()
    cell(page, "Block_1").click()
    assert cell(page, "Block_1").bounding_box()["width"] == page.get_by_role("tree").bounding_box()["width"]
    expect(cell(page, "Block_0")).to_have_count(0)
    assert ns(cell(page, "gemm")) == 16 * MS + 6000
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
    expect(page.locator("#modules [role=status]")).to_contain_text("8.01 ms")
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
    for table in ("ops", "kernels"):
        page.get_by_role("button", name=table).click()
        expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    assert page.locator("img").count() == 0
    page = show("diff", "--by", "op", trace, trace)
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    assert page.locator("img").count() == 0


def test_steps_and_waits_of_ranks(show, tmp_path):
    page = show("report", *(training(tmp_path / f"{rank}.json", rank=rank) for rank in range(2)))
    page.get_by_label("Wait of each rank").press("ArrowRight")
    expect(page.locator("#waits .readout")).to_have_text("Rank 0 waited 2.00 ms in collective 1")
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
    head = page.get_by_role("row").filter(has_text="Head_0")
    expect(head).to_contain_text("slower")
    expect(head).to_contain_text("+3.00 ms")
    expect(head).to_contain_text("2.00 ms to 5.00 ms")
    expect(head.locator(".interval i")).to_be_attached()
    expect(page.get_by_role("row").filter(has_text="Block_* \u00d72")).to_contain_text("no detectable change")
    page.get_by_role("button", name="Every layer").click()
    expect(page.get_by_role("row").filter(has_text="Block_1")).to_contain_text("no detectable change")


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
    assert ns(cell(page, "All")) == sum(select("span_ns", "summary", path))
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
