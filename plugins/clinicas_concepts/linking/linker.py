"""The `linker` annotator."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from pydantic import Field

from clinicas import ClinicasError, Document, Example, Sources, Trainable, Training
from clinicas.components import resolve_source, write_model_json
from clinicas_concepts.linking.discontinuous_mentions import MentionComposer
from clinicas_concepts.linking.mention_normalizer import MIN_SCORE, MentionNormalizer, NormalizedMention
from clinicas_concepts.linking.model import MODEL_FILE, Model, load_model
from clinicas_concepts.linking.name_index import NameIndex, open_index
from clinicas_concepts.linking.overlap_resolution import resolve_overlaps
from clinicas_concepts.linking.rule_linker import RuleLinker
from clinicas_concepts.linking.stemmer import BUILTIN_WORDING_PATH
from clinicas_types import Concept, Mention, Sentence, Token
lazy from clinicas_concepts.linking.ranker import Ranker
lazy from clinicas_concepts.linking.training import TrainingExample, fit_model, initialize_model

_MAX_ITERATIONS = 4


class Linker(Trainable):
    """Links mentions without a concept by approximate name matching. When trained, outputs the corpus's ids."""

    name = "linker"
    only_finds = True
    needs = (Token, Sentence, Mention)
    gives = (Concept, Mention)
    learns = ("concepts",)

    lexicons: Sources = ("builtin",)
    """The lexicons to link to. Use the same value as for `dictionary`."""
    wording: Sources = ("builtin",)
    """Word list files: synonyms, optional modifiers and essential words."""
    threshold: float | None = Field(default=None, ge=0, le=1)
    """The minimum score for a concept. The default is 0.6, or the value fitted in training."""
    compose: bool = True
    """Whether to add discontinuous mentions, as in "chest and abdominal pain"."""

    def is_ready(self) -> bool:
        return True

    @cached_property
    def _index(self) -> NameIndex:
        return open_index(self.lexicons, tuple(resolve_source(path, BUILTIN_WORDING_PATH) for path in self.wording))

    @cached_property
    def _rule_linker(self) -> RuleLinker:
        return RuleLinker(self._index)

    @cached_property
    def _model(self) -> Model | None:
        if self.model == "builtin":
            raise ClinicasError("the linker has no built-in model, and needs none. Remove the parameter `model`.")
        return load_model(self.model) if self.model else None

    @cached_property
    def _ranker(self) -> Ranker | None:
        return Ranker(self._model, self._index, self._rule_linker) if self._model else None

    def process(self, doc: Document) -> None:
        if self.compose and (self._model is None or self._model.compose):
            self._add_composed(doc)
        if self._model and self._ranker:
            self._link_by_model(doc, self._ranker, self._model.threshold if self.threshold is None else self.threshold)
        else:
            self._link_by_rules(doc, MIN_SCORE if self.threshold is None else self.threshold)

    def _link_by_rules(self, doc: Document, threshold: float) -> None:
        mentions = doc.select(Mention)
        if unlinked := [mention for mention in mentions if mention.concept is None]:
            normalizer = MentionNormalizer(doc, mentions, self._rule_linker)
            for mention in unlinked:
                link = normalizer.normalize_mention(mention).link
                if link and link.score >= threshold:
                    mention.concept = link.entry.create_concept(mention.begin, mention.end, self.step, link.score)
            doc.extend_unchecked([mention.concept for mention in unlinked if mention.concept])

    def _link_by_model(self, doc: Document, ranker: Ranker, threshold: float) -> None:
        """Replace the concepts that earlier steps assigned. Input concepts are preserved."""
        mentions = doc.select(Mention)
        queries = list(map(MentionNormalizer(doc, mentions, self._rule_linker).normalize_mention, mentions))
        generated = ranker.generate_candidates(queries)
        predictions = {query: ranker.predict_id(query, candidates) for query, candidates in generated}
        doc.remove(*self._get_step_concepts(mentions))
        for mention, query in zip(mentions, queries, strict=True):
            if mention.concept and mention.concept.origin is None:
                continue
            prediction, link = predictions[query], query.link
            if prediction.id and prediction.probability >= threshold:
                mention.concept = doc.add(ranker.create_concept(prediction, mention, self.step))
            elif link and link.score >= max(threshold, MIN_SCORE):
                # The corpus has no id for it, but a coder can still use its name and codes.
                entry = replace(link.entry, cui=None)
                mention.concept = doc.add(entry.create_concept(mention.begin, mention.end, self.step, link.score))
            else:
                mention.concept = None

    def _add_composed(self, doc: Document) -> None:
        """Iterate to a fixed point, since a new mention can enable another."""
        for _ in range(_MAX_ITERATIONS):
            mentions = doc.select(Mention)
            if not (candidates := MentionComposer(doc, mentions, self._rule_linker).find_mentions()):
                break
            added, replaced = resolve_overlaps(candidates, mentions)
            doc.remove(*replaced, *self._get_step_concepts(replaced))
            for spans, link, _ in added:
                concept = link.entry.create_concept(spans[0][0], spans[-1][1], self.step, link.score)
                mention = Mention.from_spans(spans, concept=concept, source=self.step)
                doc.extend_unchecked([mention], mention.get_targets())
            if not replaced and all(len(composed.spans) > 1 for composed in added):
                break

    def _get_step_concepts(self, mentions: Sequence[Mention]) -> list[Concept]:
        return [mention.concept for mention in mentions if mention.concept and mention.concept.origin == self.step]

    def train(self, examples: Sequence[Example], training: Training) -> None:
        labeled_examples = [TrainingExample(self._get_labels(example)) for example in examples]
        if not any(example.labels for example in labeled_examples):
            raise ClinicasError(f"the step '{self.step}' has no gold concepts to learn from")
        model = initialize_model(labeled_examples, self._model, self._index.lexicon)
        if not model.id_prefixes:
            training.remark("the corpus's ids are not lexicon codes, so only ids in the corpus can be predicted")
        model = fit_model(model, Ranker(model, self._index, self._rule_linker), labeled_examples, training.progress)
        gain = sum(map(self._compute_composition_gain, examples))
        compose = gain > 0 if gain else self._model is None or self._model.compose
        write_model_json(training.folder / MODEL_FILE, model.model_copy(update={"compose": compose}))

    def _get_labels(self, example: Example) -> list[tuple[NormalizedMention, str]]:
        normalizer = MentionNormalizer(example.doc, example.gold.mentions, self._rule_linker)
        labeled = [mention for mention in example.gold.mentions if "concept" not in mention.unlabelled]
        ids = [(mention.concept and mention.concept.cui) or "" for mention in labeled]
        return list(zip(map(normalizer.normalize_mention, labeled), ids, strict=True))

    def _compute_composition_gain(self, example: Example) -> int:
        """Return correct minus incorrect spans. Spans that a tagger found count too: it was trained on `example`."""
        mentions, gold = example.doc.select(Mention), {mention.spans for mention in example.gold.mentions}
        candidates = MentionComposer(example.doc, mentions, self._rule_linker).find_mentions()
        added, _ = resolve_overlaps(candidates, mentions)
        correct_count = len({composed.spans for composed in candidates} & gold)
        return correct_count - len({composed.spans for composed in added} - gold)
