"""Code books: ICD-9-CM, ICD-10-CM, or a custom CSV file."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast, get_args

import orjson

from clinicas import ClinicasError, Memo, resource, suggest
from clinicas.util import PackedMapping, map_cache, pack_mapping, parse_yes_no, read_rows
from clinicas_coding.book_file import BOOK_DIRECTORY, is_book_file, read_book_file
from clinicas_coding.code_ranges import CodeSet
from clinicas_coding.data_files import resolve_tables
from clinicas_coding.editions import BUILTIN_EDITIONS, Edition

CodeClass = Literal["disease", "symptom", "ambiguous"]
type ClassRules = Sequence[tuple[CodeSet, CodeClass]]

ICD9, ICD10 = "ICD-9-CM", "ICD-10-CM"
GEM = "ICD-10-to-9"

_DEFAULT_MARKER = re.compile(r"unspecified(?: \w+)?|without.*|uncomplicated|not \w+|^displaced", re.IGNORECASE)
_STOP_WORDS = {"of", "in", "and", "other", "the", "s"}
_HEADER_KEYS = ("edition", "period", "replacements", "index", "substances")
_PREFIX_LENGTH = 3
_OPTIONAL_COLUMNS = ("terms", "kind", "billable", "excludes", "code first", "edition")


class CodeRow(NamedTuple):
    """The stored form of a code, in the field order of the built-in books. Lists are joined by `|`."""

    title: str
    billable: str = ""
    terms: str = ""
    excludes: str = ""
    code_first: str = ""
    seventh_characters: str = ""
    """The seventh characters that complete this code, the default first."""
    seventh_definitions: str = ""
    """Their definitions for this code and its descendants, such as `A initial encounter`."""
    icd10: str = ""
    code_class: str = ""
    additional_codes: str = ""
    """The codes in use-additional-code and code-also notes. A category includes those of its section and chapter."""


class CodeEntry(NamedTuple):
    code: str
    title: str
    billable: bool
    code_class: CodeClass
    terms: tuple[str, ...]
    """Inclusion terms, or the `terms` column of a custom code book."""


class CodeBook(Mapping[str, CodeEntry]):
    """The entries of a code system by dotted code. Iteration yields the sorted codes, without seventh characters."""

    def __init__(self, system: str, path: Path, contents: Mapping[str, Any], class_rules: ClassRules = ()) -> None:
        """`contents` is in the form that `group_rows` returns."""
        self.system, self.path, self.edition = system, path, contents["edition"]
        self.is_builtin = path.parent == BOOK_DIRECTORY
        self.cache_name = system if self.is_builtin else "custom"
        """The suffix of the cache files that derive from this book."""
        self.is_official = "period" in contents
        """True for a built-in book and for one from `clinicas codebook build`. False for a CSV file."""
        self.period = Edition(self.edition, *map(date.fromisoformat, contents.get("period", "").split()))
        self._contents, self._class_rules = contents, class_rules
        self._groups = Memo[str, dict[str, str]](lambda prefix: contents.get(prefix, {}))
        self._entries, self._billable_codes = Memo(self._build_entry, 10_000), Memo(self._resolve_billable, 10_000)
        self.get_row = Memo(self._parse_row, 10_000).__getitem__

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def __getitem__(self, code: str) -> CodeEntry:
        return self._entries[code]

    def __iter__(self) -> Iterator[str]:
        return iter(self._sorted_codes)

    def __len__(self) -> int:
        return len(self._sorted_codes)

    @cached_property
    def replacements(self) -> dict[str, str]:
        """The billable successor of each deleted code, and the predecessor of each code of a later edition."""
        return self._parse_section("replacements")

    @cached_property
    def index_terms(self) -> dict[str, str]:
        """The code of each term of the Alphabetic Index and the neoplasm table. Empty in a built-in book."""
        return self._parse_section("index")

    @cached_property
    def substances(self) -> dict[str, str]:
        """The stem, such as `T39.1X`, of each lower-case name in the drug table. Empty in a built-in book."""
        return self._parse_section("substances")

    def _parse_section(self, name: str) -> dict[str, str]:
        return cast(dict[str, str], orjson.loads(self._contents.get(name, "{}")))

    def _has_row(self, code: str) -> bool:
        return code in self._groups[code[:_PREFIX_LENGTH]]

    def _parse_row(self, code: str) -> CodeRow:
        return CodeRow(*self._groups[code[:_PREFIX_LENGTH]][code].split("\t"))

    def get_stem(self, code: str) -> str:
        """Return `code` without its seventh character and placeholders."""
        return code if len(code) != 8 or self._has_row(code) else remove_seventh_character(code)

    def get_lineage(self, code: str) -> list[str]:
        """Return the stem of `code` and its ancestors, nearest first."""
        return [code[:end] for end in range(len(code), 0, -1) if self._has_row(code[:end])]

    def find_by_prefix(self, prefix: str) -> list[str]:
        codes = self._sorted_codes if len(prefix) < _PREFIX_LENGTH else sorted(self._groups[prefix[:_PREFIX_LENGTH]])
        return codes[bisect_left(codes, prefix) : bisect_left(codes, prefix + "~")]

    def get_children(self, stem: str) -> list[str]:
        children: list[str] = []
        for code in self.find_by_prefix(stem):
            if code != stem and not (children and code.startswith(children[-1])):
                children.append(code)
        return children

    def get_billable_codes(self) -> list[str]:
        return [code for stem in filter(self.is_leaf, self) for code in self.expand_seventh_characters(stem) or [stem]]

    def is_leaf(self, stem: str) -> bool:
        """Return whether `stem` is billable, or lacks only its seventh character."""
        row = self.get_row(stem)
        return bool(row.billable or row.seventh_characters)

    def find_default_leaf(self, stem: str) -> str | None:
        """Return the leaf in the subtree of `stem` whose title adds no detail, if any."""
        if self.is_leaf(stem):
            return stem
        children = self.get_children(stem)
        inherited = _STOP_WORDS.union(*[_split_words(self.get_row(code).title) for code in self.get_lineage(stem)])
        defaults = {
            child: (child[-1] not in "90", len(_split_words(title) - inherited))
            for child, title in {child: self.get_row(child).title for child in children}.items()
            if len(children) == 1
            or (_DEFAULT_MARKER.search(title) and _split_words(_DEFAULT_MARKER.sub("", title)) <= inherited)
        }
        return self.find_default_leaf(min(defaults, key=defaults.__getitem__)) if defaults else None

    def get_seventh_definitions(self, code: str) -> dict[str, str]:
        cell = next(filter(None, (self.get_row(stem).seventh_definitions for stem in self.get_lineage(code))), "")
        return {definition[0]: definition[2:] for definition in cell.split("|") if definition}

    def expand_seventh_characters(self, leaf: str) -> dict[str, str]:
        """Return the seven-character codes of `leaf`, the default first, each with its character's definition."""
        if not (characters := self.get_row(leaf).seventh_characters):
            return {}
        definitions = self.get_seventh_definitions(leaf)
        return {pad_code(leaf) + character: definitions[character] for character in characters}

    def resolve_billable(self, code: str) -> str | None:
        """Return `code` if it is billable, else its replacement or its default descendant: `S93.409A` for `S93.40`."""
        return self._billable_codes[code]

    def _resolve_billable(self, code: str) -> str | None:
        if code in self.replacements:
            return self.replacements[code]
        if not self._has_row(code):
            return code if code in self else None
        leaf = self.find_default_leaf(code)
        return leaf and next(iter(self.expand_seventh_characters(leaf)), leaf)

    def resolve_nearest(self, code: str) -> str | None:
        """Like `resolve_billable`, but fall back to a billable ancestor: 780.6 if the code book lacks 780.60."""
        if code in self or code in self.replacements:
            return self.resolve_billable(code)
        return next((ancestor for ancestor in self.get_lineage(code) if self.get_row(ancestor).billable), None)

    def map_from_icd10(self, code: str) -> str | None:
        """Return this code book's billable code for the ICD-10-CM `code`. ICD-9-CM uses the GEMs."""
        if self.system == ICD9:
            gem = _load_gem()
            return self.resolve_nearest(gem.get(code) or gem.get(remove_seventh_character(code), ""))
        return self.resolve_nearest(code) if self.system == ICD10 else None

    def map_to_icd10(self, code: str) -> str:
        """Return the closest ICD-10-CM code, which the rule tables refer to, or `code` if there is none."""
        return (self.get_row(code).icd10 if self._has_row(code) else "") or code

    def get_excludes(self, code: str) -> CodeSet:
        """Return the codes in the Excludes1 notes of `code` and its ancestors."""
        return CodeSet.parse(" ".join([self.get_row(stem).excludes for stem in self.get_lineage(code)]))

    def get_code_first(self, code: str) -> CodeSet:
        """Return the codes in the code-first notes of `code` and its ancestors."""
        return CodeSet.parse(" ".join([self.get_row(stem).code_first for stem in self.get_lineage(code)]))

    def get_additional_codes(self, code: str) -> CodeSet:
        """Return the codes in the use-additional-code and code-also notes of `code`, its ancestors and its chapter."""
        return CodeSet.parse(" ".join([self.get_row(stem).additional_codes for stem in self.get_lineage(code)]))

    @cached_property
    def _sorted_codes(self) -> list[str]:
        return sorted([code for key in self._contents if key not in _HEADER_KEYS for code in self._groups[key]])

    def _build_entry(self, code: str) -> CodeEntry:
        stem = self.get_stem(code)
        row = self.get_row(stem)
        classes = (code_class for codes, code_class in reversed(self._class_rules) if code in codes)
        code_class = cast(CodeClass, row.code_class or next(classes, "disease"))
        title = row.title if stem == code else f"{row.title}, {self.expand_seventh_characters(stem)[code]}"
        terms = tuple(filter(None, row.terms.split("|")))
        return CodeEntry(code, title, bool(row.billable) or stem != code, code_class, terms)


def pad_code(leaf: str) -> str:
    """Return `leaf` with the `X` placeholders that precede a seventh character."""
    return (leaf if "." in leaf else leaf + ".").ljust(7, "X")


def remove_seventh_character(code: str) -> str:
    return code[:7].rstrip("X").rstrip(".")


def get_builtin_path(name: str) -> Path:
    return BOOK_DIRECTORY / f"{name}.txt.gz"


def serialize_book(edition: Edition, rows: Mapping[str, CodeRow], **sections: Mapping[str, str]) -> dict[str, str]:
    """Return the keys and values of a code book file. `sections` are `replacements`, `index` and `substances`."""
    header = {"edition": edition.name, "period": f"{edition.first_day} {edition.last_day}"}
    header |= {name: orjson.dumps(section).decode() for name, section in sections.items()}
    return header | {code: "\t".join(row).rstrip("\t") for code, row in sorted(rows.items())}


def group_rows(table: Mapping[str, str]) -> dict[str, Any]:
    """Return `table`, a result of `serialize_book`, with its rows grouped by code prefix, so that they load lazily."""
    contents: dict[str, Any] = {}
    for key, value in table.items():
        if key in _HEADER_KEYS:
            contents[key] = value
        else:
            contents.setdefault(key[:_PREFIX_LENGTH], {})[key] = value
    return contents


def create_book(rows: Mapping[str, CodeRow]) -> CodeBook:
    """Return an in-memory ICD-10-CM code book of `rows`."""
    return CodeBook(ICD10, Path(), group_rows(serialize_book(Edition(""), rows)))


@resource
def load_code_book(
    system: str, path: Path | None = None, kinds: tuple[Path | str, ...] = ("builtin",), edition: str | None = None
) -> CodeBook:
    """Return the code book in the file `path`, or else the built-in `edition` of `system`, by default the newest."""
    class_rules = list(read_rows(resolve_tables(kinds, "kinds.csv"), _parse_class_rule, ("codes", "kind")))
    if edition is not None and (path is not None or system != ICD10):
        raise ClinicasError(f"`edition` selects a built-in edition of {ICD10}, so it excludes `book` and other systems")
    if path is None:
        paths = _find_builtin_files(system, edition)
        return CodeBook(system, paths[-1], _load_contents(system, paths), class_rules)
    if not is_book_file(path):
        return _read_custom_book(system, path, class_rules)
    if system != ICD10:
        raise ClinicasError(f"{path} is a code book of {ICD10}, but `system` is {system}")
    return CodeBook(system, path, _load_contents("custom", [path]), class_rules)


def _find_builtin_files(system: str, edition: str | None) -> list[Path]:
    if system not in (ICD9, ICD10):
        raise ClinicasError(
            f"there is no built-in code book for '{system}'. {suggest(system, (ICD9, ICD10))} "
            "For another system, set `book` to its CSV file."
        )
    names = [builtin.name for builtin in BUILTIN_EDITIONS]
    if edition not in (None, *names):
        raise ClinicasError(
            f"`edition` must be {' or '.join(names)}, not '{edition}'. "
            "For another edition, set `book` to the output of `clinicas codebook build`."
        )
    return [get_builtin_path(system), *([get_builtin_path(f"{system}-{edition}")] if edition in names[:-1] else [])]


def _load_contents(cache_name: str, paths: list[Path]) -> PackedMapping:
    """Return the book in the first of `paths`, with the differences in the others. An empty value removes its key."""

    def pack_contents() -> bytes:
        table = {key: value for path in paths for key, value in read_book_file(path).items()}
        return pack_mapping(group_rows({key: value for key, value in table.items() if value and key != "base"}))

    return PackedMapping(map_cache(f"code-book-{cache_name}", [*paths, Path(__file__)], pack_contents))


@resource
def _load_gem() -> dict[str, str]:
    return read_book_file(get_builtin_path(GEM))


def _split_words(title: str) -> set[str]:
    return set(re.findall(r"\w+", title.lower()))


def _parse_code_class(cell: str) -> CodeClass:
    if (value := cell.lower()) not in get_args(CodeClass):
        raise ValueError(f"invalid kind '{value}'. {suggest(value, get_args(CodeClass))}")
    return cast(CodeClass, value)


def _parse_class_rule(codes: str, code_class: str) -> tuple[CodeSet, CodeClass]:
    return CodeSet.parse(codes), _parse_code_class(code_class)


def _read_custom_book(system: str, path: Path, class_rules: ClassRules) -> CodeBook:
    lines: dict[str, str] = {}
    icd9 = load_code_book(ICD9) if system == ICD9 else None

    def add_row(
        code: str, title: str, terms: str, code_class: str, billable: str, excludes: str, code_first: str, edition: str
    ) -> str:
        if not (code and title):
            raise ValueError("every row needs a code and a title")
        if not code.isprintable():
            raise ValueError("a code cannot contain a tab or a line break")
        if code in lines:
            raise ValueError(f"the code {code} is listed twice. Remove one")
        CodeSet.parse(f"{excludes} {code_first}")
        row = CodeRow(
            title,
            billable="1" if parse_yes_no(billable, "billable", {"": True}) else "",
            terms="|".join(map(str.strip, re.split("[;|]", terms))),
            excludes=excludes,
            code_first=code_first,
            icd10=icd9.map_to_icd10(min(icd9.find_by_prefix(code), default=code)) if icd9 else "",
            code_class=code_class and _parse_code_class(code_class),
        )
        lines[code] = "\t".join([" ".join(cell.split()) for cell in row])
        return edition

    editions = list(read_rows([path], add_row, ("code", "title"), _OPTIONAL_COLUMNS))
    if not lines:
        raise ClinicasError(f"{path}: the code book has no codes")
    return CodeBook(system, path, group_rows(lines | {"edition": next(filter(None, editions), path.name)}), class_rules)
