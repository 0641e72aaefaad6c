"""The page in a real browser, and a responder's ways of using it."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from prehospital.field.selection import scene_models
from prehospital.field.site import write_site

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def device(browser, tmp_path):
    """Opens the page on a new phone, with storage of its own."""
    index = write_site(scene_models(), tmp_path)

    def open_page():
        context = browser.new_context(viewport={"width": 390, "height": 844})
        context.set_default_timeout(15_000)
        page = context.new_page()
        page.goto(index.as_uri())
        return page

    yield open_page
    for context in browser.contexts:
        context.close()


@pytest.fixture
def page(device):
    return device()


@pytest.fixture(scope="session")
def enter():
    """Types each number and taps each label. With a tag, it saves the casualty."""

    def enter(page, tag=None, category=None, **findings):
        for name, finding in findings.items():
            if isinstance(finding, str):
                page.locator(f"[data-name={name}] button", has_text=finding).dispatch_event("click")
            else:
                page.fill(f"[data-name={name}] input", str(finding))
        if category:
            page.dispatch_event(f"#categories .{category}", "click")
        if tag:
            page.fill("#tag", tag)
            page.click("#save")

    return enter
