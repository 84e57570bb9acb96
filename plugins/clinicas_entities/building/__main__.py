"""Build the lexicons of medications, measurements, procedures and anatomical sites."""

import lzma
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import orjson
import typer
from ruamel.yaml import YAML

from clinicas import normal_form, normalize_header, phrase_key
from clinicas.util import write_atomically
from clinicas_entities.building.concept import ConceptRecord
from clinicas_entities.building.curated_terms import expand_terms, read_curated_terms
from clinicas_entities.building.drugs import merge_drugs
from clinicas_entities.building.sources import Sources

_DIRECTORY = Path(__file__).parent
_CODE_VOCABULARIES = {"medications": "RXNORM", "measurements": "LNC", "procedures": "", "sites": ""}
_MESH_TREES = {"medications": "D", "measurements": "E", "procedures": "E", "sites": "A"}
_SEMANTIC_TYPES = {"medications": "T121", "measurements": "T059", "procedures": "T061", "sites": "T017"}
_ANALYTE_FORMS = "{|serum|plasma|blood|fasting|random} NAME {|level|concentration}"
_VALUE_STARTS = expand_terms(
    "0, /, :, =, -, +, <, >, ~, (, of, is, was, at, in, to, now, today, up, down, level, remains"
)
_CONTEXT_FIELDS = ("after", "before", "not_after", "not_before")

type Context = Mapping[str, list[str]]


def collect_concepts(lexicon_name: str, sources: Sources, conventions: Mapping[str, Any]) -> list[ConceptRecord]:
    """Return the concepts of one lexicon in order of precedence: curated ones first."""
    records = list(read_curated_terms(_DIRECTORY / f"{lexicon_name}.terms", _CODE_VOCABULARIES[lexicon_name]))
    if lexicon_name == "medications":
        merge_drugs(records, sources.read_drugs(), conventions["stems"])
    mesh_codes = sources.read_mesh_codes(_MESH_TREES[lexicon_name])
    for record in records:
        if code := mesh_codes.get(phrase_key(record.name)):
            record.codes.append(code)
        if "analyte" in record.labels:
            names = [term for term in record.terms if term[0] not in "?="]
            record.terms += [term for name in names for term in expand_terms(_ANALYTE_FORMS.replace("NAME", name))]
    if subtrees := conventions["mesh"].get(lexicon_name):
        by_code = {code: record for record in reversed(records) for code in record.codes}
        for record in sources.read_mesh(**subtrees):
            if existing := by_code.get(record.codes[0]):
                existing.terms += record.terms
            else:
                records.append(record)
    return records


def create_rows(
    lexicon_name: str, records: Iterable[ConceptRecord], blocked: list[str], contexts: Mapping[str, Context]
) -> Iterator[list[Any]]:
    """Yield the rows of a packaged lexicon. A term belongs to the first concept that has it."""
    used_keys = set(map(phrase_key, blocked))
    yield ["BLOCKED", "blocked", None, [], [], [], [[term, 0, None] for term in blocked], {}, True]
    for record in records:
        terms, record_keys = [], set()
        for term in dict.fromkeys(record.terms):
            text = term.lstrip("?=")
            key = phrase_key(text)
            if key not in used_keys and (key not in record_keys or "=" in term):
                record_keys.add(key)
                terms.append([text, 0, _create_constraint(term, contexts.get(text, {}))])
        used_keys |= record_keys
        features = {}
        if lexicon_name == "medications":
            features["ingredient"] = "" if record.is_class else record.name.lower()
            features[normalize_header("drug_classes")] = ";".join(record.labels)
        semantic_type = "T060" if "diagnostic" in record.labels else _SEMANTIC_TYPES[lexicon_name]
        concept_id = next(filter(None, [record.cui, *record.codes, f"TERM:{record.name.lower()}"]))
        if terms:
            yield [concept_id, record.name, record.cui, [semantic_type], record.codes, [], terms, features, False]


def _create_constraint(term: str, context: Context) -> list[Any] | None:
    """Return the match constraint of `term` in stored field order, or None if it has none."""
    text = term.lstrip("?=")
    if term.startswith("?"):
        context = {"before": _VALUE_STARTS, **context}
    if text == term and not context:
        return None
    neighbors = [[normal_form(word) or "-" for word in context.get(name, ())] for name in _CONTEXT_FIELDS]
    return [[text] if "=" in term else [], *neighbors, text in ("US", "PET", "MAP", "AKA"), []]


def build_lexicons(
    wheels: Annotated[Path, typer.Argument(help="The directory for the terminologies' wheels.")],
) -> None:
    sources, conventions = Sources(wheels), YAML(typ="safe").load(_DIRECTORY / "conventions.yaml")
    for name in _CODE_VOCABULARIES:
        records = collect_concepts(name, sources, conventions)
        blocked = expand_terms(conventions["blocked"][name])
        rows = list(create_rows(name, records, blocked, conventions["contexts"][name]))
        with write_atomically(_DIRECTORY.parent / "data" / f"{name}.jsonl.xz") as temp_path:
            temp_path.write_bytes(lzma.compress(b"".join(orjson.dumps(row) + b"\n" for row in rows)))
        cui_count, term_count = sum(bool(row[2]) for row in rows), sum(len(row[6]) for row in rows[1:])
        print(f"{name}: {len(rows) - 1:,} concepts, {cui_count:,} with a CUI, and {term_count:,} terms")


if __name__ == "__main__":
    typer.run(build_lexicons)
