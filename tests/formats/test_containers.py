"""The DOCX, PDF, HL7 v2, C-CDA and FHIR readers."""

import gzip
import json
import random

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

import clinicas
from clinicas import ClinicasError, limits
from container_samples import (
    HL7_ESCAPES,
    PID,
    build_cda,
    build_document_reference,
    build_docx,
    build_mdm,
    build_obx,
    build_oru,
    build_pdf,
    build_structured_body,
    draw_text,
    encode_base64,
    save_docx,
)

META = {
    "patient_id": "MRN7",
    "encounter_id": "V42",
    "date": "2024-06-15",
    "note_type": "Progress note",
    "sex": "female",
    "age": 54,
}
PATIENT = {"resourceType": "Patient", "id": "MRN7", "gender": "female", "birthDate": "1970-06-15", "name": ["Doe"]}
SCANNED_PAGE = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID a EI Q\n" + draw_text("Fax 555-0100", 780)
NOTE = "No sign of pneumonia. Has gout."
NOTE_PDF = build_pdf(draw_text(NOTE, 600))


@pytest.fixture
def read_file(tmp_path):
    def write_and_read(name, content, **options):
        content = json.dumps(content, indent=1) if isinstance(content, dict) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(clinicas.read(tmp_path / name, **options))

    return write_and_read


def build_bundle(*resources):
    entries = [{"fullUrl": f"urn:uuid:u-{resource['id']}", "resource": resource} for resource in resources]
    return {"resourceType": "Bundle", "entry": entries}


def test_docx_structure_and_invisible_text(read_file):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Stroke unit"
    paragraph = document.add_paragraph("Has ")
    paragraph.add_run("flu ").font.strike = True
    paragraph.add_run("TB ").font.hidden = True
    document.styles.add_style("Prompt", docx.enum.style.WD_STYLE_TYPE.CHARACTER).font.hidden = True
    paragraph.add_run("cancer ", "Prompt")
    text_box = "<w:txbxContent><w:p><w:r><w:t>No rash</w:t></w:r></w:p></w:txbxContent>"
    children = (
        "<w:del><w:r><w:delText>asthma</w:delText></w:r></w:del><w:ins><w:r><w:t>gout</w:t></w:r></w:ins>"
        "<w:moveFrom><w:r><w:t>moved</w:t></w:r></w:moveFrom>"
        "<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent><w:r><w:t>Enter</w:t></w:r></w:sdtContent></w:sdt>"
        f'<w:r><AlternateContent xmlns="mc"><Choice>{text_box}</Choice><Fallback>{text_box}</Fallback>'
        "</AlternateContent></w:r>"
    )
    paragraph._p.extend(parse_xml(f"<w:p {nsdecls('w')}>{children}</w:p>"))
    document.add_heading("Plan")
    for text, style in (("Rest", "List Number"), ("Ice", "List Number"), ("Fluids", "List Bullet")):
        document.add_paragraph(text, style)
    question, answer = document.add_table(1, 2).rows[0].cells
    question.text, answer.text = "Fever", "No"
    [doc] = read_file("note.docx", save_docx(document))
    assert (doc.id, doc.text) == ("note", "Has gout\nNo rash\n\nPlan\n1. Rest\n2. Ice\n• Fluids\nFever: No")


def test_pdf_lines_are_joined_across_pages_without_headers(read_file):
    first_line = "The patient was seen today in the clinic, and her history is negative for"
    second_line = "Crohn disease and for several other conditions, among which is the left-"
    margins = [draw_text("Stroke unit", 760) + draw_text(f"Page {number} of 2", 30) for number in (1, 2)]
    first_page = draw_text("HISTORY", 124) + draw_text(first_line, 100)
    second_page = draw_text(second_line, 690) + draw_text("sided one on the left.", 678) + draw_text("Cough", 666)
    [doc] = read_file("note.pdf", build_pdf(margins[0] + first_page, margins[1] + second_page))
    assert doc.text == f"HISTORY\n\n{first_line} {second_line}sided one on the left.\nCough"


def test_pdf_struck_text_is_removed_and_underlined_text_is_kept(read_file):
    [doc] = read_file("note.pdf", build_pdf(draw_text("Has flu gout", 600) + "96 602.5 18 .5 re f 120 598 24 .5 re f"))
    assert doc.text == "Has gout"


def test_pdf_check_marks_are_assigned_to_columns(read_file):
    cells = [("Symptom", 600, 72), ("Yes", 600, 200), ("No", 600, 300), ("Fever", 588, 72), ("X", 588, 300)]
    cells += [("Rash", 576, 72), ("Cough", 564, 72), ("X", 564, 200)]
    [doc] = read_file("form.pdf", build_pdf("".join(draw_text(*cell) for cell in cells)))
    assert doc.text == "Fever: No\n[ ] Rash\nCough: Yes"


def test_pdf_rotated_page_and_form_field(read_file):
    content = "0 1 -1 0 612 0 cm " + draw_text("No rash", 500) + draw_text("Cough", 488)
    [doc] = read_file("a.pdf", build_pdf(content).replace(b"/MediaBox", b"/Rotate 90/MediaBox"))
    assert doc.text == "No rash\nCough"
    field = (
        b"9 0 obj <</Type/Annot/Subtype/Widget/F 4/FT/Tx/T(a)/V(Gout)/DA(/Helv 10 Tf)/Rect[72 570 200 585]>> endobj\n"
    )
    form = build_pdf(draw_text("Diagnosis:", 590)).replace(b"/MediaBox", b"/Annots[9 0 R]/MediaBox")
    form = form.replace(b"/Catalog", b"/Catalog/AcroForm<</Fields[9 0 R]>>").replace(b"trailer", field + b"trailer")
    assert read_file("b.pdf", form)[0].text == "Diagnosis:\nGout"


def test_scanned_pdf_page_is_reported(read_file):
    [doc] = read_file("note.pdf", build_pdf(draw_text(NOTE, 600), SCANNED_PAGE))
    assert (doc.text, list(doc.remarks.values())) == (NOTE, [1])


def test_hl7_meta(read_file):
    document, report = read_file("feed.hl7", build_mdm(build_obx("a")) + build_oru(build_obx("b")))
    assert (document.id, document.meta) == ("D1", META)
    expected_changes = {"date": "2024-06-14T09:30:00-05:00", "note_type": "Chest X-ray", "age": 53}
    assert (report.id, report.meta) == ("R1", META | expected_changes)


@pytest.mark.parametrize("name", ["feed.hl7", "feed.txt"])
@pytest.mark.parametrize("line_ending", ["\r", "\n", "\r\n"])
@pytest.mark.parametrize("framing", ["{}{}", "\x0b{}\x1c\r\x0b{}\x1c\r", "FHS|^~\\&\rBHS|^~\\&\r{}\r{}BTS|2\rFTS|1"])
def test_hl7_framing(read_file, name, line_ending, framing):
    content = framing.format(build_oru(build_obx("a")), build_mdm(build_obx("b")))
    assert [doc.text for doc in read_file(name, content.replace("\r", line_ending))] == ["a", "b"]


@pytest.mark.parametrize(
    ("segments", "expected"),
    [
        ([build_obx("a~b"), build_obx(""), build_obx("c"), "NTE|1||d"], "a\nb\n\nc\nd"),
        ([build_obx(r"\H\No\N\ a\T\b\.br\c\.sp2\\.in+4\d\XE9\ n\v\d", "FT")], "No a&b\nc\n\ndé n\\v\\d"),
        ([build_obx("H&P 10^9\nsecond line")], "H&P 10^9\nsecond line"),
        ([build_obx("Problems\n\nCHF\nGout")], "Problems\n\nCHF\nGout"),
        (["OBX|1|TX|||No pneu", "ADD|monia"], "No pneumonia"),
        ([build_obx("Clear", identifier="1&GDT"), build_obx("Flu", identifier="1&IMP")], "Clear\n\nImpression: Flu"),
        (
            [build_obx("N^Negative", "CE", "1^Flu A"), "OBX|2|NM|2^Glucose||99|mg/dL"],
            "Flu A: Negative\nGlucose: 99 mg/dL",
        ),
        ([build_obx("Gout"), build_obx("Flu", status="W"), build_obx("Doe^Jane", "XPN")], "Gout"),
        ([build_obx(r"{\E\rtf1 No\E\par"), build_obx("rash}")], "No\nrash"),
        ([build_obx(r"{\rtf1 No\~rash\par a}")], "No rash\na"),
        ([build_obx("^TEXT^HTML^A^<p>No\\T\\nbsp;rash</p>", "ED")], "No rash"),
        ([build_obx("^TEXT^^Hex^476F7574", "ED")], "Gout"),
        ([build_obx(f"^AP^PDF^Base64^{encode_base64(part)}", "ED") for part in (NOTE_PDF[:100], NOTE_PDF[100:])], NOTE),
        ([build_obx(NOTE), build_obx(f"^AP^PDF^Base64^{encode_base64(NOTE_PDF)}", "ED")], NOTE),
        ([build_obx(encode_base64(r"{\rtf1 Has gout}"))], "Has gout"),
    ],
)
def test_hl7_text(read_file, segments, expected):
    assert [doc.text for doc in read_file("a.hl7", build_oru(*segments))] == [expected]


def test_mllp_frames_without_carriage_returns_are_separate_messages(read_file):
    content = "".join(f"\x0b{build(build_obx('a')).strip()}\x1c" for build in (build_oru, build_mdm))
    assert [doc.id for doc in read_file("a.hl7", content)] == ["R1", "D1"]


def test_hl7_with_a_repeated_separator_is_rejected(read_file):
    with pytest.raises(ClinicasError, match="line 1: MSH-2 repeats a separator"):
        read_file("a.hl7", build_oru(build_obx("a")).replace("^~", "^^", 1))


def test_hl7_escapes_round_trip(read_file):
    generator = random.Random(0)
    lines = ["".join(generator.choices("|^~\\&EFX.br0é", k=20)) for _ in range(100)]
    [doc] = read_file("a.hl7", build_oru(*(build_obx(line.translate(HL7_ESCAPES)) for line in lines)))
    assert doc.text.splitlines() == lines


def test_hl7_orders_of_different_patients_are_separate_notes(read_file):
    message = build_oru(
        build_obx("a"), "OBR|2||R2", build_obx("b"), PID.replace("MRN7", "MRN8"), "OBR|3||R3", "NTE|||c"
    )
    notes = [
        (doc.id, doc.text, doc.meta["patient_id"], "encounter_id" in doc.meta) for doc in read_file("a.hl7", message)
    ]
    assert notes == [("R1", "a", "MRN7", True), ("R2", "b", "MRN7", True), ("R3", "c", "MRN8", False)]


@pytest.mark.parametrize(
    ("second_message", "expected"),
    [
        (build_mdm(build_obx("b"), event="T08"), [("D1#2", "superseded"), ("D1", "b")]),
        (build_mdm(build_obx("b"), number="D2", event="T10", parent="D1"), [("D1", "superseded"), ("D2", "b")]),
        (build_mdm(build_obx("b"), event="T06"), [("D1", "a"), ("D1#2", "b")]),
        (build_mdm(build_obx("Addendum: b")), [("D1", "a"), ("D1#2", "Addendum: b")]),
        (build_mdm(event="T11"), [("D1", "cancelled"), ("D1#2", "cancelled")]),
        (build_mdm(build_obx("b")).replace("20240701", "20240630"), [("D1", "a"), ("D1#2", "superseded")]),
        (build_mdm(event="T03"), [("D1", "a")]),
        (build_mdm(build_obx("b")).replace("MRN7", "MRN8"), [("D1", "a"), ("D1#2", "b")]),
        (build_oru(build_obx("b"), status="X"), [("D1", "a"), ("R1", "cancelled")]),
        (build_oru(build_obx("b")).replace("ORU^R01", "ADT^A08"), [("D1", "a")]),
    ],
)
def test_hl7_versions(read_file, second_message, expected):
    docs = read_file("a.hl7", build_mdm(build_obx("a")) + second_message)
    assert [(doc.id, doc.text or doc.meta["status"]) for doc in docs] == expected


def test_ccda_narrative_and_meta(read_file):
    table = (
        "<table><thead><tr><th>Problem</th><th>Status</th></tr></thead><tr><td>Gout</td><td>Active</td></tr></table>"
    )
    narrative = '<paragraph>No\n   rash<content revised="delete"> or flu</content><br/>Cough</paragraph>'
    body = build_structured_body(("Problems", table), ("Plan", narrative + "<list><item>Rest</item></list>"))
    body = body.replace("</text>", "</text><entry><act><text>Entry</text></act></entry><author>Dr Roe</author>")
    [doc] = read_file("note.xml", build_cda(body))
    assert doc.text == "Problems\n\nProblem | Status\nGout | Active\n\nPlan\n\nNo rash\nCough\n\n• Rest"
    assert doc.meta == META


@pytest.mark.parametrize(
    "text_element",
    [
        f"<text>{NOTE}</text>",
        f'<text representation="B64">\n{encode_base64(NOTE_PDF)}\n</text>',
        f'<text representation="B64" compression="GZ">{encode_base64(gzip.compress(NOTE.encode(), mtime=0))}</text>',
    ],
    ids=["text", "pdf", "gzip"],
)
def test_ccda_non_xml_body(read_file, text_element):
    assert read_file("note.xml", build_cda(f"<nonXMLBody>{text_element}</nonXMLBody>"))[0].text == NOTE


def test_fhir_attachment_types(read_file):
    cda = build_cda(build_structured_body(("", NOTE)))
    contents = [NOTE, f"<p>{NOTE}</p>", rf"{{\rtf1 {NOTE}}}", build_docx(NOTE), NOTE_PDF, cda]
    resources = [build_document_reference(str(index), content) for index, content in enumerate(contents)]
    docs = read_file("bundle.json", build_bundle(*resources, build_document_reference("all", *contents), PATIENT))
    assert [(doc.text, doc.meta) for doc in docs] == [(NOTE, META)] * 7


def test_attachment_with_one_new_word_is_not_a_duplicate(read_file):
    common = " ".join(f"word{index}" for index in range(100))
    [doc] = read_file("a.json", build_document_reference("a", f"{common} and a signature", f"{common} gout"))
    assert doc.text.endswith("gout")


def test_fhir_references_in_a_bundle(read_file):
    report = {
        "resourceType": "DiagnosticReport",
        "id": "r",
        "subject": {"reference": "urn:uuid:u-MRN7"},
        "effectiveDateTime": "2024-06-15T08:00:00.123Z",
        "presentedForm": [{"url": "https://example.org/fhir/Binary/b"}, {"url": "https://example.org/image.png"}],
        "conclusion": "Chronic tophaceous gout",
    }
    binary = {"resourceType": "Binary", "id": "b", "data": encode_base64(NOTE)}
    [doc] = read_file("bundle.json", build_bundle(report, binary, PATIENT))
    assert doc.text == f"{NOTE}\n\nChronic tophaceous gout"
    assert doc.meta == {"patient_id": "MRN7", "date": "2024-06-15T08:00:00+00:00", "sex": "female", "age": 54}
    assert "never fetched" in "".join(doc.remarks)


def test_fhir_withdrawn_notes_have_no_text(read_file):
    relation = {"code": "replaces", "target": {"reference": "DocumentReference/c"}}
    bundle = build_bundle(
        build_document_reference("a", NOTE, docStatus="entered-in-error"),
        build_document_reference("b", NOTE, status="superseded"),
        build_document_reference("c", NOTE),
        build_document_reference("d", NOTE, relatesTo=[relation]),
    )
    results = [doc.text or doc.meta["status"] for doc in read_file("bundle.json", bundle)]
    assert results == ["entered-in-error", "superseded", "superseded", NOTE]


def test_fhir_bulk_export(tmp_path):
    lines = [
        json.dumps(build_document_reference("a", NOTE)),
        "",
        "{bad",
        json.dumps(build_document_reference("b", "x")),
    ]
    (tmp_path / "DocumentReference.ndjson").write_text("\n".join(lines))
    (tmp_path / "Patient.ndjson").write_text(json.dumps(PATIENT))
    (tmp_path / "Condition.ndjson").write_text('{"resourceType": "Condition"}')
    (tmp_path / "parts.ndjson").mkdir()  # as Spark names an output directory
    first, invalid, last = clinicas.read(tmp_path, keep_going=True)
    assert (first.meta, last.text, invalid.origin.line) == (META, "x", 3)
    assert "invalid JSON" in invalid.error


def test_record_with_a_resource_type_column_is_not_fhir(read_file):
    [doc] = read_file("notes.jsonl", json.dumps({"resourceType": "DocumentReference", "id": "a", "text": NOTE}))
    assert doc.text == NOTE


ENTITY_DOCUMENT = build_cda(build_structured_body(("", "&x;"))).replace(
    "<ClinicalDocument", '<!DOCTYPE ClinicalDocument [<!ENTITY x SYSTEM "other.txt">]><ClinicalDocument'
)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", build_pdf(SCANNED_PAGE), "no text layer"),
        ("a.pdf", b"%PDF-1.7 secret", "damaged"),
        ("a.docx", build_docx("secret")[:500], "damaged"),
        ("a.hl7", "secret", "no HL7 v2 message"),
        ("a.hl7", build_oru(build_obx("^AP^PDF^Base64^secret!", "ED")), "not valid base64"),
        ("a.hl7", build_oru(build_obx("https://example.org/secret", "RP")), "never fetched"),
        ("a.xml", ENTITY_DOCUMENT, "never resolved"),
        ("a.xml", build_cda("<secret>"), "not well-formed at line"),
        ("a.xml", build_cda('<nonXMLBody><text><reference value="a.pdf"/></text></nonXMLBody>'), "never fetched"),
        ("a.json", build_document_reference("a", content=[{"attachment": {"url": "secret"}}]), "never fetched"),
        ("a.json", PATIENT, "no DocumentReference"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_invalid_input_is_reported_without_its_text(read_file, name, content, message):
    with pytest.raises(ClinicasError, match=message) as error:
        read_file(name, content)
    assert name in str(error.value)
    assert "secret" not in str(error.value)


COMPRESSED_TEXT = f'<text representation="B64" compression="GZ">{encode_base64(gzip.compress(b"a" * 9000))}</text>'


@pytest.mark.parametrize(
    ("limit", "value", "name", "content"),
    [
        ("DOCX_PART_BYTES", 5000, "a.docx", build_docx("a" * 9000)),
        ("PDF_PAGES", 1, "a.pdf", build_pdf("", "")),
        ("CONTAINER_BYTES", 5000, "a.html", "a" * 9000),
        ("CONTAINER_BYTES", 5000, "a.hl7", build_oru(build_obx("a" * 9000))),
        ("CONTAINER_BYTES", 5000, "a.xml", build_cda(f"<nonXMLBody>{COMPRESSED_TEXT}</nonXMLBody>")),
    ],
    ids=["docx", "pdf", "html", "hl7", "ccda"],
)
def test_limits(read_file, monkeypatch, limit, value, name, content):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(ClinicasError, match=f"limit (is|of) {value:,}"):
        read_file(name, content)
