"""Trainable coders that use k-best MIRA."""
