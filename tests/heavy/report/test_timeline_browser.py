"""The timeline, driven as a person would, and judged by its pixels and its words."""

import re

import pytest
from playwright.sync_api import expect

from support.cli import rows, run, shared
from support.kineto import Trace
from support.small_model import MARKUP, MS, training

PIXEL = """([x, y]) => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(() => {
  const plot = document.querySelector("canvas.plot"), box = plot.getBoundingClientRect();
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  pen.drawImage(plot, Math.round(box.left - x), Math.round(box.top - y));
  resolve([...pen.getImageData(0, 0, 1, 1).data].slice(0, 3));
})))"""


def in_sight(page):
    label = page.locator(".in-sight")
    return int(label.get_attribute("data-from")), int(label.get_attribute("data-to"))


def place(page, time_ns, track="stream 7", below=4):
    """Where on the screen that time is in that track's first row."""
    page.locator("#timeline").evaluate("node => node.scrollIntoView()")
    plot, (start, end) = page.locator("canvas.plot").bounding_box(), in_sight(page)
    label = page.locator(".track-labels").get_by_title(track, exact=True).first.bounding_box()
    return plot["x"] + plot["width"] * (time_ns - start) / (end - start), label["y"] + below


def colourfulness(page, *where):
    pixel = page.evaluate(PIXEL, place(page, *where))
    return max(pixel) - min(pixel)


def fact(page, name):
    return page.locator(".details dl > div").filter(has=page.get_by_text(name, exact=True)).locator("dd")


def test_a_truth_workload_from_a_kernel_to_its_module_and_from_a_finding_to_its_events(show):
    path = shared("truth/attention_llama.stacks.json.xz")
    page = show("report", path)
    number = int(re.search(r"step (\d+)", page.get_by_label("Step", exact=True).input_value())[1])
    kernels = rows("kernels", "--raw", "--steps", number, path)
    softmax = min((row for row in kernels if row["op"] == "aten::_softmax"), key=lambda row: row["start_ns"])

    page.get_by_label("Find a kernel, op or layer").fill("aten::_softmax")
    page.get_by_label("Next lit event").click()
    page.get_by_label("Put out the light").click()
    page.locator("canvas.plot").press("f")
    start, end = in_sight(page)
    page.keyboard.press("Escape")
    page.keyboard.press("Home")
    page.mouse.dblclick(*place(page, (start + end) / 2))
    start, end = in_sight(page)
    assert end - start == pytest.approx(2 * softmax["device_ns"], abs=2)
    expect(fact(page, "Module")).to_have_text(softmax["module"])
    expect(fact(page, "Op")).to_have_text("aten::_softmax")
    expect(fact(page, "Shapes")).to_contain_text("[")
    expect(fact(page, "Source")).to_contain_text(".py(")
    expect(fact(page, "Launch")).to_contain_text("cudaLaunchKernel")

    page.locator(".finding").filter(has_text="Unfused attention").get_by_text("Show in the timeline").click()
    expect(page.locator("canvas.plot")).to_be_in_viewport()
    expect(page.locator(".lit")).to_contain_text(re.compile(r"Unfused attention: \d+ device events"))
    for _ in range(4):
        page.keyboard.press("n")
        expect(fact(page, "Module")).to_contain_text("LlamaAttention")
        expect(fact(page, "Findings")).to_contain_text("Unfused attention")


def test_a_click_tells_of_a_kernel_its_launch_and_idle_time(show, trace):
    page = show("report", trace)
    page.mouse.click(*place(page, 21 * MS))
    expect(page.locator(".details h3")).to_have_text("head_gemm")
    expect(fact(page, "Module")).to_have_text("Net_0/Head_0")
    fact(page, "Launch").get_by_role("button").click()
    expect(fact(page, "Launched")).to_contain_text("head_gemm")
    page.get_by_label("Show the whole step").click()
    page.mouse.click(*place(page, 8 * MS, "idle"))
    expect(fact(page, "Cause")).to_have_text("The device waited for the host to launch the next event: python")


def test_the_wheel_dragging_and_keys(show, trace):
    page = show("report", trace)
    x, y = place(page, 10 * MS)
    page.mouse.move(x, y)
    page.wait_for_timeout(300)  # The wheel is left to a page that has just scrolled.
    page.mouse.wheel(0, -700)
    expect(page.locator(".in-sight")).not_to_have_attribute("data-from", "0")
    assert place(page, 10 * MS)[0] == pytest.approx(x, abs=5)
    page.mouse.down()
    page.mouse.move(x - 100, y)
    page.mouse.up()
    assert place(page, 10 * MS)[0] == pytest.approx(x - 100, abs=5)
    for key, moves, grows in (("w", None, -1), ("d", 1, 0), ("a", -1, 0), ("s", None, 1)):
        start, end = in_sight(page)
        page.keyboard.press(key)
        new_start, new_end = in_sight(page)
        growth = (new_end - new_start) - (end - start)
        assert growth * grows > 0 if grows else (new_start - start) * moves > 0 and abs(growth) <= 1
    page.keyboard.press("Home")
    assert in_sight(page) == (0, 40 * MS)


def test_a_phone_pinches_and_taps_and_nothing_is_wider_than_it(show, trace):
    page = show("report", trace)
    page.set_viewport_size({"width": 390, "height": 800})
    page.touchscreen.tap(*place(page, 21 * MS))
    expect(page.locator(".details h3")).to_have_text("head_gemm")
    (x, y), session = place(page, 20 * MS), page.context.new_cdp_session(page)
    for kind, apart in (("touchStart", 30), ("touchMove", 60), ("touchMove", 90)):
        fingers = [{"x": x - apart, "y": y, "id": 0}, {"x": x + apart, "y": y, "id": 1}]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator(".in-sight")).to_have_text("13.3 ms in sight")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_layer_lights_its_events_and_the_rest_fade(show, trace):
    page = show("report", trace)
    block, head = 4 * MS, 21.9 * MS
    assert min(colourfulness(page, block), colourfulness(page, head)) > 50
    page.locator("#tables").get_by_role("button", name="Head_0").click()
    expect(page.locator(".lit")).to_contain_text("1 device event, 2.00 ms")
    assert colourfulness(page, block) < 25 and colourfulness(page, head) > 50
    page.locator(".cell").and_(page.get_by_label("Block_*: ")).click()
    expect(page.locator(".lit")).to_contain_text("2 device events, 7.00 ms")
    assert colourfulness(page, block) > 50 and colourfulness(page, head) < 25
    page.mouse.click(*place(page, head, "layers", below=2 * 17 + 4))
    expect(page.locator(".lit")).to_contain_text("Net_0/Head_0")


def test_the_canvas_follows_the_theme(show, trace):
    page = show("report", trace)
    assert page.evaluate(PIXEL, place(page, 8 * MS)) == [255, 255, 255]
    page.get_by_role("button", name="Light / dark").click()
    assert max(page.evaluate(PIXEL, place(page, 8 * MS))) < 60


def test_a_step_is_chosen_from_the_menu_or_from_the_chart(show, trace):
    page = show("report", trace)
    page.locator("#steps .column").last.click()
    expect(page.get_by_label("Step", exact=True)).to_have_value(re.compile("step 3"))
    page.mouse.click(*place(page, 21 * MS))
    expect(fact(page, "Where")).to_contain_text("stream 7")


def test_hostile_names_stay_text(show, tmp_path):
    path = training(tmp_path / "trace.json", head=MARKUP, op=MARKUP, kernel=MARKUP)
    for command in (["report", path], ["export", "--to", "timeline", path], ["diff", path, path]):
        page = show(*command)
        page.mouse.click(*place(page, 21 * MS))
        page.mouse.move(*place(page, 21.5 * MS))
        expect(page.locator(".hint b")).to_have_text(MARKUP)
        expect(page.locator(".details h3")).to_have_text(MARKUP)
        expect(fact(page, "Op")).to_have_text(MARKUP)
        fact(page, "Module").get_by_role("button").click()
        expect(page.locator(".lit")).to_contain_text("<img src=x")
        assert page.locator("img").count() == 0


def test_merged_detail_is_told(show, tmp_path):
    trace = Trace(tmp_path / "trace.json")
    for at in range(4000):
        trace.kernel(f"{at}_{'x' * 600}", 1000 * at, 1000 * at + 300)
    expect(show("report", trace).locator("#timeline")).to_contain_text(re.compile(r"merged.*: [\d,]+ of 7,999 events"))


def test_a_digest_says_why_it_has_no_timeline(show, trace, tmp_path):
    run("digest", trace, "-o", tmp_path / "trace.opld")
    expect(show("report", tmp_path / "trace.opld").locator("#timeline")).to_contain_text("a digest holds totals")
    page = show("diff", tmp_path / "trace.opld", trace)
    expect(page.locator("#timeline")).to_contain_text("The old run has no timeline")
    expect(page.locator(".track-labels .part")).to_contain_text(["New"])


def test_a_diff_lights_a_module_in_both_runs(show, trace, tmp_path):
    page = show("diff", trace, training(tmp_path / "new.json", head_ms=5))
    expect(page.locator(".track-labels .part")).to_contain_text(["Old", "New"])
    page.locator("#modules").get_by_role("button", name="Block_*").click()
    expect(page.locator(".lit")).to_contain_text("New: 2 device events")
    page.locator("#modules").get_by_role("button", name="Head_0").click()
    expect(page.locator(".lit")).to_contain_text(
        re.compile(r"Old: 1 device event, 2.00 ms.*New: 1 device event, 5.00 ms")
    )
