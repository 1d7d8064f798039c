"""Opens the console in headless Chromium. `make browser` runs these."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.console_shop import make_shop
from support.server import PATIENCE, TOKEN, Server

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="session")
def browser():
    path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert path, "install Chromium, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        # Chromium looks up its maker's hosts by itself.
        loopback_only = (
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        )
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-quic", loopback_only]
        )


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A server whose lake no test changes."""
    with Server(
        make_shop(tmp_path_factory.mktemp("shop")), "--sql-rows", 2000, interval="1h"
    ) as server:
        yield server


@pytest.fixture
def page(signed_out):
    signed_out.add_init_script(f"sessionStorage.setItem('podium-token', '{TOKEN}')")
    return signed_out


@pytest.fixture
def signed_out(browser):
    """A laptop's window. A script error, breach of the policy or outside request fails the test."""
    context = browser.new_context(viewport={"width": 1366, "height": 768}, color_scheme="light")
    context.set_default_timeout(PATIENCE * 1000)
    opened = context.new_page()
    faults = []

    def on_console(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            faults.append(request.url)

    opened.on("pageerror", faults.append)
    opened.on("console", on_console)
    opened.on("request", on_request)
    yield opened
    context.close()
    assert faults == []
