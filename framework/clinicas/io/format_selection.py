"""Creates readers and writers from options, and reports plugin formats that another format shadows."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from clinicas.components.formats import FolderWriter, Format, UrlWriter, Writer
from clinicas.components.registry import ComponentRegistry
from clinicas.io.temporary_copies import strip_gzip_suffix
from clinicas.util.errors import ClinicasError
from clinicas.util.urls import is_url
from clinicas.util.yaml_file import format_validation_error, get_primary_error
from clinicas_types import Annotation


def format_flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def create_format[F: Format](cls: type[F], options: Mapping[str, Any], types: Sequence[type[Annotation]]) -> F:
    """Return an instance of the reader or writer `cls`, ignoring `options` that are not its parameters."""
    try:
        return cls(types=tuple(types), **{key: options[key] for key in cls.get_parameters() if key in options})
    except ValidationError as error:
        details = get_primary_error(error)
        details["loc"] = tuple(format_flag(str(key)) for key in details["loc"][:1])
        raise ClinicasError(format_validation_error(details, cls, "option")) from None


def select_writer_class(
    writers: ComponentRegistry[type[Writer]], output: str | Path | None, name: str | None
) -> type[Writer]:
    """Return the writer `name` or, by default, the one for the URL or file extension of `output`."""
    if name:
        cls = writers.get(name)
        if is_url(output) != issubclass(cls, UrlWriter):
            raise ClinicasError(
                f"{name} output {'cannot be written to a' if is_url(output) else 'needs a database'} URL"
            )
        return cls
    if is_url(output):
        return next(cls for cls in writers if issubclass(cls, UrlWriter))
    path = Path(output or "")
    selected = writers.find_by_extension(strip_gzip_suffix(path))
    if selected is None or issubclass(selected, FolderWriter):
        extensions = [other.endings[0] for other in writers if other.endings and not issubclass(other, FolderWriter)]
        directory_formats = [writer.name for writer in writers if issubclass(writer, FolderWriter)]
        raise ClinicasError(
            f"cannot infer the output format from {output}. Use a file extension ({', '.join(extensions)}) or a "
            f"database URL, or write a directory with --to {'|'.join(directory_formats)}."
        )
    for competitor in find_competing_formats(writers, selected):
        if path.name.lower().endswith(competitor.endings):
            warn_of_shadowed_format(writers, selected, competitor, path, "--to")
    return selected


def find_competing_formats[F](formats: ComponentRegistry[F], selected: F) -> list[F]:
    """Return the `formats` of plugins other than the one that provides `selected`."""
    packages = {entry.item: entry.package for entries in formats.entries.values() for entry in entries}
    return [cls for cls, package in packages.items() if package not in ("clinicas", packages[selected])]


def warn_of_shadowed_format[F](formats: ComponentRegistry[F], selected: F, shadowed: F, path: Path, flag: str) -> None:
    category, selected_name, name = formats.category, formats.get_name(selected), formats.get_name(shadowed)
    logging.getLogger("clinicas").warning(
        f"warning: using the {category} '{selected_name}' for {path}, but the plugin {category} '{name}' also "
        f"matches it. Choose with `{flag} {name}` or `{flag} {selected_name}`."
    )
