"""The `clinicas` command."""

lazy from clinicas.cli.options import (
    FromFormat,
    Overrides,
    PipelineName,
    Plugins,
    drop_unset_options,
    validate_format_options,
)
lazy from clinicas.cli.terminal import print_message, print_table

__all__ = [
    "FromFormat",
    "Overrides",
    "PipelineName",
    "Plugins",
    "drop_unset_options",
    "print_message",
    "print_table",
    "validate_format_options",
]
