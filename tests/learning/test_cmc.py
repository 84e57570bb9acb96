"""The CMC XML format and the results table."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import clinicas
from clinicas import ClinicasError, Document
from clinicas_coding.cmc.results_table import compute_agreement, format_results
from clinicas_coding.cmc.xml_format import ChallengeReader, ChallengeWriter
from clinicas_types import Column, Section
from learning_corpora import REPORTS, build_corpus, format_report
from support import ROOT, load_pipeline, run_cli

SAMPLE = ROOT / "docs/examples/coded-reports.xml"
VOTES = """<docs><doc id="7"><codes>
<code origin="A" type="ICD-9-CM">786.2</code><code origin="A" type="ICD-9-CM">780.6</code>
<code origin="B" type="ICD-9-CM">786.2</code><code origin="B" type="ICD-9-CM">486</code>
<code origin="C" type="ICD-9-CM">780.6</code>
</codes><texts><text type="CLINICAL_HISTORY">Cough &amp; fever.</text><text type="IMPRESSION">Clear.</text></texts>
</doc></docs>"""
allow_fixture_reuse = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def write_and_read(docs, path):
    writer = ChallengeWriter()
    with path.open("wb") as out:
        writer.finish([writer.render(doc).part for doc in docs], out)
    return list(clinicas.read(path))


def test_majority_codes_are_gold_and_parts_become_sections(write_file):
    (doc,) = clinicas.read(write_file("votes.xml", VOTES))
    assert (doc.id, [label.code for label in doc.codes]) == ("7", ["786.2", "780.6"])
    sections = [(section.name, section.text.strip()) for section in load_pipeline("text")(doc).select(Section)]
    assert sections == [("indication", "Cough & fever."), ("impression", "Clear.")]
    assert compute_agreement([doc]) == pytest.approx({("A", "B"): 0.5, ("A", "C"): 2 / 3, ("B", "C"): 0})


def test_explicit_majority_takes_precedence(write_file):
    (doc,) = clinicas.read(write_file("votes.xml", VOTES.replace('"C"', '"CMC_MAJORITY"')))
    assert [label.code for label in doc.codes] == ["780.6"]


def test_corpus_round_trip(tmp_path):
    docs = list(clinicas.read(SAMPLE))
    assert list(map(clinicas.to_record, write_and_read(docs, tmp_path / "out.xml"))) == list(
        map(clinicas.to_record, docs)
    )


def test_writer_outputs_sections_and_predicted_codes(tmp_path):
    (doc,) = write_and_read([load_pipeline("cmc-cascade")(format_report("Cough.", "Pneumonia."))], tmp_path / "out.xml")
    assert [(column.name, column.text) for column in doc.select(Column)] == [
        ("clinical_history", "Cough."),
        ("impression", "Pneumonia."),
    ]
    assert doc.meta == {"coders": {"CLINICAS": ["486"]}}


@allow_fixture_reuse
@given(text=st.text())
def test_writer_preserves_text_length(text, tmp_path):
    (doc,) = write_and_read([Document(text, "1")], tmp_path / "out.xml")
    assert all(new in (old, " ") for old, new in zip(text, doc.text, strict=True))


@allow_fixture_reuse
@given(offset=st.integers(0, len(VOTES)), deleted_count=st.integers(0, 30), inserted=st.binary(max_size=4))
def test_corrupt_file_error_contains_no_note_text(offset, deleted_count, inserted, write_file):
    reader, data = ChallengeReader(), VOTES.encode()
    path = write_file("bad.xml", data[:offset] + inserted + data[offset + deleted_count :])
    try:
        docs = [reader.parse(raw) for raw in reader.split(path, "x")]
    except ClinicasError as error:
        assert "fever" not in str(error)
    else:
        assert len(docs) == 1


def test_other_xml_is_not_detected_as_cmc(write_file):
    assert not ChallengeReader().can_read(write_file("cas.xml", '<xmi:XMI xmlns:xmi="http://www.omg.org/XMI"/>'))
    assert ChallengeReader().can_read(write_file("votes.XML", VOTES, "utf-16"))


def test_malformed_xml_is_not_read_as_text(write_file):
    with pytest.raises(ClinicasError, match="line 2: this is not well-formed XML"):
        list(clinicas.read(write_file("late.xml", '\n<?xml version="1.0"?>' + VOTES)))


def test_entities_are_not_resolved(write_file):
    external_file = write_file("external_file.txt", "unrelated")
    xml = f'<!DOCTYPE docs [<!ENTITY other SYSTEM "{external_file.as_uri()}">]>' + VOTES.replace("&amp;", "&other;")
    with pytest.raises(ClinicasError, match="entities are not supported"):
        list(clinicas.read(write_file("entity.xml", xml)))


def test_results_table_lists_five_systems():
    rows = [line.split("|")[1].strip() for line in format_results(build_corpus(REPORTS), splits=1)]
    assert rows[2:] == ["BL", "RULE", "CASCADE", "LEARN", "CASCADE+LEARN"]


def test_command_prints_agreement_between_coders(write_file):
    # Coders A and B agree on 1 of their 2 codes each, and the majority codes equal those of A.
    elements = [VOTES.removeprefix("<docs>").removesuffix("</docs>").replace("7", digit, 1) for digit in "12345"]
    corpus_path = write_file("votes.xml", f"<docs>{''.join(elements)}</docs>")
    output = run_cli("cmc-table", corpus_path, "--splits", 1).stdout
    for line in ("micro-F1: 0.389 on average", "A and B: 0.500", "A and C: 0.667", "A and the majority: 1.000"):
        assert line in output
