"""Notes from a SQL query."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clinicas import ClinicasError, Raw
from clinicas_formats.row_reader import RowReader
lazy from clinicas_formats.sql_connection import open_connection

_FETCH_ROW_COUNT = 256
_OTHER_SCHEMES = ("http:", "https:", "ftp:", "file:", "s3:", "gs:")


class SqlReader(RowReader):
    """The rows of a query on a database URL or a SQLite file, read like a table. Needs the `sql` extra."""

    name = "sql"
    endings = (".db", ".sqlite", ".sqlite3")

    query: str | None = None
    """The SELECT statement that returns the notes."""

    def can_read(self, path: Path) -> bool:
        return self.query is not None and super().can_read(path)

    def split(self, path: Path, name: str) -> Iterator[Raw]:
        return self.split_source(f"sqlite:///{path}", str(path))

    def can_read_source(self, source: object) -> bool:
        return isinstance(source, str) and not source.lower().startswith(_OTHER_SCHEMES)

    def split_source(self, source: Any, label: str) -> Iterator[Raw]:
        if not self.query:
            raise ClinicasError(f'{label}: a database needs a query, such as --query "select id, text from notes"')
        with open_connection(source, read_only=True) as connection:
            # Without parameters, the driver does not interpret % or : in the query.
            options = {"yield_per": _FETCH_ROW_COUNT, "stream_results": True, "no_parameters": True}
            with connection.exec_driver_sql(self.query, execution_options=options) as result:
                if not result.returns_rows:
                    raise ClinicasError(f"{label}: --query must be a SELECT statement")
                yield from self._split_typed_rows(label, list(result.keys()), iter(result))
