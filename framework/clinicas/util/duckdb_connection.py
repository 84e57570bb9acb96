"""In-memory DuckDB connections."""

lazy import duckdb


def connect_duckdb() -> duckdb.DuckDBPyConnection:
    """Return a connection that downloads no extension and spills nothing to disk."""
    connection = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False, "temp_directory": ""}
    )
    return connection.execute("SET enable_progress_bar = false")
