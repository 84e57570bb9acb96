"""Selects the statements that belong to the encounter (guideline sections III and IV)."""

from clinicas_coding.drop_reasons import DropReason
from clinicas_coding.rules.code_matcher import CodeMatcher
from clinicas_coding.rules.statement import (
    CONCLUSION_SECTIONS,
    PLAN_SECTIONS,
    VISIT_REASON_SECTIONS,
    Note,
    Role,
    Statement,
)
from clinicas_types import Section

_PREVENTIVE_CODES = ("Z11", "Z12", "Z13", "Z23")
_HISTORY_SECTIONS = {"history_of_present_illness", ""}
_SECTION_NAMES = frozendict(physical_exam="examination", impression="impression of a study") | {
    "": "history",
    "other": "history",
}


def find_conclusion_sections(note: Note) -> set[str]:
    """Return the names of the sections that hold the clinician's assessment. It is empty if the note has none."""
    sections = [section for section in note.doc.select(Section) if section.name in CONCLUSION_SECTIONS]
    names = {section.name for section in sections if any(map(str.isalpha, section.text[section.body :]))}
    # An impression before the assessment is that of a study, quoted among the results.
    return (
        names - {"impression"}
        if len(names) > 1 and sections[-1].name != "impression" and "diagnosis" not in names
        else names
    )


class EncounterScope:
    """Decides for one note with an assessment which statements are reportable."""

    def __init__(
        self,
        note: Note,
        conclusions: set[str],
        is_inpatient: bool,
        matcher: CodeMatcher,
    ) -> None:
        self._note, self._conclusions, self._is_inpatient = note, conclusions, is_inpatient
        self._matcher = matcher
        self._statements = [statement for statement in note.statements if statement.matches]

    def find_reportable(self) -> list[Statement]:
        assessed = self._find_assessed()
        treated = [statement for statement in self._statements if statement.affects_care or self._is_treated(statement)]
        return [*assessed, *treated, *self._find_visit_reasons(assessed)]

    def get_drop_reason(self, statement: Statement) -> str:
        """Return why `statement`, which is not reportable, has no code."""
        if statement.section in self._conclusions:
            return f"{DropReason.ONLY_IN} the discussion of another problem"
        name = _SECTION_NAMES.get(statement.section, statement.section.replace("_", " "))
        return f"{DropReason.ONLY_IN} the {name}, and not assessed or treated"

    def _is_symptom(self, statement: Statement) -> bool:
        return self._matcher.is_symptom(statement.matches[0])

    def _find_assessed(self) -> list[Statement]:
        statements = [statement for statement in self._statements if statement.section in self._conclusions]
        if not any(statement.role is Role.PROBLEM and not statement.assertion.negated for statement in statements):
            return [statement for statement in statements if statement.role is not Role.REPORTED] or statements
        assessed, needs_diagnosis = [], False
        for statement in statements:
            is_diagnosis = statement.assertion.affirmed and not self._is_symptom(statement)
            if statement.role is Role.PROBLEM:
                assessed.append(statement)
                if not statement.assertion.negated:
                    needs_diagnosis = not is_diagnosis
            elif statement.section == "diagnosis" and self._matcher.has_attribute(statement.matches[0], "chronic"):
                assessed.append(statement)
            elif statement.role is Role.NARRATIVE and not statement.assertion.historical:
                # Prose under a symptom may name its diagnosis; prose under a diagnosis gives the reasoning.
                is_additional = "also" in self._note.get_words(statement.sentence.start, statement.extent.start)
                if is_additional or (needs_diagnosis and is_diagnosis):
                    assessed.append(statement)
        return assessed

    def _is_treated(self, statement: Statement) -> bool:
        if self._is_symptom(statement) or self._matcher.has_attribute(statement.matches[0], "passing"):
            return False
        if self._is_inpatient and statement.section == "hospital_course":
            return statement.role is not Role.REPORTED
        if statement.section in PLAN_SECTIONS:
            if self._matcher.has_attribute(statement.matches[0], "status"):
                return False
            return statement.role is Role.TREATED or (statement.role is Role.PROBLEM and statement.is_initial)
        return statement.section in self._conclusions and statement.role is Role.TREATED

    def _find_visit_reasons(self, assessed: list[Statement]) -> list[Statement]:
        """Return the complaints, unless the assessment names a current problem that takes their place."""
        current = [statement for statement in assessed if statement.assertion.affirmed]
        if current and all(statement.has_code(*_PREVENTIVE_CODES) for statement in current):
            return [item for item in self._statements if item.section in VISIT_REASON_SECTIONS and item.has_code("Z00")]
        if any(not self._matcher.has_attribute(statement.matches[0], "chronic") for statement in current):
            return []
        complaints = [statement for statement in self._statements if statement.section in VISIT_REASON_SECTIONS]
        if current:
            return [complaint for complaint in complaints if self._is_symptom(complaint)]
        statements = self._note.statements
        if complaints or any(item.section in self._conclusions and item.assertion.affirmed for item in statements):
            return complaints
        return self._find_presenting_problems(only_symptoms=bool(assessed))

    def _find_presenting_problems(self, only_symptoms: bool) -> list[Statement]:
        """Return the current problems in the first sentence of the history that has any."""
        for sentence in self._note.sentences:
            problems = [
                item
                for item in sentence
                if item.matches
                and item.section in _HISTORY_SECTIONS
                and item.assertion.affirmed
                and not item.assertion.historical
                and (self._is_symptom(item) or not only_symptoms)
            ]
            if problems:
                return problems
        return []
