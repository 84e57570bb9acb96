"""Lexicon entries, their SQLite storage, and loading from files."""
