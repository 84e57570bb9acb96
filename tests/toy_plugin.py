"""Minimal annotators, so that the framework's tests do not depend on clinical knowledge."""

import json
import os
import re
import signal
import time
from functools import cached_property
from typing import Literal

from clinicas import Annotator, DataPath, Many, Trainable, hookimpl, read_text, resource
from clinicas_types import CodeLabel, Concept, Mention, Span, Token

LOADED_PATHS = []


@resource
def load_words(path):
    LOADED_PATHS.append(path)
    return read_text(path).split()


class WordAnnotator(Annotator):
    """Annotates each of `words`, as negated if it follows "no"."""

    name = "spotter"
    needs = (Token,)
    gives = (Mention, Concept)

    words: Many[str] = ("cough", "fever")
    """The words to annotate."""
    file: DataPath | None = None
    """A file of additional words."""
    style: Literal["plain", "fancy"] = "plain"
    limit: int = 100

    @cached_property
    def all_words(self):
        return {*self.words, *(load_words(self.file) if self.file else ())}

    def process(self, doc):
        existing_begins = {mention.begin for mention in doc.mentions}
        for index, norm in enumerate(doc.tokens.norms):
            begin, end = doc.tokens.get_offsets(index, index + 1)
            if norm in self.all_words and begin not in existing_begins:
                negated = index > 0 and doc.tokens.norms[index - 1] == "no"
                concept = Concept(begin, end, cui=f"X-{norm}", name=norm.title())
                doc.add(Mention(begin, end, negated=negated, concept=concept, source=self.step))


class ToyCoder(Annotator):
    """Assigns the text of each affirmed mention as a code."""

    name = "toy-coder"
    needs = (Mention,)
    gives = (CodeLabel,)

    def process(self, doc):
        for mention in doc.mentions:
            if mention.affirmed:
                evidence = [Span(mention.begin, mention.end)]
                doc.add(CodeLabel(system="toy", code=mention.text.upper(), description="A toy", evidence=evidence))


class FaultInjector(Annotator):
    """Raises, kills its process or hangs if the text contains RAISE, DIE or HANG."""

    name = "trouble"
    delay_seconds: float = 0

    def process(self, doc):
        if self.delay_seconds:
            time.sleep(self.delay_seconds)
        if "RAISE" in doc.text:
            raise KeyError(doc.text)
        if "DIE" in doc.text:
            os.kill(os.getpid(), signal.SIGKILL)
        if "HANG" in doc.text:
            time.sleep(600)


class Memorizer(Trainable):
    """Annotates every string that was a gold mention in training."""

    name = "memorizer"
    gives = (Mention,)
    learns = ("spans",)

    @cached_property
    def learned_terms(self):
        return json.loads((self.model / "terms.json").read_text()) if self.model else []

    def train(self, examples, training):
        assert not any(example.doc.mentions for example in examples)
        terms = {*self.learned_terms, *(mention.text for example in examples for mention in example.gold.mentions)}
        (training.folder / "terms.json").write_text(json.dumps(sorted(terms)))

    def process(self, doc):
        existing_spans = {mention.spans for mention in doc.mentions}
        matches = (match for term in self.learned_terms for match in re.finditer(re.escape(term), doc.text))
        doc.extend(Mention(*match.span()) for match in matches if (match.span(),) not in existing_spans)


@hookimpl
def clinicas_annotators():
    return [WordAnnotator, ToyCoder, FaultInjector, Memorizer]
