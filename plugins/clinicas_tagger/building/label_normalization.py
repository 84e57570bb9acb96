"""Relabeling of corpora to the ShARe convention: every disorder, with its most specific span."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from clinicas import Document, Settings, phrase_key, read_yaml
from clinicas_tagger.label_encoding import encode_mentions
from clinicas_tagger.tagger_input import Fragments, TaggerInput, TokenRange

BODY_SITE = "Biological_structure"

_MAX_SITE_LENGTH = 2
_MAX_MENTION_LENGTH = 5
_SEPARATORS = {"and", "or", "/", ",", "(", ")", ";", ":"}

Words = Annotated[frozenset[str], BeforeValidator(phrase_key)]


class LabelConventions(Settings):
    excluded_words: Words
    nonspecific_words: Words
    modifiers: Words

    @classmethod
    def read_builtin(cls) -> LabelConventions:
        return read_yaml(Path(__file__).with_name("conventions.yaml"), cls)

    def normalize_labels(self, tagger_input: TaggerInput, gold: Document) -> tuple[TaggerInput, str]:
        """Return the input without its ambiguous sentences, and labels for the longest gold or dictionary spans."""
        norms = tagger_input.tokens.norms
        annotated = [(mention.label, tagger_input.to_fragments(mention.spans)) for mention in gold.mentions]
        site_start_by_stop = {
            fragments[0][1]: fragments[0][0] for label, fragments in annotated if label == BODY_SITE and fragments
        }
        term_fragments = tagger_input.term_fragments.values()
        mentions = [fragments[0] for fragments in term_fragments if len(fragments) == 1]
        ambiguous_indexes = {fragments[0][0] for fragments in term_fragments if len(fragments) > 1}
        for fragments in (fragments for label, fragments in annotated if label != BODY_SITE and fragments):
            head, stop = fragments[0]
            if len(fragments) > 1 or stop - head > _MAX_MENTION_LENGTH or not _SEPARATORS.isdisjoint(norms[head:stop]):
                ambiguous_indexes.add(head)  # the linker resolves coordinations
                continue
            start = self._skip_modifiers(norms, site_start_by_stop.get(head, head), stop)
            if head - start > _MAX_SITE_LENGTH or not _SEPARATORS.isdisjoint(norms[start:head]):
                start = self._skip_modifiers(norms, head, stop)
            if self._is_disorder(norms[start:stop]):
                mentions.append((start, stop))
        sentences = [sentence for sentence in tagger_input.sentences if ambiguous_indexes.isdisjoint(sentence)]
        return replace(tagger_input, sentences=sentences), encode_mentions(_select_longest(mentions), len(norms))

    def _skip_modifiers(self, norms: list[str], start: int, stop: int) -> int:
        return next((i for i in range(start, stop) if norms[i] and norms[i] not in self.modifiers), stop)

    def _is_disorder(self, words: list[str]) -> bool:
        return bool(words) and self.excluded_words.isdisjoint(words) and not self.nonspecific_words.issuperset(words)


def _select_longest(fragments: Iterable[TokenRange]) -> list[Fragments]:
    selected, covered_indexes = list[Fragments](), set[int]()
    for fragment in sorted(fragments, key=lambda fragment: fragment[0] - fragment[1]):
        if covered_indexes.isdisjoint(range(*fragment)):
            selected.append((fragment,))
            covered_indexes.update(range(*fragment))
    return selected
