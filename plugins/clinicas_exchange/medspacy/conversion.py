"""Converts target, context and section rules to terms, cues and headings."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from clinicas import ClinicasError, limits, phrase_key, read_text
from clinicas_exchange.medspacy.patterns import UnsupportedRuleError, expand_pattern

type Rule = dict[str, Any]

_EFFECTS = frozendict(
    NEGATED_EXISTENCE="negated",
    DEFINITE_NEGATED_EXISTENCE="negated",
    POSSIBLE_EXISTENCE="uncertain",
    UNCERTAIN="uncertain",
    HISTORICAL="historical",
    HYPOTHETICAL="conditional",
    FAMILY="family",
    OTHER_EXPERIENCER="other",
)
_ACTIONS = frozendict(
    FORWARD=("forward",), BACKWARD=("backward",), BIDIRECTIONAL=("forward", "backward"), TERMINATE=("stop",)
)
_SECTION_NAMES = frozendict(
    allergy="allergies",
    diagnoses="diagnosis",
    imaging="results",
    labs_and_studies="results",
    observation_and_plan="assessment_and_plan",
    patient_education="instructions",
    patient_instructions="instructions",
    reason_for_examination="indication",
)
_SEMANTIC_TYPES = frozendict(
    dict.fromkeys(("MEDICATION", "DRUG"), "T121")
    | dict.fromkeys(("PROCEDURE", "TREATMENT"), "T061")
    | dict.fromkeys(("TEST", "LAB", "MEASUREMENT"), "T059")
    | dict.fromkeys(("ANATOMY", "BODY_PART", "ANATOMICAL_SITE"), "T023")
)
_DISORDER_CATEGORIES = ("PROBLEM", "CONDITION", "DISEASE", "DISORDER", "DIAGNOSIS", "SYMPTOM", "FINDING")
_FINDING_TYPE = "T033"
_WORD_LIST_SYNTAX = re.compile(r"[{}$]|,(?:\s|$)|^[\[#]")
_COMMON_KEYS = frozenset({"literal", "category", "pattern", "direction", "metadata"})
_IGNORABLE_KEYS = frozenset({"max_scope", "max_targets", "parents", "parent_required", "terminated_by"})


class ReportRow(NamedTuple):
    file: str
    rule: str
    literal: str
    status: Literal["imported", "approximated", "skipped"]
    reason: str


@dataclass
class RuleConverter:
    terms: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The concept name and the semantic type of each term."""
    cues: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The phrases under each line of labels."""
    headings: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    report: list[ReportRow] = field(default_factory=list)

    def add_file(self, path: Path) -> None:
        converters = {"target_rules": self._add_target, "context_rules": self._add_cue}
        converters["section_rules"] = self._add_heading
        data = _read_json(path)
        keys = [key for key in converters if isinstance(data, dict) and isinstance(data.get(key), list)]
        if not keys:
            raise ClinicasError(f"{path}: expected a JSON object with a list named {' or '.join(converters)}")
        for key in keys:
            for index, rule in enumerate(data[key]):
                location = str(path), f"{key}[{index}]", str(rule.get("literal", "")) if isinstance(rule, dict) else ""
                try:
                    differences = _validate_rule(rule)
                    converters[key](rule, expand_pattern(rule, differences), differences)
                except UnsupportedRuleError as error:
                    self.report.append(ReportRow(*location, "skipped", str(error)))
                else:
                    reason = "; ".join(dict.fromkeys(differences))
                    self.report.append(ReportRow(*location, "approximated" if reason else "imported", reason))

    def _add_target(self, rule: Rule, phrases: list[str], differences: list[str]) -> None:
        category = rule["category"].upper()
        if not all(phrase[:1].isalnum() for phrase in (rule["literal"].strip(), *phrases)):
            raise UnsupportedRuleError("a term must begin with a letter or a digit")
        if category in ("IGNORE", "EXCLUDE"):
            raise UnsupportedRuleError("to suppress a term, add it to terms.csv with a `block` column")
        if category not in (*_SEMANTIC_TYPES, *_DISORDER_CATEGORIES):
            differences.append(f"the category {rule['category']} becomes a disorder mention")
        self.terms |= dict.fromkeys(phrases, (rule["literal"], _SEMANTIC_TYPES.get(category, _FINDING_TYPE)))

    def _add_cue(self, rule: Rule, phrases: list[str], differences: list[str]) -> None:
        direction = str(rule.get("direction") or "BIDIRECTIONAL").upper()
        effect = _EFFECTS.get(rule["category"].upper())
        if direction == "PSEUDO":
            labels = "[ignore]"
        elif direction not in _ACTIONS:
            raise UnsupportedRuleError(f"unknown direction {direction}")
        elif effect is None:
            raise UnsupportedRuleError(f"no assertion value corresponds to the category {rule['category']}")
        else:
            labels = " ".join(f"[{effect} {action}]" for action in _ACTIONS[direction])
        self.cues[labels] += _select_valid_phrases(phrases, differences)

    def _add_heading(self, rule: Rule, phrases: list[str], differences: list[str]) -> None:
        name = "_".join(re.findall(r"[a-z0-9]+", rule["category"].lower()))
        if not re.match("[a-z].", name):
            raise UnsupportedRuleError("the category is not a valid section name")
        headings = _select_valid_phrases([phrase.rstrip(": ") for phrase in phrases], differences)
        self.headings[f"[{_SECTION_NAMES.get(name, name)}]"] += headings


def _read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path, limits.YAML_BYTES))
    except json.JSONDecodeError as error:
        raise ClinicasError(f"{path}, line {error.lineno}: this is not valid JSON: {error.msg}") from None
    except RecursionError:
        raise ClinicasError(f"{path}: the JSON is nested too deeply") from None


def _validate_rule(rule: Any) -> list[str]:
    """Return the settings of `rule` that are ignored. Raise UnsupportedRuleError if one determines its meaning."""
    if not (isinstance(rule, dict) and all(isinstance(rule.get(key), str) for key in ("literal", "category"))):
        raise UnsupportedRuleError("a rule needs a `literal` and a `category`")
    keys = [key for key, value in rule.items() if value and key not in _COMMON_KEYS]
    if unsupported_keys := [key for key in keys if key not in _IGNORABLE_KEYS]:
        raise UnsupportedRuleError(f"there is no equivalent of {' or '.join(unsupported_keys)}")
    return [f"{key} is ignored" for key in keys]


def _select_valid_phrases(phrases: list[str], differences: list[str]) -> list[str]:
    valid_phrases = [phrase for phrase in phrases if any(phrase_key(phrase)) and not _WORD_LIST_SYNTAX.search(phrase)]
    if not valid_phrases:
        raise UnsupportedRuleError("the phrase is empty, or has a character that is reserved in word lists")
    if len(valid_phrases) < len(phrases):
        differences.append("phrases with a character that is reserved in word lists are omitted")
    return valid_phrases
