import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import clinicas
from clinicas import SPAN_MISMATCH_WARNING, ClinicasError, Document, read_text
from clinicas.testing import check_annotator
from clinicas_concepts.metamap.annotator import MetaMap
from clinicas_concepts.metamap.offset_alignment import align_hits, to_ascii
from clinicas_concepts.metamap.parser import parse_output
from support import get_shared_path, run_cli


def get_sample_path(name):
    return get_shared_path(f"interop/metamap/{name}")


def read_hits(name):
    return [hit for record in parse_output(read_text(get_sample_path(name)), name) for hit in record.hits]


def annotate_text(text, id="", **parameters):
    doc = Document(text, id)
    MetaMap(**parameters).process(doc)
    return doc


def format_mmi_line(text, positions, id="n1", cui="C0015967", negated=0, score=5):
    return f'{id}|MMI|{score}|Name|{cui}|[sosy]|["Name"-tx-1-"{text}"-noun-{negated}]|TX|{positions}|\n'


@pytest.mark.parametrize("output", ["209784.json", "209784.mmi", "209785.json", "209785.mmi"])
@pytest.mark.parametrize("extension", [".crlf.txt", ".txt"])
def test_real_output_aligns_with_lf_and_crlf(output, extension):
    text = read_text(get_sample_path(f"lite/{output[:6]}{extension}"))
    records = parse_output(read_text(get_sample_path(f"lite/{output}")), output)
    aligned = align_hits(records, text)
    assert len(aligned) == len(read_hits(f"lite/{output}")) > 30
    assert all(text[slice(*hit.spans[0])] in hit.texts for hit in aligned)


def test_real_json_with_negation():
    doc = annotate_text("Fever. No fever.", output=get_sample_path("lite/short_fever.json"))
    assert [(m.text, m.concept.cui, m.negated) for m in doc.mentions] == [
        ("Fever", "C4552740", False),
        ("fever", "C4552740", True),
    ]


def test_real_xml_and_the_filters():
    (mention,) = annotate_text(
        "Asthma.", output=get_sample_path("xml-2013/asthma.xml"), vocabularies="SNOMEDCT_US"
    ).mentions
    assert (mention.concept.cui, mention.concept.semantic_types) == ("C0004096", ("T047",))
    assert "MSH:D001249" in mention.concept.codes
    assert annotate_text("Asthma.", output=get_sample_path("xml-2013/asthma.xml"), semantic_types="sosy").mentions == []
    assert [hit.cui for hit in read_hits("xml-2013/neuro.xml")] == ["C2712160"]


def test_real_mmi_positions():
    spans = [hit.spans for hit in read_hits("mmi-2016/MMI_sample.txt")]
    assert spans[-5:] == [
        ((7059, 7064), (7073, 7078)),
        ((1351, 1359),),
        ((1437, 1445),),
        ((4061, 4071), (4075, 4086)),
        ((4166, 4176), (4180, 4191)),
    ]
    assert read_hits("mmi-2016/AA_sample.txt") == []
    assert len(parse_output(read_text(get_sample_path("mmi-2016/anaphylaxis.mmi")), "")) == 2


def test_mismatched_spans_are_counted_and_dropped():
    doc = annotate_text(read_text(get_sample_path("lite/fever.txt")), output=get_sample_path("lite/fever.json"))
    assert doc.remarks[SPAN_MISMATCH_WARNING] > 0
    assert {mention.text.lower() for mention in doc.mentions} <= {
        hit.texts[0].lower() for hit in read_hits("lite/fever.json")
    }
    with pytest.raises(ClinicasError, match="another text"):
        annotate_text("Something else.", output=get_sample_path("lite/short_fever.json"))


def test_records_fragments_abbreviations_and_emoji(write_file):
    output = (
        format_mmi_line("Fever", "3/5")
        + format_mmi_line("atrium dilated", "0/6,10/7", score=9)
        + format_mmi_line("chest pain", "19/2", negated=1)
    )
    path = write_file(
        "all.mmi", f"{output}n1|AA|CP|chest pain|1|2|3|10|19:2\n{format_mmi_line('Cough', '0/5', id='n2')}"
    )
    doc = annotate_text("😀 Fever.\n\nAtrium is dilated, CP.", "n1", output=path)
    mentions = sorted((mention.text, mention.negated) for mention in doc.mentions)
    assert mentions == [("Atrium dilated", False), ("CP", True), ("Fever", False)]


def test_metamaps_json_after_a_banner():
    candidate = {
        "CandidateScore": "-861",
        "CandidateCUI": "C0015967",
        "CandidatePreferred": "Fever",
        "SemTypes": ["sosy"],
        "ConceptPIs": [{"StartPos": "3", "Length": "5"}],
        "Negated": "1",
    }
    phrases = [{"Mappings": [{"MappingCandidates": [candidate]}] * 2}]
    utterance = {"PMID": "USER", "UttText": "No fever", "UttStartPos": "0", "Phrases": phrases}
    output = "metamap (2020)\n" + json.dumps({"AllDocuments": [{"Document": {"Utterances": [utterance]}}]})
    (hit,) = align_hits(parse_output(output, ""), "No fever")
    assert (hit.spans, hit.score, hit.negated) == (((3, 8),), 0.861, True)


@given(st.sampled_from(["xml-2013/asthma.xml", "lite/short_fever.json", "mmi-2016/anaphylaxis.mmi"]), st.data())
def test_corrupt_output_is_parsed_or_error_names_file(name, data):
    output = read_text(get_sample_path(name))
    index = data.draw(st.integers(0, len(output)))
    damaged = (
        output[:index]
        + data.draw(st.text('|"<>[]{},-9x', max_size=3))
        + output[index + data.draw(st.integers(0, 99)) :]
    )
    assert any(record.hits for record in parse_output(output, name))
    try:
        assert all(hit.spans[-1][1] <= 7 for hit in align_hits(parse_output(damaged, name), "Asthma."))
    except ClinicasError as error:
        assert str(error).startswith(name)


@given(st.text())
def test_transliteration_preserves_offsets(text):
    assert to_ascii(text).isascii() and len(to_ascii(text)) == len(text)


def test_metamap_replaces_dictionary_step(write_file):
    input_directory = write_file("notes/n1.txt", "No fever.").parent
    write_file("notes/n2.txt", "Cough.")
    saved = write_file("saved/n1.txt.mmi", format_mmi_line("fever", "3/5")).parent
    changes = ["--set", "dictionary.use=metamap", "--set", f"dictionary.output={saved}"]
    result = run_cli("run", "lookup", input_directory, *changes, "-o", input_directory.parent / "out.jsonl", status=1)
    assert "no MetaMap output named after this note" in result.stderr
    (mention,) = next(clinicas.read(input_directory.parent / "out.jsonl")).mentions
    assert (mention.concept.cui, mention.negated) == ("C0015967", True)


STUB_PROGRAM = """#!{python}
import sys
text = sys.stdin.buffer.read().decode("ascii")
if "crash" in text:
    sys.exit("cannot read " + text)
if "fever" in text:
    print('USER|MMI|5|Fever|C0015967|[sosy]|["Fever"-tx-1-"fever"-noun-0]|TX|%d/5|' % text.index("fever"))
"""


def test_running_a_program(write_file, monkeypatch):
    monkeypatch.setenv("METAMAP", "no-such-metamap")
    with pytest.raises(ClinicasError, match="METAMAP"):
        MetaMap().prepare()
    program = write_file("bin/metamap", STUB_PROGRAM.format(python=f"{sys.executable} -IS"))
    program.chmod(0o755)
    monkeypatch.setenv("METAMAP", str(program))
    assert [mention.spans for mention in annotate_text("Café ½ 😀\r\nfever").mentions] == [((10, 15),)]
    with pytest.raises(ClinicasError, match="status 1") as error:
        annotate_text("crash, secret")
    assert "secret" not in str(error.value)
    check_annotator(MetaMap(), ["A fever."])
