"""The built-in pipelines, registered like any plugin's."""

from pathlib import Path

from clinicas import hookimpl


@hookimpl
def clinicas_pipelines() -> list[Path]:
    return sorted(Path(__file__).parent.glob("*.yaml"))
