"""Conversion between cTAKES types and Clinicas types."""
