"""Deterministic annotators for the server's tests."""

import json
import os
import re
import time
from functools import cached_property
from pathlib import Path

from clinicas import Annotator, Trainable, hookimpl
from clinicas_types import Annotation, CodeLabel, Concept, Cue, Mention, Span


class Fraction(Annotation):
    percent: int


class Memory(Trainable):
    """Finds exactly the words that it was trained on."""

    name = "memory"
    gives = (Mention, Concept, Cue, CodeLabel, Fraction)
    learns = ("spans",)

    lock_file: str = ""
    """Training waits while this file exists."""

    def is_ready(self):
        return True

    @cached_property
    def concepts(self):
        if self.model:
            return json.loads((self.model / "concepts.json").read_text())
        return {"cough": "C0010200", "pneumonia": "C0032285", "malaise": None, "pain": None}

    def process(self, doc):
        if "explode" in doc.text:
            raise ValueError(doc.text)
        if "segfault" in doc.text:
            os._exit(1)
        for match in re.finditer(rf"(no )?({'|'.join(self.concepts)})", doc.text, re.I):
            span = match.span(2)
            cues = [Cue(match.start(), match.start() + 2, effect="negated")] if match[1] else []
            concept = Concept(*span, cui=self.concepts[match[2].lower()], name=match[2].title())
            doc.add(Mention(*span, concept=concept, negated=bool(cues), cues=cues, score=0.75, source=self.step))
            if match[0].lower() == "cough":
                doc.add(CodeLabel(system="ICD-10-CM", code="R05.9", reason="a lone symptom", evidence=[Span(*span)]))
        doc.extend(Fraction(*match.span(), percent=int(match[1])) for match in re.finditer(r"EF (\d+)", doc.text))

    def train(self, examples, training):
        while self.lock_file and Path(self.lock_file).exists():
            time.sleep(0.02)
        mentions = [mention for example in examples for mention in example.gold.mentions]
        if any("explode" in example.gold.text for example in examples):
            print(examples[0].gold.text)
            raise ValueError(examples[0].gold.text)
        concepts = {mention.text.lower(): mention.concept and mention.concept.cui for mention in mentions}
        (training.folder / "concepts.json").write_text(json.dumps(concepts))
        training.remark(f"{len(examples)} documents, {sum(len(example.gold.text) for example in examples)} characters")


class Negator(Annotator):
    """Negates every mention that the input has."""

    name = "negator"
    needs = gives = (Mention,)

    def process(self, doc):
        for mention in doc.mentions:
            mention.negated = True


@hookimpl
def clinicas_annotators():
    return [Memory, Negator]
