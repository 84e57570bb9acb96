"""Maps concepts to OMOP concept ids, with the tables of an Athena download."""

import glob
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

lazy import duckdb

from clinicas import ClinicasError
from clinicas.util import connect_duckdb

_VOCABULARY_IDS = frozendict(
    SNOMEDCT_US="SNOMED", RXNORM="RxNorm", LNC="LOINC", MSH="MeSH", ICD10CM="ICD10CM", ICD9CM="ICD9CM"
)
_DOMAINS = frozendict(
    Mention="Condition",
    Medication="Drug",
    Measurement="Measurement",
    Procedure="Procedure",
    AnatomicalSite="Spec Anatomic Site",
)
_TABLE_COLUMNS = frozendict(
    CONCEPT=("concept_id", "concept_name", "domain_id", "vocabulary_id", "standard_concept", "concept_code"),
    CONCEPT_RELATIONSHIP=("concept_id_1", "concept_id_2", "relationship_id", "invalid_reason"),
)
_READ_TABLE = "read_csv(?, delim = '\t', quote = '', escape = '', header = true, all_varchar = true)"


class ConceptKey(NamedTuple):
    type_name: str
    name: str
    """In lower case."""
    codes: tuple[str, ...]


class AthenaVocabulary:
    def __init__(self, directory: Path) -> None:
        files = {path.name.upper(): path for path in directory.glob("*")}
        self._directory, self._patterns = directory, {}
        for table, columns in _TABLE_COLUMNS.items():
            if (path := files.get(f"{table}.CSV")) is None:
                raise ClinicasError(f"{directory} has no {table}.csv. Select the directory of an Athena download.")
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                if not set(file.readline(1000).lower().strip().split("\t")).issuperset(columns):
                    raise ClinicasError(f"{path}: expected Athena's tab-separated columns {', '.join(columns)}")
            self._patterns[table] = glob.escape(str(path))

    def map_concepts(self, keys: Collection[ConceptKey]) -> dict[ConceptKey, tuple[int, int]]:
        """Return the standard and the source concept id for each of `keys`. An id is 0 if there is no match."""
        codes = {code for key in keys for code in _convert_codes(key.codes)}
        try:
            concepts, mappings = self._read_rows(codes, {key.name for key in keys})
        except duckdb.Error as error:
            raise ClinicasError(f"{self._directory}: {str(error).splitlines()[0]}") from None
        targets: dict[int, set[int]] = defaultdict(set)
        for source_id, standard_id in mappings:
            targets[source_id].add(standard_id)
        by_code = {code: (id, name) for id, name, _, code, _ in concepts}
        by_name: dict[tuple[str | None, str], list[int]] = defaultdict(list)
        for id, name, domain, _, is_standard in concepts:
            if is_standard:
                targets[id] = {id}
                by_name[domain, name].append(id)

        def select_ids(key: ConceptKey) -> tuple[int, int]:
            sources = [by_code[code] for code in _convert_codes(key.codes) if code in by_code]
            # Cross-references include narrower concepts, so prefer an equal name, and then a majority.
            ids = [id for id, name in sources if name == key.name and len(targets[id]) == 1]
            ids = ids or by_name[_DOMAINS.get(key.type_name), key.name] or [id for id, _ in sources]
            votes = Counter(min(targets[id]) for id in ids if len(targets[id]) == 1).most_common(2)
            if not votes or (len(votes) == 2 and votes[0][1] == votes[1][1]):
                return 0, ids[0] if len(ids) == 1 else 0
            return votes[0][0], next(id for id in ids if targets[id] == {votes[0][0]})

        return {key: select_ids(key) for key in keys}

    def _read_rows(
        self, codes: Collection[str], names: Collection[str]
    ) -> tuple[list[tuple[int, str, str, str, bool]], list[tuple[int, int]]]:
        with connect_duckdb() as connection:
            concepts = connection.execute(
                f"""
                SELECT concept_id::BIGINT, lower(concept_name) AS name, domain_id,
                       vocabulary_id || ':' || concept_code AS code, standard_concept = 'S' AS is_standard
                FROM {_READ_TABLE}
                WHERE code IN (SELECT unnest(?::VARCHAR[])) OR (is_standard AND name IN (SELECT unnest(?::VARCHAR[])))
                """,
                [self._patterns["CONCEPT"], list(codes), list(names)],
            ).fetchall()
            mappings = connection.execute(
                f"""
                SELECT concept_id_1::BIGINT, concept_id_2::BIGINT FROM {_READ_TABLE}
                WHERE relationship_id = 'Maps to' AND invalid_reason IS NULL
                      AND concept_id_1 IN (SELECT unnest(?::VARCHAR[]))
                """,
                [self._patterns["CONCEPT_RELATIONSHIP"], [str(row[0]) for row in concepts]],
            ).fetchall()
        return concepts, mappings


def _convert_codes(codes: Iterable[str]) -> list[str]:
    """Return `codes` with OMOP's vocabulary ids, in the order of `_VOCABULARY_IDS`."""
    pairs = [code.partition(":") for code in codes]
    return [f"{id}:{code}" for name, id in _VOCABULARY_IDS.items() for prefix, _, code in pairs if prefix == name]
