"""Coding policies, and the cascade that prioritizes coders."""
