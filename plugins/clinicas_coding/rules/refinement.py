"""Descends the tabular hierarchy from a default code to the code that the stated attributes select."""

import re
from typing import NamedTuple

from clinicas import Memo
from clinicas_coding.code_book import CodeBook
from clinicas_coding.rules.category_index import CategoryIndex
from clinicas_coding.rules.vocabulary import (
    BILATERAL,
    LEFT,
    NEGATED_PREFIX,
    OTHER,
    RIGHT,
    SIDES,
    ParsedTitle,
    Vocabulary,
    Words,
)

_UNSPECIFIED_DETAIL = re.compile(
    r"(?<=\s)(?<!and )unspecified (?!or\b|as\b|whether\b|with|and\b|affecting)\w+(?: changes)?"
    r"|\bwithout (?:(?:mention|diagnosis|signs|specification) of )?.+?(?= of |[,)]|$)"
    r"|not intractable"
)
_DEFAULT_DETAILS = {"type2": "type 2", "episode": "single episode", "initial": "initial encounter"} | {
    word: word for word in ("uncomplicated", "primary", "displaced", "closed", "female", "nonrheumatic", "acute")
}
_NO_WORDS, _OTHER, _BOTH_SIDES = frozenset[str](), frozenset({OTHER}), frozenset({LEFT, RIGHT})
_NON_TERM_WORDS = SIDES | _OTHER
"""These alone do not state an inclusion term."""


class RefinedCode(NamedTuple):
    code: str
    words: Words
    """The words of its title, seventh character and matching inclusion terms."""


class CodeRefiner:
    def __init__(self, code_book: CodeBook, vocabulary: Vocabulary) -> None:
        self._code_book, self._vocabulary = code_book, vocabulary
        self._index = index = CategoryIndex(code_book, vocabulary)
        self.get_title = Memo[str, ParsedTitle](lambda code: index.get_variants(code)[0], 6000).__getitem__
        self._unsided_default_words = vocabulary.default_words - {"unilateral"}
        self._refined_codes = Memo(self._refine_code, 10_000)
        self._seventh_characters = Memo(self._parse_seventh_characters, 6000)
        self._default_details = Memo(self._find_default_details, 6000)

    def get_categories(self, word: str) -> list[str]:
        """Return the categories that have `word` among their relevant words."""
        categories = self._index.categories_by_word
        return categories[word] if word in categories else []  # noqa: SIM401

    def get_relevant_words(self, code: str) -> Words:
        """Return the words that can affect the choice of a code in the category of `code`."""
        return self._index.get_category(code).words

    def refine_code(self, code: str, context: Words) -> list[RefinedCode]:
        """Return the billable code in the category of `code` that `context` selects, if there is one.

        A bilateral `context` gives one code per side if the code book has no bilateral code.
        """
        return self._refined_codes[code, context & self._index.get_category(code).words]

    def find_assumed_details(self, code: str, context: Words) -> tuple[str, ...]:
        """Return the details in the title of `code` that `context` does not state."""
        details = self._default_details[code, not SIDES.isdisjoint(context)]
        return tuple([detail for detail, words in details if context.isdisjoint(words)]) if details else ()

    def complete_leaf(self, leaf: str, context: Words, default_code: str = "") -> RefinedCode:
        """Add the seventh character that best matches `context`, else that of `default_code`, else the default."""
        vocabulary, title = self._vocabulary, self.get_title(leaf)
        if not (definitions := self._seventh_characters[leaf]):
            return RefinedCode(leaf, title.words)
        stated = context - vocabulary.sites - title.required_words - {"fracture", "fetus"}

        def score_code(code: str) -> tuple[int, int, int, bool]:
            required, words = definitions[code]
            missing = required - context - title.words if words & stated else frozenset()
            return len(words & stated), -len(missing - vocabulary.default_words), -len(missing), code == default_code

        code = max(definitions, key=score_code)
        return RefinedCode(code, title.words | definitions[code].words)

    def _parse_seventh_characters(self, leaf: str) -> dict[str, ParsedTitle]:
        definitions = self._code_book.expand_seventh_characters(leaf)
        return {code: self._vocabulary.parse_title(text) for code, text in definitions.items()}

    def _refine_code(self, query: tuple[str, Words]) -> list[RefinedCode]:
        code, context = query
        if context >= _BOTH_SIDES:
            context -= _BOTH_SIDES
        leaf, term_words = self._find_best_leaf(self._code_book.get_stem(code), context)
        if not self._code_book.is_leaf(leaf):
            return []
        refined, words = self.complete_leaf(leaf, context, code)
        if BILATERAL in context and BILATERAL not in words:
            results = [result for side in (RIGHT, LEFT) for result in self.refine_code(code, context - SIDES | {side})]
            return list({code: RefinedCode(code, words | {BILATERAL}) for code, words in results}.values())
        return self._add_other_complications(
            code, RefinedCode(refined, words | term_words if term_words else words), context
        )

    def _add_other_complications(self, node: str, first: RefinedCode, context: Words) -> list[RefinedCode]:
        """Return `first`, and the codes of further complications, as in "with hypoxia and hypercapnia"."""
        if " with " not in self._code_book[first.code].title:
            return [first]
        complications = context - self.get_title(node).words - self._vocabulary.modifiers
        used, unused = complications & first.words, complications - first.words
        if not (used and unused):
            return [first]
        others = [other for other in self.refine_code(node, context - used) if other.words & unused]
        others = [other for other in others if " with " in self._code_book[other.code].title]
        words = first.words.union(*[other.words for other in others])
        return [RefinedCode(code, words) for code, _ in (first, *others)]

    def _find_best_leaf(self, node: str, context: Words) -> RefinedCode:
        """Return the leaf of the same category that retains the details of `node` and adds only those in `context`."""
        vocabulary, current = self._vocabulary, self.get_title(node)
        if not (new_words := context - current.words):
            return RefinedCode(node, _NO_WORDS)
        category, stated = self._index.get_category(node), current.words | context
        # A stated inclusion term stands for the title of its code.
        terms = category.find_terms(new_words - _NON_TERM_WORDS, stated)
        if OTHER in current.required_words:
            # "Elbow tendinitis" has an "other specified" code, although it contains the term "tendinitis NOS".
            terms = [term for term in terms if not self._code_book[term[0]].title.endswith(("unspecified", "site"))]
        retained = current.required_words - ((current.required_words & vocabulary.default_words) - context) - _OTHER
        if not (leaves := category.find_leaves(new_words, retained, tuple(dict(terms)))):
            return RefinedCode(node, _NO_WORDS)
        if any(NEGATED_PREFIX + word in current.words for word in new_words - vocabulary.modifiers):
            # The counterpart of "without prolapse or loss of tissue" repeats the whole phrase.
            stated |= {word.removeprefix(NEGATED_PREFIX) for word in current.words}
        new_modifiers = new_words & vocabulary.modifiers
        default_words = vocabulary.default_words if new_words & SIDES else self._unsided_default_words
        scores = {}
        for leaf in leaves:
            variants = self._index.get_variants(leaf)
            all_required, title_words = variants[0]
            leaf_terms = {code: words for code, words in terms if leaf.startswith(code)} if terms else {}
            supported = stated.union(*[self.get_title(code).words for code in leaf_terms]) if leaf_terms else stated
            # A default word such as "unilateral" may be added only to make room for a stated modifier.
            addable = default_words if leaf_terms or not all_required.isdisjoint(new_modifiers) else _NO_WORDS
            if not any(required - supported - _OTHER <= addable for required, _ in variants):
                continue
            term_words = _NO_WORDS.union(*leaf_terms.values())
            if BILATERAL in title_words and leaf[:-1] == node[:-1]:
                term_words |= retained & vocabulary.sites  # "Impacted cerumen, bilateral" omits the ear
            implied = vocabulary.add_hypernyms(title_words | term_words if term_words else title_words)
            if not retained <= implied or any(NEGATED_PREFIX + word in title_words for word in new_words):
                continue
            if leaf_terms or any(
                word in all_required or word.startswith(NEGATED_PREFIX) for word in title_words & new_words
            ):
                scores[RefinedCode(leaf, term_words)] = (
                    len(implied & new_words),
                    -len(all_required - supported),
                    OTHER in current.words and leaf.startswith(node[:-1]),
                    -len(all_required - context),
                    -len(title_words - current.words),
                    leaf[-1] == "9",
                )
        return max(scores, key=scores.__getitem__) if scores else RefinedCode(node, _NO_WORDS)

    def _find_default_details(self, query: tuple[str, bool]) -> list[tuple[str, Words]]:
        """Return each detail that the title of a code can assume, with the words that would state it."""
        code, has_side = query
        vocabulary, title, relevant_words = self._vocabulary, self._code_book[code].title, self.get_relevant_words(code)
        phrases = _UNSPECIFIED_DETAIL.findall(title)
        details = [(phrase, vocabulary.parse_title(phrase).words & relevant_words) for phrase in phrases]
        if "nspecified" in title and not has_side and (right_leaf := self._find_right_leaf(code)):
            details = [(phrase, words) for phrase, words in details if phrase in self._code_book[right_leaf].title]
            details.append(("unspecified side", SIDES))
        lowercase_title = title.lower()
        details += [
            (detail, relevant_words & {word})
            for word, detail in _DEFAULT_DETAILS.items()
            if detail in lowercase_title and word in self.get_title(code).required_words
        ]
        return [(detail, vocabulary.sites if detail == "unspecified site" else words) for detail, words in details]

    def _find_right_leaf(self, code: str) -> str | None:
        """Return the right-side leaf of `code` if both sides have one. I50.9 has only right heart failure."""
        leaf = self._code_book.get_stem(code)
        right_leaf = self._find_best_leaf(leaf, frozenset({RIGHT})).code
        has_both_sides = right_leaf != leaf and self._find_best_leaf(leaf, frozenset({LEFT})).code != leaf
        return right_leaf if has_both_sides else None
