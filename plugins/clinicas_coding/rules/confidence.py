"""The probability that an expert coder reports a statement of the encounter with exactly the code that it was given."""

from clinicas_coding.rules.statement import CONCLUSION_SECTIONS, Role, Statement

_PROBLEM_FACTOR, _PROSE_FACTOR, _OTHER_SECTION_FACTOR = 0.92, 0.55, 0.45
_SYMPTOM_FACTOR = 0.75
_HISTORY_FACTOR = 0.7
_MISSING_LOCATION_FACTOR = 0.6
_MISSING_LOCATIONS = ("unspecified side", "unspecified site")


def estimate_confidence(statement: Statement, assumed_details: tuple[str, ...], is_symptom: bool) -> float:
    """Return the factor by which the role of `statement` scales the score of its code match."""
    if statement.section not in CONCLUSION_SECTIONS:
        factor = _OTHER_SECTION_FACTOR
    else:
        factor = _PROBLEM_FACTOR if statement.role is Role.PROBLEM else _PROSE_FACTOR
    if is_symptom:
        factor *= _SYMPTOM_FACTOR
    if statement.assertion.historical:
        factor *= _HISTORY_FACTOR
    return factor * _MISSING_LOCATION_FACTOR if any(map(assumed_details.__contains__, _MISSING_LOCATIONS)) else factor
