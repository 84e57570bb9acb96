"""The schema of a cohort query. See docs/cohorts.md."""

from collections.abc import Iterator
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from clinicas import Many, Settings
from clinicas.pipeline import ExpectedValues

FORMAT_VERSION = 1
_MAX_DAYS = 100_000

IsoDate = Annotated[date, BeforeValidator(lambda value: date.fromisoformat(str(value)))]
DayCount = Annotated[int, Field(ge=-_MAX_DAYS, le=_MAX_DAYS)]


class _Window(Settings):
    start: Any
    until: Any

    @model_validator(mode="after")
    def _validate_order(self) -> Self:
        if self.start > self.until:
            raise ValueError("`from` is after `until`")
        return self


class DateWindow(_Window):
    start: IsoDate = Field(default=date.min, alias="from")
    until: IsoDate = date.max


class RelativeWindow(_Window):
    of: str
    """The name of an earlier criterion. Day 0 is the date of its first matching note."""
    start: DayCount = Field(default=-_MAX_DAYS, alias="from")
    until: DayCount = _MAX_DAYS


class Criterion(Settings):
    """True for a patient if every specified key is true."""

    name: str | None = None
    has: str | None = None
    concept: Many[str] = ()
    exclude: Many[str] = ()
    descendants: bool = True
    code: Many[str] = ()
    where: dict[str, ExpectedValues] = {}
    sections: Many[str] = ()
    occurrence: Literal["any", "latest"] | None = None
    min_notes: int = Field(default=1, ge=1, le=1_000_000)

    meta: dict[str, ExpectedValues] = {}
    dates: DateWindow | None = None
    days: RelativeWindow | None = None

    all: tuple[Criterion, ...] = ()
    any: tuple[Criterion, ...] = ()
    not_: Criterion | None = Field(default=None, alias="not")

    @property
    def type_name(self) -> str | None:
        """The annotation type, or None if the criterion tests only notes or nested criteria."""
        return self.has or ("Code" if self.code else "Mention" if self.concept else None)

    @property
    def has_children(self) -> bool:
        return bool(self.all or self.any or self.not_)

    def iterate_criteria(self) -> Iterator[Criterion]:
        """Yield this criterion and all that are nested in it."""
        yield self
        for child in (*self.all, *self.any, *filter(None, [self.not_])):
            yield from child.iterate_criteria()

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        keys = self.model_fields_set
        if not (self.type_name or self.has_children or self.meta or self.dates or self.days):
            raise ValueError("a criterion needs `has`, `concept`, `code`, `meta`, `dates`, `all`, `any` or `not`")
        if empty_keys := [key for key in sorted(keys) if getattr(self, key) in ((), None, {})]:
            raise ValueError(f"`{empty_keys[0].rstrip('_')}` is empty")
        leaf_keys = {"where", "exclude", "descendants", "sections", "occurrence"}
        leaf_keys |= {"name", "min_notes"} if self.has_children else set()
        if not self.type_name and (misplaced := sorted(keys & leaf_keys)):
            raise ValueError(f"`{misplaced[0]}` requires `has`, `concept` or `code` beside it")
        if (self.code and self.type_name != "Code") or (self.concept and self.type_name == "Code"):
            raise ValueError("`code` needs a criterion of its own. Combine criteria with `all` or `any`")
        if self.occurrence == "latest" and self.type_name == "Code":
            raise ValueError("`occurrence: latest` does not apply to codes")
        return self


class Query(Criterion):
    format: int = FORMAT_VERSION
    description: str = ""

    @field_validator("format")
    @classmethod
    def _validate_version(cls, version: int) -> int:
        if version > FORMAT_VERSION:
            raise ValueError(f"this release reads queries up to version {FORMAT_VERSION}. Upgrade Clinicas")
        return version
