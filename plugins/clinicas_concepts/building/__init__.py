"""Builds the built-in lexicon: `python -m clinicas_concepts.building`."""
