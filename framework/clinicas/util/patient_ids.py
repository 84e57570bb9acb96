"""Patient ids in the `meta` of a document."""

from collections.abc import Collection

from clinicas.util.tables import normalize_header

MISSING_IDS = ("", "none", "null", "nan", "na", "n/a", "<na>", "unknown")
_PATIENT_KEYS = ("patientid", "patient", "personid", "subjectid", "patid", "ptid", "mrn", "medicalrecordnumber")


def find_patient_keys(keys: Collection[str], column: str | None = None) -> list[str]:
    """Return the `keys` that name `column` or, by default, a patient id, in descending priority."""
    names = [normalize_header(column)] if column else _PATIENT_KEYS
    return [key for name in names for key in keys if normalize_header(key) == name]
