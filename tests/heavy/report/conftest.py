"""Headless Chromium for the pages. Every test also fails on a console error or a network request."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from support.cli import run
from support.small_model import training


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Runs a command with `-o`, and opens what it wrote."""
    page, file = (
        browser.new_page(offline=True, has_touch=True, viewport={"width": 1280, "height": 900}),
        tmp_path / "report.html",
    )
    page.set_default_timeout(30_000)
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


@pytest.fixture
def trace(tmp_path):
    return training(tmp_path / "trace.json")
