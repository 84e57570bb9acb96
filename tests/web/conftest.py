import shutil
from pathlib import Path

import pytest
lazy from axe_playwright_python.sync_playwright import Axe
lazy from playwright.sync_api import sync_playwright

import support
from inception_client import run_server

CHROMIUM_ARGUMENTS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        support.skip_or_fail("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_ARGUMENTS)


@pytest.fixture
def open_url(browser):
    """Opens a URL. The test fails if the page requests another URL, raises an error or opens a dialog."""
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    context.set_default_timeout(15_000)
    errors = []

    def open_page(url, fragment=""):
        def block_other_urls(route):
            if route.request.url.startswith(url):
                route.continue_()
            else:
                errors.append(route.request.url)
                route.abort()

        page = context.new_page()
        page.route("**/*", block_other_urls)
        page.on("pageerror", errors.append)
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        page.goto(url + fragment)
        return page

    yield open_page
    context.close()
    assert not errors


@pytest.fixture
def check_accessibility():
    """Runs all default rules of axe-core on a page."""

    def check_page(page, color_scheme="light"):
        page.emulate_media(color_scheme=color_scheme)
        results = Axe().run(page)
        assert not results.violations_count, results.generate_report()

    return check_page


@pytest.fixture(scope="session")
def memory_arguments(tmp_path_factory):
    """The arguments that serve the annotator in memory_plugin.py."""
    descriptor = tmp_path_factory.mktemp("memory") / "memory.yaml"
    descriptor.write_text("steps:\n  - use: memory\n")
    return [descriptor, "--plugin", Path(__file__).with_name("memory_plugin.py")]


@pytest.fixture(scope="session")
def server(memory_arguments, tmp_path_factory):
    directory = tmp_path_factory.mktemp("server")
    with run_server(directory, *memory_arguments, "--set", f"memory.lock_file={directory / 'lock'}") as running_server:
        yield running_server
