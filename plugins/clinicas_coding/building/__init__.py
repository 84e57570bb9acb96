"""Builds code books from the official ICD-10-CM files."""
