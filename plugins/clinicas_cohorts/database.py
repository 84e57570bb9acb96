"""An in-memory DuckDB database, on which the statements of a query plan run."""

from collections.abc import Mapping
from typing import Any

lazy import duckdb

from clinicas import ClinicasError
from clinicas.util import connect_duckdb
from clinicas_cohorts.predicates import MACROS, Parameters


class Database:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._connection = connect_duckdb()
        self._connection.execute(MACROS)

    def close(self) -> None:
        self._connection.close()

    def execute(self, statement: str, **values: object) -> list[tuple[Any, ...]]:
        """Return the rows of `statement`, whose placeholders are the plan's parameters and `values`."""
        try:
            return self._connection.execute(statement, self._parameters.select_used(statement) | values).fetchall()
        except duckdb.OutOfMemoryException:
            raise ClinicasError("the annotations that the query selects do not fit in memory") from None

    def register_view(self, name: str, columns: Mapping[str, Any]) -> None:
        """Create or replace the view `name` of the NumPy arrays `columns`."""
        self._connection.register(name, columns)
