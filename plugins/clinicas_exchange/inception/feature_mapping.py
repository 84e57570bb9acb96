"""Map the features of a layer, and their values, to the features of a mention."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from clinicas import ClinicasError, Document, suggest
from clinicas.document import FEATURE_SYNONYMS, NO_CONCEPT, VALUE_SYNONYMS, find_mention_feature
from clinicas_exchange.cas.loaded_cas import Structure, get_string
from clinicas_exchange.inception.layers import DISORDER, POLARITY
from clinicas_types import ASSERTION_VALUES, Concept, Mention, Offsets

_TRUE_VALUES = ("true", "yes", "1")
_DEFAULT_VALUES = ("", "false", "no", "0", "pos", "positive", "affirmed", "present", "certain", "current", "patient")
_RECOGNIZED = {*_TRUE_VALUES, *_DEFAULT_VALUES, *(word for words in VALUE_SYNONYMS.values() for word in words)}
# A polarity of 1 means affirmed. A boolean is ambiguous as a polarity or as an assertion.
_AMBIGUOUS = dict.fromkeys(("true", "false", "yes", "no", "1"), "?")
_OVERRIDES_BY_FEATURE = {"polarity": _AMBIGUOUS | {"1": "pos"}, "assertion": _AMBIGUOUS}


@dataclass(frozen=True)
class FeatureRule:
    """A parsed `--feature INTERNAL=EXTERNAL:VALUE,VALUE` option."""

    internal: str
    external: str
    values: tuple[str, ...] = ()
    """The external values that set the internal feature."""

    @classmethod
    def parse(cls, option: str) -> FeatureRule:
        internal, is_pair, rest = option.partition("=")
        if not is_pair:
            return cls(find_mention_feature(option) or "label", option)
        external, _, values = rest.partition(":")
        if internal not in FEATURE_SYNONYMS:
            raise ValueError(f"a mention has no '{internal}'. {suggest(internal, FEATURE_SYNONYMS)}")
        return cls(internal, external, tuple(map(_normalize_value, values.split(","))) if values else ())

    def parse_value(self, word: str) -> Any:
        """Return the assertion value for the normalized `word`, or None if it is unrecognized."""
        if self.values and self.internal == "subject":
            return _get_subject(word, "other") if word in self.values else "patient"
        if self.values:
            return word in self.values
        word = _OVERRIDES_BY_FEATURE.get(self.external.lower(), {}).get(word, word)
        if word not in _RECOGNIZED or (self.internal == "subject" and word in _TRUE_VALUES):
            return None
        if self.internal == "subject":
            return _get_subject(word, "patient")
        return word in _TRUE_VALUES or word in VALUE_SYNONYMS[self.internal]


_NEGATION_RULES = (FeatureRule("negated", "negated"), FeatureRule("negated", POLARITY))


def _get_subject(word: str, default: str) -> str:
    return next((subject for subject in ("family", "other") if word in VALUE_SYNONYMS[subject]), default)


def _normalize_value(word: str) -> str:
    return "_".join(word.lower().split())


class MentionFactory:
    """Creates the mentions of one layer, from the configured rules and, by default, from feature name synonyms."""

    def __init__(self, layer: str, features: Collection[str], rules: Sequence[FeatureRule], must_exist: bool) -> None:
        self._missing = [rule.external for rule in rules if rule.external not in features]
        for name in self._missing if must_exist else ():
            raise ClinicasError(f"the layer {layer} has no feature '{name}'. {suggest(name, features)}")
        by_lower = {feature.lower(): feature for feature in features}
        self._layer, self._configured = layer, rules
        self._rules: dict[str, FeatureRule] = {}
        for internal, names in FEATURE_SYNONYMS.items():
            if synonym := next((name for name in names if name in by_lower), None):
                self._rules[internal] = FeatureRule(internal, by_lower[synonym])
        self._rules |= {rule.internal: rule for rule in rules}
        self._configured_values = {(rule.external, word) for rule in rules for word in rule.values}
        self.link_feature = self._rules["pieces"].external if "pieces" in self._rules else "pieces"
        """The name of the link feature that refers to additional fragments."""

    def create_mention(self, doc: Document, structure: Structure, spans: Sequence[Offsets]) -> Mention:
        rules = self._rules
        values = {name: self._read_assertion(doc, structure, rules[name]) for name in ASSERTION_VALUES if name in rules}
        if self._layer == DISORDER.name and "negated" in rules and rules["negated"] in _NEGATION_RULES:
            values["negated"] = any(self._read_assertion(doc, structure, rule) for rule in _NEGATION_RULES)
        labeled = {name: value for name, value in values.items() if value is not None}
        unlabeled = [name for name in ASSERTION_VALUES if name not in labeled] + ["concept"] * ("concept" not in rules)
        for feature in self._missing:
            doc.remark(f"mentions from {self._layer} in files where it has no feature '{feature}' (check --feature)")
        if "negated" not in rules:
            hint = "set --feature negated=NAME"
            doc.remark(f"mentions from {self._layer} with no value for negation, which appear affirmed ({hint})")
        cui, name, label = (self._read_string(structure, key) for key in ("concept", "name", "label"))
        mention = Mention.from_spans(spans, **labeled, label=label, unlabelled=tuple(unlabeled))
        cui = None if cui == NO_CONCEPT else cui
        if cui or name:
            mention.concept = Concept(mention.begin, mention.end, cui=cui, name=name)
        return mention

    def has_identity(self, structure: Structure) -> bool:
        """Return whether `structure` has a concept, a name or a label."""
        return any(self._read_string(structure, key) for key in ("concept", "name", "label"))

    def _read_string(self, structure: Structure, internal: str) -> str | None:
        return get_stripped_string(structure, self._rules[internal].external) if internal in self._rules else None

    def _read_assertion(self, doc: Document, structure: Structure, rule: FeatureRule) -> Any:
        word = _normalize_value(get_string(structure, rule.external) or "")
        value = rule.parse_value(word)
        if value is None:
            hint = f"list the true values, as in --feature {rule.internal}={rule.external}:VALUE,VALUE"
            if rule in self._configured:
                raise ClinicasError(f"the feature '{rule.external}' has an unrecognized value: {hint}")
            doc.remark(f"unrecognized values of '{rule.external}', left unlabeled: {hint}")
        elif rule.values and word not in _DEFAULT_VALUES and (rule.external, word) not in self._configured_values:
            doc.remark(f"values of '{rule.external}' that no --feature lists, which do not set `{rule.internal}`")
        return value


def get_stripped_string(structure: Structure, feature: str) -> str | None:
    """Return the value of `feature` without surrounding whitespace, or None if it is blank."""
    return (get_string(structure, feature) or "").strip() or None
