"""What the tests share: the processors, and a browser for the HTML report."""

import fcntl
import itertools
import os
import shutil
import time

import pytest
from export_runs import export
from harness import SANITIZED

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


def pytest_configure(config):
    config.addinivalue_line("markers", "waits: it sleeps for seconds, and needs no processor")


@pytest.fixture(autouse=True)
def processor(request, tmp_path_factory):
    """`make test` starts one worker more than there are processors, to use the time in which tests
    sleep. Other tests take turns, since some depend on threads getting a processor in time."""
    if request.node.get_closest_marker("waits"):
        yield
        return
    folder, count = tmp_path_factory.getbasetemp().parent, len(os.sched_getaffinity(0))
    for number in itertools.cycle(range(count)):
        with open(folder / f"processor-{number}", "w") as lock:
            if takes(lock):
                yield
                return
        time.sleep(0.05 if number == count - 1 else 0)


def takes(lock):
    try:
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM:
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


def write_and_skip(*arguments):
    export("html", *arguments)
    pytest.skip("the page was written; the sanitizers would see nothing of the browser")


@pytest.fixture
def open_page(request, tmp_path):
    """Opens a report. The test fails on any console message, error, dialog or request."""
    if SANITIZED:
        yield write_and_skip
        return
    browser = request.getfixturevalue("browser")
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
