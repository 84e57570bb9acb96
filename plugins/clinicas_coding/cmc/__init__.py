"""The 2007 Computational Medicine Center challenge: its XML format, baseline coders and results table."""
