"""Cohort queries across the notes of each patient."""

from collections.abc import Callable

from clinicas import hookimpl
from clinicas_cohorts.command import cohort
lazy from clinicas_cohorts.selection import Cohort, select_cohort

__all__ = ["Cohort", "select_cohort"]


@hookimpl
def clinicas_commands() -> list[Callable[..., object]]:
    return [cohort]
