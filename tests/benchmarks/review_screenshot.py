"""Retakes docs/review-page.png: python tests/benchmarks/review_screenshot.py"""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))

import support
from web.conftest import CHROMIUM_ARGUMENTS
from web.review_client import run_review


def main():
    docs = support.ROOT.resolve() / "docs"
    inputs = [docs / "examples/notes", docs / "examples/visits.csv"]
    with (
        tempfile.TemporaryDirectory() as directory,
        run_review(Path(directory), "clinical", *inputs) as server,
        sync_playwright() as playwright,
    ):
        server.wait_for_annotation()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_ARGUMENTS)
        page = browser.new_page(viewport={"width": 1440, "height": 820})
        page.goto(server.url)
        page.wait_for_selector(".panel")
        page.keyboard.press("a")
        expect(page.locator(".save-state")).to_contain_text("Saved")
        page.screenshot(path=docs / "review-page.png")


if __name__ == "__main__":
    main()
