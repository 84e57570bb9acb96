"""Builds the four lexicons in `data`."""
