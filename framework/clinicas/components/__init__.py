"""Base classes and the registry for annotators, readers and writers."""

lazy from clinicas.components.model_store import (
    read_arrays,
    read_model_json,
    translate_load_errors,
    write_arrays,
    write_model_json,
)
lazy from clinicas.components.parameters import resolve_source
lazy from clinicas.components.residual_model import ResidualInstance, fit_residual_weights, is_significant_gain

__all__ = [
    "ResidualInstance",
    "fit_residual_weights",
    "is_significant_gain",
    "read_arrays",
    "read_model_json",
    "resolve_source",
    "translate_load_errors",
    "write_arrays",
    "write_model_json",
]
