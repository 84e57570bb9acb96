"""Rendering of self-contained HTML pages, with inline styles, scripts and data."""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

import orjson
lazy from jinja2 import Environment, Template

type View = Literal["report", "evaluation", "preview", "paste", "app"]

_ASSETS = Path(__file__).with_name("assets")
_STYLES = ("page", "note", "marks", "views")
_SHARED_SCRIPTS = ("dom", "marks", "annotations", "details", "note")
_VIEW_SCRIPTS: Mapping[str, tuple[str, ...]] = frozendict(
    report=("workspace", "report"),
    evaluation=("evaluation",),
    preview=("preview",),
    paste=("api", "paste"),
    app=("api", "workspace", "dialogs", "pickers", "editor", "controls", "queue", "saving", "commands", "app"),
)


def serialize_data_line(value: Any) -> bytes:
    """Return `value` as a line of JSON. `<` is escaped, so that note text cannot close the script element."""
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS
    return orjson.dumps(value, default=str, option=options).replace(b"<", rb"\u003c")


def render_page(view: View, title: str, data: Iterable[bytes] = ()) -> Iterator[str]:
    """Yield the page in chunks. The script of `view` renders `data`, which is from `serialize_data_line`."""
    style = "\n".join(_read_asset(f"{name}.css") for name in (*_STYLES, *["app"] * (view == "app")))
    script = "\n".join(_read_asset(f"{name}.js") for name in (*_SHARED_SCRIPTS, *_VIEW_SCRIPTS[view]))
    policy = {
        "default-src": "'none'",
        "base-uri": "'none'",
        "form-action": "'none'",
        "img-src": "data:",
        "style-src": _compute_csp_hash(style),
        "script-src": _compute_csp_hash(script),
        "connect-src": "'self'" if "api" in _VIEW_SCRIPTS[view] else "'none'",
    }
    lines = (line.decode() for line in data)
    return _load_template().generate(view=view, title=title, policy=policy, style=style, script=script, lines=lines)


def _compute_csp_hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


@cache
def _read_asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


@cache
def _load_template() -> Template:
    return Environment(autoescape=True).from_string(_read_asset("page.html"))
