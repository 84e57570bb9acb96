"""Readers for term tables, cTAKES BSV, OBO and UMLS files."""
