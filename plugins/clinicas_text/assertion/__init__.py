"""Assertion classification: negation, uncertainty, temporality and subject."""

from clinicas_text.assertion.annotator import AssertionFinder

__all__ = ["AssertionFinder"]
