"""The `filter` annotator, for cohort selection."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

from pydantic import model_validator

from clinicas import Annotator, ClinicasError, Document, Many, Source, Sources, TypeName, Types
from clinicas.text import build_overlap_test
from clinicas_concepts.lexicon.entry import CUI, Entry
from clinicas_concepts.lexicon.lexicon import Lexicon
from clinicas_concepts.lexicon.loader import open_lexicon
from clinicas_concepts.term_matcher import TermMatcher
from clinicas_types import Annotation, Assertable, Code, CodeLabel, Cue, Mention, Subject

_ASSERTION_FLAGS = ("affirmed", "negated", "uncertain", "historical", "conditional", "generic")


class Filter(Annotator):
    """Removes the mentions and codes that do not match its criteria. A code is removed with its evidence."""

    name = "filter"

    concepts: Many[str] = ()
    """Keep these concepts, each as a name, a CUI or a code such as `MSH:D006333`."""
    descendants: bool = True
    """Whether `concepts` and `exclude` include their descendants."""
    exclude: Many[str] = ()
    """Remove these concepts."""
    codes: Many[str] = ()
    """Keep assigned codes with one of these prefixes, such as `I50`, and their evidence mentions."""
    affirmed: bool | None = None
    """If true, keep only annotations about the patient that are not negated, uncertain, conditional or generic."""
    negated: bool | None = None
    """Keep only annotations whose `negated` has this value."""
    uncertain: bool | None = None
    """Keep only annotations whose `uncertain` has this value."""
    historical: bool | None = None
    """Keep only annotations whose `historical` has this value."""
    conditional: bool | None = None
    """Keep only annotations whose `conditional` has this value."""
    generic: bool | None = None
    """Keep only annotations whose `generic` has this value."""
    subject: Many[Subject] = ()
    """Keep only annotations with one of these subjects."""
    type: TypeName = Mention
    """The annotation type to filter. A custom type can be filtered by assertion values only."""
    lexicons: Sources = ("builtin",)
    """The lexicons in which concepts and their descendants are resolved."""

    @model_validator(mode="after")
    def _validate_criteria(self) -> Self:
        if not issubclass(self.type, Assertable):
            raise ValueError(f"{self.type.__name__} has no assertion values to filter by")
        if not issubclass(self.type, Mention) and (self.concepts or self.exclude or self.codes):
            raise ValueError(f"{self.type.__name__} has no concepts or codes. It can be filtered by assertion alone")
        for code in self.codes:
            if not _normalize_code(code).isalnum():
                raise ValueError(f"'{code}' is not a code prefix. List each prefix separately, as in [I50, I51]")
        return self

    def inputs(self) -> Types:
        by_assertion = self.subject or any(getattr(self, flag) is not None for flag in _ASSERTION_FLAGS)
        return (self.type, *([CodeLabel] if self.codes else []), *([Cue] if by_assertion else []))

    def outputs(self) -> Types:
        return (self.type, Code)

    @cached_property
    def _included(self) -> _ConceptSet:
        return _ConceptSet(self.concepts, self.descendants, self.lexicons)

    @cached_property
    def _excluded(self) -> _ConceptSet:
        return _ConceptSet(self.exclude, self.descendants, self.lexicons)

    def process(self, doc: Document) -> None:
        annotations = doc.select(self.type)
        retained = [annotation for annotation in annotations if self._matches_assertion(annotation)]
        if issubclass(self.type, Mention):
            retained = [*self._filter_codes(doc, [mention for mention in retained if isinstance(mention, Mention)])]
        doc.remove(*set(annotations).difference(retained))

    def _matches_assertion(self, annotation: Annotation) -> bool:
        if self.subject and getattr(annotation, "subject", None) not in self.subject:
            return False
        return all(getattr(self, flag) in (None, getattr(annotation, flag)) for flag in _ASSERTION_FLAGS)

    def _filter_codes(self, doc: Document, mentions: list[Mention]) -> list[Mention]:
        """Remove the codes that do not match from `doc`, and return the `mentions` that match."""
        allowed = [mention for mention in mentions if mention not in self._excluded]
        selected = [mention for mention in allowed if mention in self._included]
        is_unrestricted = not (self.concepts or self.codes)
        codes = doc.select(Code)
        unsupported = _find_supported_codes(doc.select(self.type), codes) - _find_supported_codes(allowed, codes)
        requested = {code for code in codes if is_unrestricted or self._has_prefix(code)} - unsupported
        doc.remove(*(set(codes) - requested - _find_supported_codes(selected, codes)))
        labels = [code for code in requested if isinstance(code, CodeLabel)]
        is_evidence = build_overlap_test((span.begin, span.end) for code in labels for span in code.evidence)
        return selected + [mention for mention in allowed if is_unrestricted or is_evidence(mention.begin, mention.end)]

    def _has_prefix(self, code: Code) -> bool:
        return _normalize_code(code.code).startswith(tuple(map(_normalize_code, self.codes)))


def _find_supported_codes(mentions: Iterable[Annotation], codes: list[Code]) -> set[Code]:
    overlaps = build_overlap_test((mention.begin, mention.end) for mention in mentions)
    return {code for code in codes if any(overlaps(*span) for span in code.spans)}


def _normalize_code(code: str) -> str:
    return code.upper().replace(".", "").rstrip("*")


class _ConceptSet:
    def __init__(self, references: Sequence[str], descendants: bool, lexicons: tuple[Source, ...]) -> None:
        lexicon = open_lexicon(lexicons) if references else Lexicon()
        members = [_resolve_concept(reference, lexicon) for reference in references]
        if descendants:
            members = [descendant for member in members for descendant in lexicon.get_descendants(member)]
        self._ids = {member.id for member in members}
        self._names = {member.name for member in members}
        # A trained linker outputs corpus ids, such as D006333 or OMIM:106300.
        codes = [code for member in members for code in member.codes if code.startswith(("MSH:", "OMIM:", "UMLS:"))]
        self._ids.update(code.removeprefix("MSH:").removeprefix("UMLS:") for code in codes)
        self._matcher = TermMatcher(lexicon)

    def __contains__(self, mention: Mention) -> bool:
        concept = mention.concept
        if concept and concept.cui:
            return not self._ids.isdisjoint(concept.cui.split("|"))
        if concept and concept.name in self._names:
            return True
        head = self._matcher.find_suffix_terms([mention.text]).get(mention.text)
        return head is not None and head.id in self._ids


def _resolve_concept(reference: str, lexicon: Lexicon) -> Entry:
    if entry := lexicon.resolve_reference(reference):
        return entry
    if CUI.fullmatch(reference):
        return Entry(reference.upper(), reference)  # MetaMap outputs CUIs that are not in the lexicon
    raise ClinicasError(f"unknown concept '{reference}'. Search for a synonym with `clinicas lexicon lookup`.")
