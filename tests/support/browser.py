"""Chromium, for the pages."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[*camera, "--no-proxy-server"]
        )


@pytest.fixture
def tab(browser):
    """No test may make it throw, break its policy, or ask another host for anything."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(120_000)
        tab, faults = context.new_page(), []
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
        tab.on(
            "request",
            lambda request: "http://127.0.0.1:" in request.url or faults.append(request.url),
        )
        yield tab
        assert faults == []
