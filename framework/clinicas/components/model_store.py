"""The files of a trained model: a JSON object with a `format` version, and NumPy arrays."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import orjson
from pydantic import BaseModel
lazy import numpy as np

from clinicas.util.errors import ClinicasError


@contextmanager
def translate_load_errors(directory: Path, model_name: str) -> Iterator[None]:
    """Raise ClinicasError if the block fails to read or validate the model in `directory`."""
    try:
        yield
    except OSError, EOFError, ValueError, LookupError, TypeError, RuntimeError, BadZipFile, zlib.error:
        # The original message may quote terms from the training documents.
        raise ClinicasError(
            f"{directory} is not a {model_name} model, or is damaged. Copy it again, or train it again."
        ) from None


def read_model_json(path: Path, max_version: int) -> dict[str, Any]:
    """Return the JSON object in `path`. Raise ClinicasError if its `format` exceeds `max_version`."""
    content: dict[str, Any] = orjson.loads(path.read_bytes())
    if (version := int(content["format"])) > max_version:
        raise ClinicasError(
            f"{path.parent}: the model has format {version}, from a newer Clinicas. Upgrade, or train it again."
        )
    return content


def write_model_json(path: Path, content: BaseModel | dict[str, Any]) -> None:
    """Write `content`, which includes `format`. Sets in a dictionary are sorted, so that output is deterministic."""
    if isinstance(content, BaseModel):
        path.write_text(content.model_dump_json(), "utf-8")
    else:
        path.write_bytes(orjson.dumps(content, default=sorted, option=orjson.OPT_NON_STR_KEYS))


def read_arrays(path: Path) -> dict[str, Any]:
    """Return the arrays of the `.npz` file `path` by name. Pickled objects are rejected."""
    with path.open("rb") as file:  # np.load(path) leaks the file handle if the archive is invalid
        return {**np.load(file)}


def write_arrays(path: Path, arrays: Mapping[str, Any], *, compress: bool = False) -> None:
    (np.savez_compressed if compress else np.savez)(path, **arrays)
