"""The parser of cue files. See docs/assertion.md."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple, get_args

import orjson

from clinicas import ClinicasError, Memo, Phrases, cached, normal_form, normalize_header, phrase_key, resource
from clinicas.text import (
    MAX_SCOPE_LENGTHS,
    SKIPPED_WORD,
    TARGET_MASK,
    UNKNOWN_WORD,
    CueRule,
    PhraseTrie,
    Trigger,
    pack_trie,
)
from clinicas_text import phrase_file
from clinicas_text.assertion.list_items import LIST_HEADER_SUFFIXES
from clinicas_text.assertion.pronouns import RELATIVE_WORDS
from clinicas_text.assertion.signs import SIGNS
from clinicas_text.phrase_file import PhraseGroup, read_groups
from clinicas_types import Effect

_EFFECTS: tuple[Effect, ...] = get_args(Effect)
_DIRECTIONS = ("forward", "backward", "answer", "undo")
_BOUNDARIES = ("stop", "weak", "item", "modifier", "predicate", "participle", "shield", "detail")
_CONNECTORS = ("separator", "alternative", "open", "close")
_OTHER_ACTIONS = ("filler", "skip", "aside", "ignore", "prefix", "sections", "afterthought", "anaphor")
_ACTIONS = (*_DIRECTIONS, *_BOUNDARIES, *_CONNECTORS, *_OTHER_ACTIONS)
_WILDCARDS = frozendict({"<mention>": (TARGET_MASK,)})
# "Returns with fever" reports a fever, and has the same normal forms as the instruction "return with fever".
_THIRD_PERSON_VERBS = frozenset(["returns", "Returns", "RETURNS", "calls", "Calls", "CALLS"])


class WordClass:
    """Bit flags for the words at which a rule other than cue matching may apply."""

    SKIPPED, ASIDE, SIGN, RELATIVE, THIRD_PERSON_VERB, LIST_HEADER_END, LIMIT = (1 << bit for bit in range(7))


class _Label(NamedTuple):
    action: str
    effects: tuple[Effect, ...]
    scope_type: str | None


type _Entries[Value] = list[tuple[tuple[str, ...], Value]]


@dataclass
class _CueTables:
    """The parsed cue files in serializable form. See CueLexicon for the fields."""

    rule_indexes: dict[tuple[tuple[_Label, ...], tuple[_Label, ...]], int] = field(default_factory=dict)
    """Numbers the distinct arguments of `_build_rule`."""
    rules: _Entries[int] = field(default_factory=list)
    skipped_words: set[str] = field(default_factory=set)
    asides: _Entries[bool] = field(default_factory=list)
    anaphors: _Entries[tuple[Effect, ...]] = field(default_factory=list)
    prefixes: set[str] = field(default_factory=set)
    afterthoughts: _Entries[tuple[Effect, ...]] = field(default_factory=list)
    section_effects: dict[str, list[Effect]] = field(default_factory=dict)
    section_exceptions: dict[str, _Entries[bool]] = field(default_factory=lambda: defaultdict(list))


class CueLexicon:
    def __init__(self, data: bytes) -> None:
        """`data` is the result of `_pack_cue_files`."""
        header, _, trie = data.partition(b"\n")
        tables = orjson.loads(header)
        rule_arguments = tables["rule_arguments"]
        rules = Memo[int, CueRule](lambda index: _build_rule(*map(_decode_labels, rule_arguments[index])))
        self.trie = PhraseTrie(trie)
        self.rules_by_node = Memo[int, CueRule](lambda node: rules[self.trie.values[node]])
        self.encode_word = Memo(self._encode_word, 100_000).__getitem__
        self._skipped_words = frozenset[str](tables["skipped_words"])
        self.asides = Phrases[bool](tables["asides"])
        """Phrases that matching skips (False), or after which it skips a parenthetical (True)."""
        self.anaphors = Phrases[Sequence[Effect]](tables["anaphors"])
        """Sentence-initial phrases that continue the scopes of these effects from the previous sentence."""
        self.prefixes = frozenset[str](tables["prefixes"])
        """Words that remain cues at the start of any mention."""
        self.afterthoughts = Phrases[Sequence[Effect]](tables["afterthoughts"])
        """Sentence-initial phrases whose effects apply to the last mention of the previous sentence."""
        self.section_effects: dict[str, list[Effect]] = tables["section_effects"]
        """The effects on every mention in a section, by the `normalize_header` of its name."""
        exceptions = {name: Phrases[bool](entries) for name, entries in tables["section_exceptions"].items()}
        self.section_exceptions = defaultdict[str, Phrases[bool]](Phrases, exceptions)
        """Phrases that disable `section_effects` for the rest of their sentence."""

    def _encode_word(self, word: str) -> int:
        """Return the id of `word` in `trie`, times `WordClass.LIMIT`, plus its classes."""
        norm = normal_form(word)
        return (
            WordClass.LIMIT * (self.trie.word_ids.get(norm, UNKNOWN_WORD) if norm else SKIPPED_WORD)
            + WordClass.SKIPPED * (norm in self._skipped_words)
            + WordClass.ASIDE * (norm in self.asides.first_words)
            + WordClass.SIGN * (word in SIGNS)
            + WordClass.RELATIVE * (norm in RELATIVE_WORDS)
            + WordClass.THIRD_PERSON_VERB * (word in _THIRD_PERSON_VERBS)
            + WordClass.LIST_HEADER_END * word.endswith(LIST_HEADER_SUFFIXES)
        )


def _decode_labels(rows: list[Any]) -> tuple[_Label, ...]:
    return tuple(_Label(action, tuple(effects), scope_type) for action, effects, scope_type in rows)


def _parse_label(words: list[str], group: PhraseGroup) -> _Label:
    group.validate_labels(words, (*_ACTIONS, *_EFFECTS, *MAX_SCOPE_LENGTHS, "except"))
    actions = [word for word in words if word in _ACTIONS]
    effects = tuple(effect for effect in _EFFECTS if effect in words)
    if len(actions) != 1:
        raise ClinicasError(f"{group.location}: a label needs exactly one of {', '.join(_ACTIONS)}")
    if actions[0] in _DIRECTIONS and not effects:
        raise ClinicasError(f"{group.location}: '{actions[0]}' needs an effect: {', '.join(_EFFECTS)}")
    return _Label(actions[0], effects, next((word for word in words if word in MAX_SCOPE_LENGTHS), None))


@cache
def _build_rule(labels: tuple[_Label, ...], first_word_labels: tuple[_Label, ...] = ()) -> CueRule:
    triggers: dict[str, dict[Trigger, None]] = defaultdict(dict)
    rule = CueRule()
    if first_word_labels and all(label.action in _BOUNDARIES for label in labels):
        # "she has" inherits the boundaries of "she".
        first_word_rule = _build_rule(first_word_labels)
        rule.boundaries, rule.is_filler = dict(first_word_rule.boundaries), first_word_rule.is_filler
    for action, effects, scope_type in labels:
        if action in _DIRECTIONS:
            triggers[action] |= dict.fromkeys(Trigger(effect, scope_type or "clause") for effect in effects)
            if action == "forward" and scope_type not in ("next", "phrase", "premise"):
                rule.boundaries |= dict.fromkeys(effects, "stop")  # terminates the scope of a preceding cue
        elif action in _BOUNDARIES:
            rule.boundaries |= dict.fromkeys((*effects, scope_type) if scope_type else effects or _EFFECTS, action)
        elif action in _CONNECTORS:
            rule.connector = action
        elif action == "filler":
            rule.is_filler = True
    rule.forward, rule.backward, rule.answer, rule.undo = (tuple(triggers[action]) for action in _DIRECTIONS)
    return rule


def _add_cue_file(tables: _CueTables, path: Path) -> None:
    get_word_key = Memo[str, tuple[str, ...]](lambda word: _WILDCARDS.get(word) or phrase_key(word)).__getitem__
    labels_by_key: dict[tuple[str, ...], tuple[_Label, ...]] = defaultdict(tuple)
    section_effects: dict[str, list[Effect]] = defaultdict(list)
    for group in read_groups(path):
        keys = [sum(map(get_word_key, phrase.split()), ()) for phrase in group.phrases]
        for words in group.labels:
            if words[0] == "except":
                tables.section_exceptions[normalize_header("".join(words[1:]))] += [(key, True) for key in keys]
            elif (label := _parse_label(words, group)).action == "sections":
                for name in group.phrases:
                    section_effects[normalize_header(name)] += label.effects
            elif label.action in ("afterthought", "anaphor"):
                entries = tables.anaphors if label.action == "anaphor" else tables.afterthoughts
                entries.extend((key, label.effects) for key in keys)
            elif label.action == "prefix":
                tables.prefixes.update(key[0] for key in keys if len(key) == 1)
            elif label.action in ("skip", "aside"):
                for key in keys:
                    if label.action == "skip" and len(key) == 1:
                        tables.skipped_words.add(key[0])
                    else:
                        tables.asides.append((key, label.action == "aside"))
            else:
                for key in keys:
                    labels_by_key[key] += (label,)
    tables.section_effects.update(section_effects)
    for key, labels in labels_by_key.items():
        if len(key) == 1:
            tables.skipped_words.discard(key[0])
        rule_index = tables.rule_indexes.setdefault((labels, labels_by_key.get(key[:1], ())), len(tables.rule_indexes))
        tables.rules.append((tuple(filterfalse(tables.skipped_words.__contains__, key)), rule_index))


def _pack_cue_files(paths: tuple[Path, ...]) -> bytes:
    tables = _CueTables()
    for path in paths:
        _add_cue_file(tables, path)
    header = vars(tables) | {"rules": None, "rule_indexes": None, "rule_arguments": list(tables.rule_indexes)}
    return b"\n".join([orjson.dumps(header, default=list), pack_trie(tables.rules)])


@resource
def load_cues(paths: tuple[Path, ...]) -> CueLexicon:
    """Return the cues in `paths`. The labels of a phrase accumulate within a file; a later file replaces them."""
    sources = [*paths, Path(__file__), Path(phrase_file.__file__)]
    return CueLexicon(cached("cues", sources, lambda: _pack_cue_files(paths)))
