"""The renderer for Jupyter. `clinicas/__init__.py` sets it, since this layer cannot import the registry."""

from collections.abc import Callable
from typing import Any

render_html: Callable[[Any], str | None]
