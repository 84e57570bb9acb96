"""The schema of policy files."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field, PositiveInt

from clinicas import Many, Phrases, Settings, Source, YamlFile, normalize_header, phrase_key, resource
from clinicas.components import resolve_source
from clinicas_coding.code_book import CodeBook
from clinicas_coding.policy.cue_file import Qualifier


def _validate_phrase(phrase: str) -> str:
    if not phrase_key(phrase):
        raise ValueError("a phrase cannot be empty")
    return phrase


Phrase = Annotated[str, AfterValidator(_validate_phrase)]
SectionName = Annotated[str, AfterValidator(normalize_header)]


def build_phrase_matcher(phrases: Many[str]) -> Phrases[str]:
    return Phrases((phrase_key(phrase), phrase) for phrase in phrases)


class Rule(Settings):
    code: Many[str] = Field(min_length=1)
    keywords: Many[Phrase] = Field(min_length=1)
    except_: Many[Phrase] = Field(default=(), alias="except")
    section: Many[SectionName] = ()
    at_most_words: PositiveInt | None = None
    not_after: Many[Phrase] = ()
    only_with: Many[Phrase] = ()
    unless_denied_in: Many[SectionName] = ()
    even_if: Many[Qualifier] = ()
    symptom: bool = False
    stop: bool = False

    @cached_property
    def blocking_phrases(self) -> Phrases[str]:
        return build_phrase_matcher(self.not_after)

    @cached_property
    def allowed_effects(self) -> set[Qualifier]:
        """A symptom is present even if its cause is uncertain, or it follows "history of"."""
        return {*self.even_if, "uncertain", "historical"} if self.symptom else set(self.even_if)


class Policy(Settings):
    name: str
    rules: tuple[Rule, ...]
    unless: Many[Phrase] = ()
    yields: bool = False


class _PolicyFile(Settings):
    policies: tuple[Policy, ...]


class ResolvedPolicy(NamedTuple):
    policy: Policy
    rules: list[tuple[Rule, str]]
    """Each rule with its billable code."""


def read_policies(source: Source, code_book: CodeBook) -> Iterator[ResolvedPolicy]:
    """Yield the policies in `source`. A rule without a billable code is skipped if built in, else an error."""
    file = _load_yaml_file(resolve_source(source, Path(__file__).with_name("builtin.yaml")))
    for policy_index, policy in enumerate(file.validate(_PolicyFile).policies):
        rules = []
        for rule_index, rule in enumerate(policy.rules):
            if billable := [code for code in rule.code if code in code_book and code_book[code].billable]:
                rules.append((rule, billable[0]))
            elif source != "builtin":
                descendants = [descendant for code in rule.code for descendant in code_book.find_by_prefix(code)]
                suggestions = [code for code in descendants if code_book[code].billable]
                fix = (
                    f"Did you mean {' or '.join(suggestions[:3])}?" if suggestions else "Add one to the rule's `code`."
                )
                message = f"{' or '.join(rule.code)} is not a billable {code_book.system} code. {fix}"
                raise file.create_error(("policies", policy_index, "rules", rule_index, "code"), message)
        yield ResolvedPolicy(policy, rules)


@resource
def _load_yaml_file(path: Path) -> YamlFile:
    return YamlFile.read(path)
