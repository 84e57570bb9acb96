"""The built-in annotation types."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self

from clinicas_types.base import Annotation, Offsets

_DKPRO = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type"

Subject = Literal["patient", "family", "other"]
Effect = Literal["negated", "uncertain", "historical", "conditional", "generic", "family", "other"]
ASSERTION_VALUES = ("negated", "uncertain", "historical", "conditional", "subject", "generic")


class Sentence(Annotation, name=f"{_DKPRO}.Sentence"):
    """A sentence, heading or list item."""


class Token(Annotation, name=f"{_DKPRO}.Token"):
    """A word, number or punctuation mark."""


class Span(Annotation, name="clinicas.type.Span"):
    """One fragment of a mention, or of a code's evidence. It is added and removed with its owner."""


class Column(Annotation, name="clinicas.type.Column"):
    """The part of the text that came from one column of a table."""

    name: str


class Section(Annotation, name="clinicas.type.Section"):
    """A part of the note, from its heading to the next one. Sections do not overlap."""

    name: str
    """The normalized section name, such as `impression`."""
    body: int = 0
    """The length of the heading in characters: the offset of the body within the section."""


class Term(Annotation, name="clinicas.type.Term"):
    """A token sequence with a different normal form: a number, a synonym or a spelling variant."""

    normal: str


class Abbreviation(Annotation, name="clinicas.type.Abbreviation"):
    """An occurrence of an abbreviation that the note defines."""

    expansion: str


class Cue(Annotation, name="clinicas.type.Cue"):
    """A phrase that sets an assertion value, such as "no evidence of"."""

    effect: Effect
    scope: Span | None = None
    """The text that the cue governs."""


class Concept(Annotation, name="clinicas.type.Concept"):
    """The terminology entry that a span refers to."""

    cui: str | None = None
    """A UMLS identifier, or the id that a training corpus uses. None where no source confirms one."""
    name: str | None = None
    semantic_types: Sequence[str] = ()
    """UMLS type ids, such as `T047`."""
    codes: Sequence[str] = ()
    """Codes in other vocabularies, such as `MSH:D011014`."""
    score: float = 1.0
    origin: str | None = None
    """The step that selected it."""
    lexicon: str | None = None
    """The source of its term: `builtin`, or the name of the user's file."""


class Assertable(Annotation, name="clinicas.type.Assertable"):
    """An annotation with assertion values: negation, uncertainty, temporality and subject."""

    negated: bool = False
    uncertain: bool = False
    historical: bool = False
    conditional: bool = False
    subject: Subject = "patient"
    generic: bool = False
    """Mentioned generically, such as the risks of an operation."""
    cues: Sequence[Cue] = ()
    """The cues that set these values."""
    unlabelled: Sequence[str] = ()
    """The values that the input omitted and no step has set. They are not scored as gold."""

    @property
    def affirmed(self) -> bool:
        """Whether the subject is the patient, and it is not negated, uncertain, conditional or generic."""
        return self.subject == "patient" and not (self.negated or self.uncertain or self.conditional or self.generic)


class Mention(Assertable, name="clinicas.type.Mention"):
    """A disorder named in the text, in one span or several."""

    pieces: Sequence[Span] = ()
    """Empty unless the mention is discontinuous."""
    concept: Concept | None = None
    label: str | None = None
    """The corpus label of the mention, such as `Sign_symptom`."""
    score: float = 1.0
    source: str | None = None
    """The step that created it."""

    @classmethod
    def from_spans(cls, spans: Iterable[Offsets], **features: Any) -> Self:
        """Create a mention that covers `spans`. It is discontinuous if there are several."""
        sorted_spans = sorted(spans)
        pieces = tuple(Span(*span) for span in sorted_spans) if len(sorted_spans) > 1 else ()
        return cls(sorted_spans[0][0], max(end for _, end in sorted_spans), pieces=pieces, **features)

    @property
    def spans(self) -> Sequence[Offsets]:
        if self.pieces:
            return tuple([(piece.begin, piece.end) for piece in self.pieces])
        return ((self.begin, self.end),)


class Code(Annotation, name="clinicas.type.Code"):
    """A code considered for the whole document. It has no offsets, so codes keep their insertion order."""

    system: str
    code: str
    description: str | None = None
    edition: str | None = None
    """The edition of the code book."""
    score: float = 1.0
    source: str | None = None
    """The step that created it."""
    reason: str | None = None
    """The rule or the top features that support it; for a candidate, why it was not assigned."""
    assumed: Sequence[str] = ()
    """Details that come from a default and not from the note."""
    evidence: Sequence[Span] = ()

    @property
    def spans(self) -> Sequence[Offsets]:
        return tuple([(span.begin, span.end) for span in self.evidence])


class CodeLabel(Code, name="clinicas.type.CodeLabel"):
    """A code assigned to the document. The principal code is first."""


class CodeCandidate(Code, name="clinicas.type.CodeCandidate"):
    """A code that was considered and not assigned."""


class Record(Annotation, name="clinicas.type.Record"):
    """Stores a document's id and `meta` in a UIMA file."""

    id: str
    meta: str = "{}"
    """As JSON."""


BUILT_IN: tuple[type[Annotation], ...] = (
    Sentence,
    Token,
    Span,
    Column,
    Section,
    Term,
    Abbreviation,
    Cue,
    Concept,
    Assertable,
    Mention,
    Code,
    CodeLabel,
    CodeCandidate,
    Record,
)
