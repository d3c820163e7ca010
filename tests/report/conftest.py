import shutil
from contextlib import ExitStack, contextmanager
from itertools import count

import pytest
from playwright.sync_api import sync_playwright

import evalframe

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser(require):
    chromium = shutil.which("chromium")
    require(chromium, "Chromium is not on PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens a file. Any console message, dialog or further request fails the test."""

    @contextmanager
    def watched(path, width, **options):
        page = browser.new_page(viewport={"width": width, "height": 900}, offline=True, **options)
        troubles = []
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(str(error)))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url == path.as_uri() or troubles.append(sent.url))
        page.goto(path.as_uri())
        yield page
        page.close()
        assert troubles == []

    with ExitStack() as pages:
        yield lambda path, width=1200, **more: pages.enter_context(watched(path, width, **more))


@pytest.fixture
def show(visit, tmp_path):
    """Opens the report of a result or folder, with its charts drawn."""
    numbers = count()

    def open_report(source, width=1200, **options):
        path = evalframe.report(source, out=tmp_path / f"{next(numbers)}.html")
        page = visit(path, width, **options)
        page.wait_for_selector("body[aria-busy=false]")
        return page

    return open_report
