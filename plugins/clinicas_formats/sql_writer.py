"""Results as tables in a SQL database."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import cached_property
from itertools import batched
from typing import Any
from uuid import UUID

import orjson
lazy import sqlalchemy

from clinicas import ClinicasError, Document, Output, ResultTableBuilder, RowType, UrlWriter
from clinicas.util import AwareDatetime, redact_url
from clinicas_formats.table_writers import ParsedParts, serialize_rows
lazy from clinicas_formats.sql_connection import open_connection

_FORMAT_VERSION = 1
_MANIFEST = "manifest"
_MANIFEST_COLUMNS = {"format": int, "tables": str, "manifest": str}
_BATCH_ROW_COUNT = 1_000

type TableStates = dict[str, dict[str, str]]
"""By table name: the `definition` and content `digest` with which the last run wrote it."""


class SqlWriter(UrlWriter):
    """The tables `clinicas_documents`, `clinicas_mentions` and `clinicas_codes`. Needs the `sql` extra."""

    name = "sql"

    table_prefix: str = "clinicas_"
    """The prefix of the table names. It can begin with a schema, as in `results.run1_`."""
    patient_column: str | None = None
    """Aggregate the results by this column, one row per patient."""
    no_text: bool = False
    """Omit note text from the output."""

    @cached_property
    def _table_builders(self) -> list[ResultTableBuilder]:
        row_types: list[RowType] = ["documents", "mentions", "codes"]
        builders = [ResultTableBuilder(row_type, self.no_text) for row_type in row_types]
        if self.patient_column:
            builders.append(ResultTableBuilder("patients", self.no_text, self.patient_column))
        return builders

    def render(self, doc: Document) -> Output:
        return Output(b"\n".join(serialize_rows(builder, doc) for builder in self._table_builders))

    render_failure = render

    def validate_url(self, url: str) -> None:
        with open_connection(url, read_only=False) as connection:
            self._read_table_states(connection, url)
            # A missing privilege is reported now rather than after the run.
            probe = self._define_table("probe", {"id": int})
            probe.create(connection)
            probe.drop(connection)

    def finish(self, parts: Iterable[bytes], url: str, manifest: dict[str, Any]) -> None:
        with open_connection(url, read_only=False) as connection:
            old_states, new_states = self._read_table_states(connection, url), {}
            for index, builder in enumerate(self._table_builders):
                columns, rows = builder.build_table(ParsedParts(parts, index))
                table = self._define_table(builder.rows, columns)
                definition = repr([(name, cls.__name__) for name, cls in columns.items()])
                old_state = old_states.pop(builder.rows, None)
                if old_state and old_state["definition"] != definition:
                    table.drop(connection)
                _replace_rows(connection, table, rows)
                new_states[builder.rows] = {"definition": definition, "digest": _compute_digest(connection, table)}
            for stale_name in old_states:
                self._define_table(stale_name, {}).drop(connection)
            row = [_FORMAT_VERSION, orjson.dumps(new_states).decode(), orjson.dumps(manifest).decode()]
            _replace_rows(connection, self._define_table(_MANIFEST, _MANIFEST_COLUMNS), [row])
            connection.commit()

    def _define_table(self, suffix: str, columns: dict[str, type]) -> sqlalchemy.Table:
        schema, _, prefix = self.table_prefix.rpartition(".")
        definitions = [sqlalchemy.Column(name, _get_column_type(cls)) for name, cls in columns.items()]
        return sqlalchemy.Table(prefix + suffix, sqlalchemy.MetaData(), *definitions, schema=schema or None)

    def _read_table_states(self, connection: sqlalchemy.Connection, url: str) -> TableStates:
        """Return the existing tables that this run replaces. Raise ClinicasError if Clinicas did not write one."""
        inspector = sqlalchemy.inspect(connection)

        def create_error(table: sqlalchemy.Table) -> ClinicasError:
            return ClinicasError(
                f"{redact_url(url)}: the table {table.fullname} exists, and is not an unmodified output of "
                "this version of Clinicas. Drop it, or choose another --table-prefix."
            )

        manifest, stored = self._define_table(_MANIFEST, _MANIFEST_COLUMNS), {}
        if inspector.has_table(manifest.name, manifest.schema):
            names = [column["name"] for column in inspector.get_columns(manifest.name, manifest.schema)]
            row = connection.execute(manifest.select()).first() if names == list(_MANIFEST_COLUMNS) else None
            if row is None or row.format != _FORMAT_VERSION:
                raise create_error(manifest)
            stored = orjson.loads(row.tables)
        states = {}
        for suffix in dict.fromkeys([*(builder.rows for builder in self._table_builders), *stored]):
            table = self._define_table(suffix, {})
            if inspector.has_table(table.name, table.schema):
                if suffix not in stored or stored[suffix]["digest"] != _compute_digest(connection, table):
                    raise create_error(table)
                states[suffix] = stored[suffix]
        return states


def _get_column_type(cls: type) -> Any:
    return {
        int: sqlalchemy.BigInteger(),
        float: sqlalchemy.Double(),
        bool: sqlalchemy.Boolean(),
        Decimal: sqlalchemy.Numeric().with_variant(sqlalchemy.Numeric(38, 10), "mysql", "mariadb", "mssql"),
        date: sqlalchemy.Date(),
        time: sqlalchemy.Time(),
        datetime: sqlalchemy.DateTime(),
        AwareDatetime: sqlalchemy.DateTime(timezone=True),
        UUID: sqlalchemy.Uuid(),
        bytes: sqlalchemy.LargeBinary(),
    }.get(cls, sqlalchemy.Text())


def _replace_rows(connection: sqlalchemy.Connection, table: sqlalchemy.Table, rows: Iterable[Sequence[Any]]) -> None:
    """Create or empty `table`, and insert `rows`. An existing table keeps its indexes, grants and views."""
    table.create(connection, checkfirst=True)
    connection.execute(table.delete())
    names = table.columns.keys()
    for batch in batched(rows, _BATCH_ROW_COUNT, strict=False):
        connection.execute(table.insert(), [dict(zip(names, _convert_cells(row), strict=True)) for row in batch])


def _convert_cells(row: Sequence[Any]) -> Iterator[Any]:
    for cell in row:
        value = "; ".join(map(str, cell)) if isinstance(cell, list) else cell
        yield value.replace("\0", "\ufffd") if isinstance(value, str) else value  # PostgreSQL rejects NUL


def _compute_digest(connection: sqlalchemy.Connection, table: sqlalchemy.Table) -> str:
    """Return a digest of the rows of `table` that is independent of their order and of the session's time zone."""
    query = sqlalchemy.select(sqlalchemy.text("*")).select_from(table)
    total = 0
    for row in connection.execute(query.execution_options(yield_per=_BATCH_ROW_COUNT)):
        cells = [cell.timestamp() if isinstance(cell, datetime) and cell.tzinfo else cell for cell in row]
        total += int.from_bytes(hashlib.blake2b(ascii(cells).encode(), digest_size=16).digest())
    return f"{total:x}"
