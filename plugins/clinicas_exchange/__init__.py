"""Readers and writers of XMI and JSON CAS, for UIMA, cTAKES and INCEpTION, and the import of medspaCy rules."""

from collections.abc import Callable

from clinicas import FolderWriter, Reader, hookimpl
from clinicas_exchange.ctakes.writer import CtakesWriter
from clinicas_exchange.inception.writer import InceptionWriter
from clinicas_exchange.medspacy.command import import_medspacy
from clinicas_exchange.readers import CtakesReader, InceptionReader, JsonCasReader, XmiReader
from clinicas_exchange.writers import JsonCasWriter, XmiWriter


@hookimpl
def clinicas_readers() -> list[type[Reader]]:
    return [XmiReader, JsonCasReader, CtakesReader, InceptionReader]


@hookimpl
def clinicas_writers() -> list[type[FolderWriter]]:
    return [XmiWriter, JsonCasWriter, CtakesWriter, InceptionWriter]


@hookimpl
def clinicas_commands() -> list[Callable[..., object]]:
    return [import_medspacy]
