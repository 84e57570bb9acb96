"""Review page latency with the 3,080 chest reports: python tests/benchmarks/review_page.py [PIPELINE]"""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))

import support
from web.conftest import CHROMIUM_ARGUMENTS

# Runs inside the page, so that the driver's own delays are not counted.
MEASURE_RENDER_TIME = """async ([selector, change]) => {
    const started = performance.now();
    const control = Object.assign(document.querySelector(selector), change);
    control.dispatchEvent(new Event(control.tagName === "BUTTON" ? "click" : "input"));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - started;
}"""
ACTIONS = {
    "Open a report": [".entry:nth-child(50)", {}],
    "Search": ["[type=search]", {"value": "effusion"}],
    "Filter by assertion": ["[aria-label=assertion]", {"value": "uncertain"}],
}


def main(pipeline="radiology"):
    columns = [f"--text-column={name}" for name in ("indication", "findings", "impression")]
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        report = Path(directory, "report.html")
        support.run_cli(
            "run", pipeline, support.get_shared_path("data/chest-xrays/reports.csv"), *columns, "-o", report
        )
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_ARGUMENTS).new_page()
        page.goto(report.as_uri())
        loaded = page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")
        print(f"| Review page, {page.text_content('.count')} | |\n|---|---|")
        print(f"| Size | {report.stat().st_size / 1e6:.1f} MB |\n| Load | {loaded:.0f} ms |")
        for name, action in ACTIONS.items():
            print(f"| {name} | {page.evaluate(MEASURE_RENDER_TIME, action):.0f} ms |")


if __name__ == "__main__":
    main(*sys.argv[1:])
