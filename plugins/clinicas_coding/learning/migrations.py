"""Adapts models of format 1, whose statistics are keyed by the codes that the index of release 0.1.0 gave."""

from collections.abc import Collection

_FORMER_CODES = frozendict({
    "B35.9": "B35.4", "C71.6": "C71.9", "D18.00": "D18.01", "G70.9": "G70.00", "H53.47": "H53.469",
    "H60.339": "H60.90", "I27.21": "I27.20", "I42.00": "I42.0", "I87.8": "I87.2", "J02.8": "J02.9",
    "J20.8": "J20.9", "J43.2": "J43.9", "L05.92": "L05.91", "L21.0": "L21.9", "M26.69": "M26.609",
    "M70.30": "M70.20", "N32.9": "N32.89", "Q60.2": "Q60.0", "R59.1": "R59.9",
})  # fmt: skip
"""For each index term that moved within its category, its current code and its code in 0.1.0."""


def get_former_codes(corpus_codes: Collection[str]) -> dict[str, str]:
    """Return the former code by current code, where `corpus_codes` has only the former."""
    return {new: old for new, old in _FORMER_CODES.items() if old in corpus_codes and new not in corpus_codes}
