"""The rule coder: maps mentions to codes with a term index and tables of clinical rules."""
