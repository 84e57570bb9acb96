"""Imports the JSON rule files of medspaCy."""
