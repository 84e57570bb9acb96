"""Builds the built-in model."""
