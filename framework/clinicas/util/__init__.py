"""Errors, limits, files, tables and caches."""

lazy from clinicas.util.atomic_write import write_atomically
lazy from clinicas.util.cache import map_cache
lazy from clinicas.util.cell_values import AwareDatetime, decode_cells, encode_cells
lazy from clinicas.util.csv_rows import Quoting, UnquotedRow, get_cell_shape
lazy from clinicas.util.csv_writer import write_csv
lazy from clinicas.util.data_tables import BOOLEAN_WORDS, parse_rows, parse_yes_no, read_rows
lazy from clinicas.util.dates import find_service_date, parse_date, rank_date_key
lazy from clinicas.util.duckdb_connection import connect_duckdb
lazy from clinicas.util.garbage_collection import pause_garbage_collection
lazy from clinicas.util.number_range import NumberRange, parse_expected_value
lazy from clinicas.util.packed_mapping import PackedMapping, pack_mapping
lazy from clinicas.util.patient_ids import MISSING_IDS, find_patient_keys
lazy from clinicas.util.tables import MissingColumnError
lazy from clinicas.util.urls import redact_url
lazy from clinicas.util.version import VERSION
lazy from clinicas.util.xml import ILLEGAL_CHARACTERS, iterate_elements, parse_xml, replace_illegal_characters

__all__ = [
    "BOOLEAN_WORDS",
    "ILLEGAL_CHARACTERS",
    "MISSING_IDS",
    "VERSION",
    "AwareDatetime",
    "MissingColumnError",
    "NumberRange",
    "PackedMapping",
    "Quoting",
    "UnquotedRow",
    "connect_duckdb",
    "decode_cells",
    "encode_cells",
    "find_patient_keys",
    "find_service_date",
    "get_cell_shape",
    "iterate_elements",
    "map_cache",
    "pack_mapping",
    "parse_date",
    "parse_expected_value",
    "parse_rows",
    "parse_xml",
    "parse_yes_no",
    "pause_garbage_collection",
    "rank_date_key",
    "read_rows",
    "redact_url",
    "replace_illegal_characters",
    "write_atomically",
    "write_csv",
]
