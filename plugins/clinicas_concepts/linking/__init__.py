"""Concept linking for mentions that dictionary lookup does not match."""
