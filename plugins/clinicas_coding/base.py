"""The base class of all coders."""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from itertools import starmap
from typing import Any

from clinicas import Annotator, CodeInfo, DataPath, Document, Memo, Sources
from clinicas_coding.code_book import ICD10, CodeBook, load_code_book
from clinicas_coding.editions import BUILTIN_EDITIONS, select_edition
from clinicas_types import Code, CodeLabel, Offsets, Span
lazy from clinicas_coding.code_search import load_code_search


def copy_code[T: Code](code: Code, code_type: type[T], /, **changes: Any) -> T:
    values = {feature.name: getattr(code, feature.name) for feature in Code.get_features()}
    values |= {"evidence": tuple(Span(*span) for span in code.spans), "assumed": tuple(code.assumed)}
    return code_type(**values | changes)


class Coder(Annotator):
    """An annotator that assigns codes from a code book."""

    system: str = ICD10
    """The code system: `ICD-10-CM`, `ICD-9-CM`, or the name of the system in `book`."""
    book: DataPath | None = None
    """A code book that replaces the built-in one: a CSV file, or the output of `clinicas codebook build`."""
    edition: str | None = None
    """`FY2026` or `FY2027` of ICD-10-CM. The default is that of each note's date of service, or else the newest."""
    kinds: Sources = ("builtin",)
    """Tables that classify codes as symptoms, or as ambiguous between a symptom and a disease."""

    @cached_property
    def code_book(self) -> CodeBook:
        """The code book for a document without a date of service."""
        return load_code_book(self.system, self.book, self.kinds, self.edition)

    @cached_property
    def _books_by_edition(self) -> Memo[str, CodeBook]:
        return Memo(partial(load_code_book, self.system, None, self.kinds))

    def select_code_book(self, doc: Document) -> CodeBook:
        """Return the code book of the edition in force for `doc`."""
        book = self.code_book
        if self.edition or self.system != ICD10 or not book.is_official:
            return book
        edition = select_edition(doc, BUILTIN_EDITIONS if book.is_builtin else [book.period])
        return book if edition == book.period else self._books_by_edition[edition.name]

    def search_codes(self, query: str, meta: Mapping[str, Any], limit: int) -> list[CodeInfo]:
        """Return up to `limit` codes for `query`, in the edition in force for a document with `meta`."""
        book = self.select_code_book(Document("", meta=dict(meta)))
        search = load_code_search(book)
        return search.search_codes(query, self.expand_query(query), self.find_indexed_codes(query), limit)

    def expand_query(self, query: str) -> str:
        """Return `query` with the abbreviations and synonyms that the coder knows replaced by the words of titles."""
        return query

    def find_indexed_codes(self, term: str) -> list[str]:
        """Return the codes that the coder's own index has for `term`. A search ranks them first."""
        return []

    def create_code[T: Code](
        self, code_type: type[T], code: str, evidence: Iterable[Offsets], book: CodeBook | None = None, **features: Any
    ) -> T:
        """Return a `code_type` annotation with the title and edition from `book`, by default `code_book`."""
        book = self.code_book if book is None else book
        entry = book.get(code)
        return code_type(
            system=book.system,
            code=code,
            description=entry.title if entry else None,
            edition=book.edition,
            source=self.step,
            evidence=tuple(starmap(Span, sorted(set(evidence)))),
            **features,
        )

    def convert_code(self, doc: Document, code: Code, book: CodeBook) -> Code:
        """Return `code` in the edition of `book`."""
        value = book.replacements.get(code.code, code.code)
        if (value, book.edition) == (code.code, code.edition):
            return code
        title = book[value].title if value in book else code.description
        return copy_code(code, type(code), code=value, description=title, edition=book.edition)

    def replace_codes(self, doc: Document, codes: Iterable[Code]) -> None:
        """Add `codes` to `doc` in its edition, and remove those from a previous run of this step."""
        book, originals = self.select_code_book(doc), list(codes)
        converted = [self.convert_code(doc, code, book) for code in originals]
        if any(code.code != original.code for code, original in zip(converted, originals, strict=True)):
            converted = _remove_duplicates(converted)
        self.remove_codes(doc)
        doc.extend(converted)

    def remove_codes(self, doc: Document) -> None:
        """Remove the codes from a previous run of this step."""
        doc.remove(*[code for code in doc.select(Code) if code.source == self.step])


def _remove_duplicates(codes: list[Code]) -> list[Code]:
    """Return the first annotation of each code, preferring a label to a candidate."""
    unique: dict[str, Code] = {}
    for code in sorted(codes, key=lambda code: not isinstance(code, CodeLabel)):
        unique.setdefault(code.code, code)
    return list(unique.values())
