"""A concept while its lexicon is built."""

from dataclasses import dataclass, field


@dataclass
class ConceptRecord:
    name: str
    terms: list[str]
    """Surface forms. The prefix `=` makes one case-sensitive, and `?` requires a value after it."""
    cui: str | None = None
    codes: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    """The items of its [heading]; for a drug, its classes."""
    is_class: bool = False
