"""The typed values of input cells, which are written back with their types so that results can be joined."""

from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

import orjson


class AwareDatetime(datetime):
    """The column type of datetimes that have a time zone."""


_PARSERS: Mapping[type, Callable[[str], Any]] = {
    datetime: datetime.fromisoformat,
    date: date.fromisoformat,
    time: time.fromisoformat,
    Decimal: Decimal,
    UUID: UUID,
    bytes: bytes.fromhex,
}
_PARSERS_BY_NAME = {cls.__name__: parse for cls, parse in _PARSERS.items()}


def get_cell_type(value: object) -> type:
    """Return the column type for `value`, which is `str` if tables have no equivalent."""
    match value:
        case bool() | str():
            return bool if isinstance(value, bool) else str
        case int():
            return int if -(2**63) <= value < 2**63 else str
        case datetime() if value.tzinfo:
            return AwareDatetime
    return next((cls for cls in (float, *_PARSERS) if isinstance(value, cls)), str)


def format_cell(value: Any) -> str | None:
    """Return `value` for a column of type `str`."""
    if isinstance(value, str | None):
        return value
    if isinstance(value, bool | list | tuple | dict):
        return orjson.dumps(value, default=str).decode()
    return value.hex() if isinstance(value, bytes) else str(value)


def encode_cells(cells: Mapping[str, Any]) -> dict[str, Any]:
    """Return `cells` as JSON values. One whose type JSON lacks becomes `[type name, string]`."""
    return {name: value if isinstance(value, str | None) else _encode_cell(value) for name, value in cells.items()}


def _encode_cell(value: Any) -> Any:
    cls = datetime if isinstance(value, datetime) else get_cell_type(value)
    if cls in _PARSERS:
        return [cls.__name__, format_cell(value)]
    return format_cell(value) if cls is str else cls(value)


def decode_cells(cells: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _PARSERS_BY_NAME[cell[0]](cell[1]) if type(cell) is list else cell for name, cell in cells.items()}
