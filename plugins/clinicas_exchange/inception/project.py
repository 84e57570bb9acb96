"""Select the gold annotations in a project export."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import orjson

from clinicas import ClinicasError, suggest
from clinicas_exchange.archives import Archive, Entry

MANIFEST_PATTERN = re.compile(r"(?:(.*)/)?exportedproject\d*\.json")
CURATED = "curated"

CURATOR, INITIAL_CAS = "CURATION_USER", "INITIAL_CAS"
_NO_CAS_ERROR = (
    "this project export has no XMI or JSON CAS, only {} files, which Clinicas cannot read. In INCEpTION, go to "
    "Settings, Export, and export a backup again with 'UIMA CAS XMI (XML 1.0)' as its secondary format."
)


@dataclass(frozen=True)
class AnnotationSet:
    """One user's annotations of one document."""

    document: str
    user: str
    finished: bool
    entry: Entry


@dataclass(frozen=True)
class GoldSelector:
    annotators: Sequence[str] = ()
    """In order of preference."""
    unfinished: bool = False

    def select_gold(self, archive: Archive, manifest: str) -> tuple[list[AnnotationSet], Counter[str]]:
        """Return the gold annotation set of each document that has one, and the skip counts by reason."""
        documents, candidates = _read_annotation_sets(archive, manifest)
        users = {candidate.user for candidate in candidates}
        for name in self.annotators:
            if name not in users:
                raise ClinicasError(f"the project has no annotations by '{name}'. {suggest(name, users)}")
        by_document = defaultdict[str, list[AnnotationSet]](list)
        for candidate in candidates:
            by_document[candidate.document].append(candidate)
        selected, skipped = [], Counter[str]()
        for name in sorted({*documents, *by_document}):
            gold = self._select_candidate(by_document[name])
            selected += [gold] if gold else []
            skipped.update(self._get_skip_reason(candidate) for candidate in by_document[name] if candidate is not gold)
            skipped["documents skipped, since they have no gold annotations"] += gold is None
        if not selected:
            criterion = f"finished by {' or '.join(self.annotators)}" if self.annotators else "curated or finished"
            raise ClinicasError(
                f"none of the project's {len(documents):,} documents is {criterion}. --unfinished reads the others."
            )
        return selected, +skipped

    def _select_candidate(self, candidates: list[AnnotationSet]) -> AnnotationSet | None:
        usable = {candidate.user: candidate for candidate in candidates if candidate.finished or self.unfinished}
        preferred = next((usable[name] for name in self.annotators or [CURATED] if name in usable), None)
        if preferred or self.annotators:
            return preferred
        if len(usable) > 1:
            raise ClinicasError(
                f"several annotators have annotated {candidates[0].document}, and it is not curated. Choose with "
                f"--annotator, from: {', '.join(sorted(usable))}. Repeat the option to give an order of preference, "
                f"in which `{CURATED}` denotes the curator."
            )
        return next(iter(usable.values()), None)

    def _get_skip_reason(self, candidate: AnnotationSet) -> str:
        if not (candidate.finished or self.unfinished):
            return "unfinished annotations of a document skipped (--unfinished reads them)"
        return "additional annotations of a document skipped (--annotator chooses)"


def _read_annotation_sets(archive: Archive, manifest: str) -> tuple[list[str], list[AnnotationSet]]:
    try:
        project = orjson.loads(archive.read(manifest))
        states = {document["name"]: document["state"] for document in project["source_documents"]}
        records = project["annotation_documents"]
        finished = {(record["name"], record["user"]) for record in records if record["state"] == "FINISHED"}
    except ValueError, KeyError, TypeError:
        raise ClinicasError(f"{manifest} is not an INCEpTION project manifest") from None
    finished |= {(name, CURATED) for name, state in states.items() if state == "CURATION_FINISHED"}
    root = PurePosixPath(manifest).parent
    paths = [PurePosixPath(name) for name in archive.names if PurePosixPath(name).is_relative_to(root)]
    exported = [path for path in paths if path.relative_to(root).parts[0] in ("annotation", "curation")]
    candidates = []
    for path in exported:
        document = "/".join(path.relative_to(root).parts[1:-1])
        for entry in archive.iterate_entries([str(path)]):
            user = _get_user(path.relative_to(root).parts[0], entry)
            candidates.append(AnnotationSet(document, user, (document, user) in finished, entry))
    if not candidates:
        suffixes = sorted({".ser", *(path.suffix for path in exported)})
        raise ClinicasError(_NO_CAS_ERROR.format(" and ".join(suffixes)))
    return list(states), [candidate for candidate in candidates if candidate.user != INITIAL_CAS]


def _get_user(directory: str, entry: Entry) -> str:
    stem = PurePosixPath(entry.name).stem
    return CURATED if stem == CURATOR or (directory == "curation" and stem != INITIAL_CAS) else stem
