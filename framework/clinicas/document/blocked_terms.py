"""The blocked terms that a dictionary matched, which a tagger must not add as mentions."""

from clinicas.document.document import Document
from clinicas.text.cue_scopes import TokenRange

_CACHE_KEY = "blocked terms"


def get_blocked_terms(doc: Document) -> dict[TokenRange, str | None]:
    """Return the name of the lexicon that blocks each such term of `doc`, by token range. A dictionary adds to it."""
    lexicons: dict[TokenRange, str | None] = doc.cache.setdefault(_CACHE_KEY, {})
    return lexicons
