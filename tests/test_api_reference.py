import runpy

import clinicas
from support import ROOT


def test_api_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs/generate_api.py"))["render_page"]()
    assert page == (ROOT / "docs/api.md").read_text("utf-8"), "run: python docs/generate_api.py"
    for name in [*clinicas.__all__, "Mention", "check_annotator", "annotate", "print_table"]:
        assert f"### `{name}`\n" in page
