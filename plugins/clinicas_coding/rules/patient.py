"""Facts about the patient that select codes, such as age, sex, gestational age and body mass index."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from clinicas import Document, normalize_header
from clinicas_coding.rules.vocabulary import LEFT, RIGHT, Words
from clinicas_types import Offsets

ADULT_AGE, _MAX_NEWBORN_AGE = 18, 28 / 365
_INTRODUCTION_LENGTH = 2000
"""Characters. A later age is more often a relative's."""
_YEARS_PER_UNIT = frozendict(y=1, m=1 / 12, w=7 / 365, d=1 / 365)
_SEXES = frozendict.fromkeys(("m", "male", "man", "boy", "gentleman"), "male") | frozendict.fromkeys(
    ("f", "female", "woman", "girl", "lady"), "female"
)
_SEX = "|".join(_SEXES)
_AGE_AND_SEX = re.compile(
    rf"\b(?P<age>\d{{1,3}})[ -]*(?:(?P<unit>year|yr|month|mo|week|wk|day)s?[ -]*old|y[./]?o\b\.?|(?=[MF]\b(?!/)))"
    rf"(?:(?:[ ,]+[a-z-]+){{0,3}}?[ ,]*(?P<sex>{_SEX})\b)?",
    re.IGNORECASE,
)
_OTHER_AGE_BEFORE = re.compile(r"\b(?:his|her|their|my|has an?|with an?|under|over)\s+$", re.IGNORECASE)
_AGE_FIELD = re.compile(r"(?:^|[\n.;,] *)age:? +(\d{1,3})\b(?! *(?:mo|w|d))", re.IGNORECASE)
_SEX_FIELD = re.compile(rf"\b(?:sex|gender): *({_SEX})\b", re.IGNORECASE)
_HANDEDNESS = re.compile(r"\b(right|left)[ -]hand(?:ed|[ -]dominant)", re.IGNORECASE)
_BMI = re.compile(
    r"\b(?:BMI|body mass index)\b(?:\W|of|is|was|today|now){1,8}?"
    r"(?<![<>])(\d\d(?:\.\d+)?)\b(?!%|th)",
    re.IGNORECASE,
)
_EXTRA_DAYS = r"\+\d?| plus|(?:[ -]| and )\d/7(?:ths?)?|(?<=\d\d)-[0-6]"
_WEEKS = rf"(\d\d?)(?:{_EXTRA_DAYS})?[ -]*(?:weeks?|wks?|w)(?:'| ?(?:and )?\d ?d(?:ays?)?)?\b'?"
_GESTATIONAL_AGE = re.compile(
    rf"\b{_WEEKS}\W*(?:of )?(?:pregnan|gestation|E?GA\b)"
    rf"|\b(?:pregnan\w+|IUP|G\d+ ?P\d+|E?GA|gestational age)\b\W*"
    rf"(?:(?:female|woman|currently|now|is|at|of)\W+){{0,3}}{_WEEKS}(?! ago)",
    re.IGNORECASE,
)
_BARE_WEEKS = re.compile(rf"[^.\n]{{0,50}}?(?:,|\bat) +({_WEEKS})(?! ?(?:ago|postpartum|post|pp|after))", re.IGNORECASE)
_GRAVIDITY = re.compile(
    r"\b(?:(?:G|gravida )(?P<count>\d\d?)[ ,]*P(?:ara)? ?\d|primigravid|(?P<multiple>multigravid|multipar)"
    r"|(?<!her )(?<!in )first pregnancy|this is her first pregnancy)",
    re.IGNORECASE,
)
_LOSS = r"(?:LOC|loss of consciousness|lost consciousness|unconscious(?:ness)?)"
_DURATION = r"(\d{1,3}|a few|several)[ -]?(sec|min|h(?:ou)?r)[a-z]*+(?! (?:ago|prior|earlier|later|after|before))"
_CONNECTOR = r"(?:of|for|lasting|lasted|x|about|approximately|under|less than|[<~]|\d+ ?(?:-|to))"
_TIMED_LOSS = re.compile(
    rf"\b{_LOSS}[ ,(]*(?:{_CONNECTOR} ?)*{_DURATION}"
    rf"|\b{_DURATION}(?: of)? {_LOSS}|\b(?:brief|momentary) {_LOSS}",
    re.IGNORECASE,
)
_MINUTES_PER_UNIT = frozendict(s=1 / 60, m=1, h=60)
_FEW = 3
_SELF_HARM = re.compile(
    r"\b(?:suicide attempt|attempted suicide|self[ -]harm"
    r"|(?:kill|harm) (?:him|her|them)sel|end (?:his|her|their) life)",
    re.IGNORECASE,
)
_DENIAL_OR_HISTORY = re.compile(
    r"\b(?:no|not|never|den\w+|without|history|prior|previous|past)\b[^.\n]*$", re.IGNORECASE
)
_PAST_PREGNANCY = re.compile(
    r"\b(?:born|birth|deliver|(?:prior|previous)(?![\w ]*(?:cesarean|c-section)[\w ]*,)|last preg|history|miscarr|loss"
    r"|prema|preterm infant|ex\b|wife|partner)[^.\n]*$",
    re.IGNORECASE,
)


class Measurement(NamedTuple):
    value: float
    span: Offsets


class Patient(NamedTuple):
    age: float | None
    """In years."""
    sex: str | None

    @property
    def words(self) -> Words:
        """The words by which code titles and rule tables refer to this patient."""
        age = ADULT_AGE if self.age is None else self.age
        return frozenset(filter(None, (self.sex, "child" * (age < ADULT_AGE), "newborn" * (age <= _MAX_NEWBORN_AGE))))


def read_patient(doc: Document) -> Patient:
    """Return the age and sex in the metadata of `doc`, or else in the beginning of its text."""
    text, age, sex = doc.text[:_INTRODUCTION_LENGTH], None, ""
    for match in _AGE_AND_SEX.finditer(text):
        if not _OTHER_AGE_BEFORE.search(text, max(match.start() - 10, 0), match.start()) and _is_age(match):
            age, sex = int(match["age"]) * _YEARS_PER_UNIT[(match["unit"] or "y")[0].lower()], match["sex"] or ""
            break
    if age is None and (field := _AGE_FIELD.search(text)):
        age = int(field[1])
    if not sex and (field := _SEX_FIELD.search(text)):
        sex = field[1]
    stated_age = _get_meta_value(doc.meta, "age", "patientage", "ageyears")
    if re.fullmatch(r"\d{1,3}(\.\d+)?", stated_age) and (age is None or float(stated_age) >= 1):
        age = float(stated_age) or 0.5  # an age of 0 years does not imply a newborn
    return Patient(age, _SEXES.get(_get_meta_value(doc.meta, "sex", "gender", "patientsex")) or _SEXES.get(sex.lower()))


def find_dominant_side(doc: Document) -> str:
    """Return the side of the dominant hand. The guidelines assume the right."""
    match = _HANDEDNESS.search(doc.text)
    return LEFT if match and match[1].lower() == LEFT else RIGHT


def states_self_harm(doc: Document) -> bool:
    matches = _SELF_HARM.finditer(doc.text)
    return any(not _DENIAL_OR_HISTORY.search(doc.text, max(match.start() - 40, 0), match.start()) for match in matches)


def find_body_mass_index(doc: Document) -> Measurement | None:
    """Return the last body mass index in `doc`, which is the one nearest to the assessment."""
    matches = list(_BMI.finditer(doc.text))
    return Measurement(float(matches[-1][1]), matches[-1].span()) if matches else None


def find_unconscious_minutes(doc: Document) -> float | None:
    """Return the duration of a loss of consciousness. "Brief" counts as a few minutes."""
    if not (match := _TIMED_LOSS.search(doc.text)):
        return None
    count, unit = match[1] or match[3] or "", match[2] or match[4] or "minutes"
    return (int(count) if count.isdigit() else _FEW) * _MINUTES_PER_UNIT[unit[0].lower()]


def find_gravidity(doc: Document) -> int | None:
    """Return the number of pregnancies, including the current one. "Multigravida" gives 2."""
    match = _GRAVIDITY.search(doc.text)
    return int(match["count"] or (2 if match["multiple"] else 1)) if match else None


def find_gestational_age(doc: Document, obstetric_spans: Iterable[Offsets]) -> Measurement | None:
    """Return the completed weeks of the patient's current pregnancy.

    A bare number of weeks counts if it follows one of the `obstetric_spans`, as in "preeclampsia at 35 weeks".
    """
    matches = [
        Measurement(int(match[1] or match[2]), match.span())
        for match in _GESTATIONAL_AGE.finditer(doc.text)
        if not _PAST_PREGNANCY.search(doc.text, max(match.start() - 60, 0), match.start())
    ]
    bare_matches = filter(None, (_BARE_WEEKS.match(doc.text, end) for _, end in obstetric_spans))
    return max(matches or [Measurement(int(match[2]), match.span(1)) for match in bare_matches], default=None)


def _is_age(match: re.Match[str]) -> bool:
    """Return False for a temperature such as "99 F", and for the age of a wound or an injury."""
    is_years = (match["unit"] or "y")[0].lower() == "y"
    is_temperature = not match["unit"] and match[0][-1] in "Ff" and int(match["age"]) >= 95
    return not is_temperature and (is_years or bool(match["sex"]) or match.start() < 100)


def _get_meta_value(meta: Mapping[str, Any], *names: str) -> str:
    values = (value for key, value in meta.items() if normalize_header(str(key)) in names and value is not None)
    return str(next(values, "")).strip().lower()
