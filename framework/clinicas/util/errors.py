"""User-facing errors. Their messages never contain note text."""

import importlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any
lazy import difflib
lazy import traceback

lazy from clinicas_types import UnknownFeatureError


class ClinicasError(Exception):
    """An invalid descriptor, option or input. The message gives the location, the cause and the fix."""


class FatalWriterError(ClinicasError):
    """A writer error that would recur for every document, and therefore aborts the run."""


def suggest(invalid_name: str, choices: Iterable[str]) -> str:
    """Return the text that follows "unknown X": the closest match to `invalid_name`, and the valid `choices`."""
    valid = sorted(set(choices))
    close_matches = difflib.get_close_matches(invalid_name.lower(), valid, n=1)
    hint = f"Did you mean '{close_matches[0]}'? " if close_matches else ""
    if len(valid) > 40:
        return hint.strip()
    return hint + (f"Choose from: {', '.join(valid)}." if valid else "There are none to choose from.")


def describe_error(error: BaseException) -> str:
    """Return a description of `error` that is safe to log. Third-party messages may quote notes and are omitted."""
    if isinstance(error, ClinicasError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "pydantic" not in frame.filename]
    if isinstance(error, UnknownFeatureError) and len(frames) > 2:
        assignment = frames[-3]  # the last two frames are __setattr__ and its validation
        return f"{Path(assignment.filename).name}, line {assignment.lineno}: {error}"
    location = f" at {Path(frames[-1].filename).name}, line {frames[-1].lineno}" if frames else ""
    return type(error).__name__ + location


def require(module: str, extra: str) -> Any:
    """Import and return `module`. Raise ClinicasError that names `extra` if it is not installed."""
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise ClinicasError(
            f"this needs {package}. Install Clinicas with its extra: pip install '.[{extra}]'"
        ) from None
