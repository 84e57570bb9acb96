"""Database connections through SQLAlchemy, with errors that contain no password and no note text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import sqlalchemy

from clinicas import ClinicasError, require
from clinicas.util import redact_url

# Connection, authorization, catalog, syntax, resource and read-only errors. The others can quote a cell.
_SAFE_SQLSTATES = ("08", "0A", "25", "28", "2B", "3D", "3F", "42", "53", "57")
_SAFE_SQLITE_MESSAGES = ("no such", "near ", "incomplete", "ambiguous", "database", "attempt to", "file is", "You can")


@contextmanager
def open_connection(url: str, read_only: bool) -> Iterator[sqlalchemy.Connection]:
    """Yield a connection in a transaction, which is rolled back unless the caller commits it."""
    require("sqlalchemy", "sql")
    label = redact_url(url)
    engine = _create_engine(url, label, read_only)
    try:
        connection = engine.connect()
    except Exception as error:  # drivers also raise TypeError for unknown URL parameters
        message = _get_driver_message(error)
        for secret in filter(None, [engine.url.password, *_get_secret_parameters(engine.url)]):
            message = message.replace(secret, "***")
        raise ClinicasError(f"{label}: cannot connect: {message}") from None
    try:
        with connection:
            if engine.name == "sqlite":
                _configure_sqlite(connection, read_only)
            elif engine.name == "postgresql":
                connection.execution_options(postgresql_readonly=read_only)
            yield connection
    except sqlalchemy.exc.SQLAlchemyError as error:
        raise ClinicasError(f"{label}: {_describe_database_error(error)}") from None


def _create_engine(url: str, label: str, read_only: bool) -> sqlalchemy.Engine:
    try:
        parsed = sqlalchemy.make_url(url.replace("postgres://", "postgresql://", url.startswith("postgres://")))
        if "@" in (parsed.host or ""):
            raise ValueError
        if parsed.get_backend_name() == "sqlite" and "uri" not in parsed.query:
            if parsed.database in (None, "", ":memory:"):
                raise ValueError
            if read_only and not Path(parsed.database or "").is_file():  # connecting would create it
                raise ClinicasError(f"{label}: the file {parsed.database} does not exist")
        return sqlalchemy.create_engine(parsed, poolclass=sqlalchemy.NullPool, hide_parameters=True)
    except sqlalchemy.exc.NoSuchModuleError:
        raise ClinicasError(f"{label}: SQLAlchemy has no dialect for this URL scheme") from None
    except ImportError as error:
        raise ClinicasError(f"{label}: the database driver '{error.name}' is not installed") from None
    except sqlalchemy.exc.ArgumentError, ValueError:
        examples = "sqlite:///notes.db or postgresql://user@host/database"
        raise ClinicasError(f"{label}: expected a URL such as {examples}. In a password, write @ as %40.") from None


def _configure_sqlite(connection: sqlalchemy.Connection, read_only: bool) -> None:
    driver_connection: Any = connection.connection.driver_connection
    # The default decoder aborts the query on one invalid cell, and quotes it.
    driver_connection.text_factory = lambda data: data.decode(errors="surrogateescape")
    # The driver's default transactions do not include DDL statements.
    connection.exec_driver_sql("PRAGMA query_only = ON" if read_only else "BEGIN")


def _get_secret_parameters(url: sqlalchemy.URL) -> list[str]:
    secret_words = ("pass", "pwd", "secret", "token", "key", "connect")
    names = [name for name in url.query if any(word in name.lower() for word in secret_words)]
    return [value for name in names for value in url.normalized_query[name]]


def _get_driver_message(error: Exception) -> str:
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]


def _describe_database_error(error: Exception) -> str:
    cause, message = getattr(error, "orig", error), _get_driver_message(error)
    if sqlstate := getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None):
        is_safe = sqlstate.startswith(_SAFE_SQLSTATES)
    else:
        is_safe = message.startswith(_SAFE_SQLITE_MESSAGES) or isinstance(error, sqlalchemy.exc.ProgrammingError)
    if is_safe:
        return message
    return f"the database reported {type(cause).__name__}. Its message is omitted, since it may quote a note."
