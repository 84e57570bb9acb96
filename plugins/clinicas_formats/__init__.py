"""Readers and writers for text, tables, JSON Lines and annotated corpora."""

from clinicas import FileWriter, FolderWriter, Reader, TextExtractor, UrlWriter, hookimpl
from clinicas_formats.brat.reader import BratReader
from clinicas_formats.brat.writer import BratWriter
from clinicas_formats.containers.ccda import CcdaReader
from clinicas_formats.containers.extractors import HtmlExtractor, RtfExtractor
from clinicas_formats.containers.fhir_reader import FhirReader
from clinicas_formats.containers.file_readers import DocxReader, HtmlReader, PdfReader, RtfReader
from clinicas_formats.containers.hl7_reader import Hl7Reader
from clinicas_formats.fhir_writer import FhirWriter
from clinicas_formats.jsonl import JsonLinesReader, JsonLinesWriter, JsonReader
from clinicas_formats.omop import OmopWriter
from clinicas_formats.pubtator import PubTatorReader, PubTatorWriter
from clinicas_formats.share import ShareReader, ShareWriter
from clinicas_formats.sql_reader import SqlReader
from clinicas_formats.sql_writer import SqlWriter
from clinicas_formats.table_reader import TableReader
from clinicas_formats.table_writers import CsvWriter, ParquetWriter, TsvWriter
from clinicas_formats.text import TextReader


@hookimpl
def clinicas_readers() -> list[type[Reader]]:
    containers: list[type[Reader]] = [HtmlReader, RtfReader, DocxReader, PdfReader, Hl7Reader, CcdaReader, FhirReader]
    records: list[type[Reader]] = [JsonLinesReader, JsonReader, TableReader, SqlReader]
    return [*containers, TextReader, *records, BratReader, PubTatorReader, ShareReader]


@hookimpl
def clinicas_extractors() -> list[type[TextExtractor]]:
    return [RtfExtractor, HtmlExtractor]


@hookimpl
def clinicas_writers() -> list[type[FileWriter | FolderWriter | UrlWriter]]:
    return [
        JsonLinesWriter,
        CsvWriter,
        TsvWriter,
        ParquetWriter,
        SqlWriter,
        OmopWriter,
        FhirWriter,
        BratWriter,
        PubTatorWriter,
        ShareWriter,
    ]
