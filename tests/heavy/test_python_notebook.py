"""The example notebook runs from top to bottom, and its timeline works inside the frame that a notebook gives it."""

import shutil

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect, sync_playwright

from support.cli import ROOT
from support.package import ENVIRONMENT


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """{a cell's source: what it displayed, by media type}"""
    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "stored outputs would go stale"
    home = str(tmp_path_factory.mktemp("jupyter"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {**ENVIRONMENT, "IPYTHONDIR": home, "JUPYTER_DATA_DIR": home}.items():
            patch.setenv(name, value)
        NotebookClient(notebook, timeout=120, resources={"metadata": {"path": ROOT / "examples"}}).execute()
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return {cell.source: [output.data for output in cell.outputs if "data" in output] for cell in cells}


def test_each_cell_displays_one_thing(shown):
    assert all(len(outputs) == 1 for outputs in shown.values())
    assert all(("image/png" in outputs[0]) == (".plot(" in source) for source, outputs in shown.items())
    (summary,) = next(iter(shown.values()))
    assert "a step takes" in summary["text/html"] and "a step takes" in summary["text/plain"]


def test_the_timeline_draws_in_its_frame_and_cannot_reach_the_notebook(shown):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))
        page, faults = browser.new_page(offline=True), []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: faults.append(request.url))
        page.set_content(shown["run.timeline()"][0]["text/html"])
        expect(page.frame_locator("iframe").locator("canvas").first).to_be_visible()
        assert page.frames[1].evaluate("origin") == "null" and not faults
