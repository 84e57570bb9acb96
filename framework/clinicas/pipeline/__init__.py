"""Descriptors, and the pipelines built from them."""

lazy from clinicas.pipeline.conditions import Alternatives, ExpectedValues, parse_feature_condition

__all__ = ["Alternatives", "ExpectedValues", "parse_feature_condition"]
