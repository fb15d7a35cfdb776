"""The browser that the tests of the HTML report share."""

import shutil

import pytest
from export_runs import export

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM:
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens a report. The test fails on any console message, error, dialog or request."""
    path, problems = tmp_path / "report.html", []
    context = browser.new_context(viewport={"width": 1280, "height": 1600}, offline=True)

    def open_report(*arguments):
        path.write_bytes(export("html", *arguments))
        page = context.new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda r: r.url == path.as_uri() or problems.append(r.url))
        page.goto(path.as_uri())
        return page

    yield open_report
    context.close()
    assert problems == []
