"""Real Chromium, for the tests of reports and of the dashboard."""

import shutil

import pytest

ALL_DRAWN = "[...document.querySelectorAll('.plot')].every(plot => plot.querySelector('svg'))"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A tablet-sized tab. The test fails on any script error or breach of the content security policy."""
    problems = []
    with browser.new_context(viewport={"width": 768, "height": 1024}) as context:
        tab = context.new_page()
        tab.set_default_timeout(90_000)
        tab.on("pageerror", lambda error: problems.append(str(error)))
        tab.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
        yield tab
    assert [problem for problem in problems if "responded with a status of 4" not in problem] == []


def draw_all(page):
    page.evaluate("dispatchEvent(new Event('beforeprint')); dispatchEvent(new Event('afterprint'))")
    assert page.evaluate(ALL_DRAWN)


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
