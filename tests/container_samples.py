"""Builders of HL7 v2, C-CDA, FHIR and PDF files, for tests and benchmarks."""

import base64
import io
from xml.sax.saxutils import escape

import docx

HL7_ESCAPES = str.maketrans({"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "&": "\\T\\", "~": "\\R\\"})
PID = "PID|1||111-22-3333^^^SSA^SS~MRN7^^^HOSP^MR||Doe^Jane||19700615|F|||1 Elm St^^Springfield"
PV1 = "PV1|1|O" + "|" * 17 + "V42"


def encode_base64(data):
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def build_obx(value, value_type="TX", identifier="NOTE^Note text", status="F"):
    return f"OBX|1|{value_type}|{identifier}||{value}||||||{status}"


def build_oru(*segments, number="R1", control_id="M1", status="F"):
    header = f"MSH|^~\\&|RIS|HOSP|||20240701120000||ORU^R01|{control_id}|P|2.5.1"
    order = f"OBR|1||{number}|71046^Chest X-ray|||202406140930-0500" + "|" * 18 + status
    return "\r".join([header, PID, PV1, order, *segments]) + "\r"


def build_mdm(*segments, number="D1", event="T02", parent="", availability="AV"):
    header = f"MSH|^~\\&|EHR|HOSP|||20240701120000||MDM^{event}|M1|P|2.5.1"
    document = f"TXA|1|PN^Progress note|TX|20240615||||||||{number}|{parent}||||AU||{availability}"
    return "\r".join([header, PID, PV1, document, *segments]) + "\r"


def build_cda(body):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<?xml-stylesheet type="text/xsl" href="CDA.xsl"?>
<ClinicalDocument xmlns="urn:hl7-org:v3">
  <code code="11506-3" displayName="Progress note"/><title>Note for Jane Doe</title>
  <effectiveTime value="20240701"/>
  <recordTarget><patientRole>
    <id root="2.16.840.1.113883.4.1" extension="111-22-3333"/><id root="1.2.3" extension="MRN7"/>
    <addr><city>Springfield</city></addr>
    <patient><name>Jane Doe</name><administrativeGenderCode code="F"/><birthTime value="19700615"/></patient>
  </patientRole></recordTarget>
  <componentOf><encompassingEncounter>
    <id root="1.2.4" extension="V42"/><effectiveTime><low value="20240615"/></effectiveTime>
  </encompassingEncounter></componentOf>
  <component>{body}</component>
</ClinicalDocument>"""


def build_structured_body(*sections):
    components = (
        f"<component><section><title>{escape(title)}</title><text>{narrative}</text></section></component>"
        for title, narrative in sections
    )
    return f"<structuredBody>{''.join(components)}</structuredBody>"


def build_document_reference(id, *contents, **fields):
    return {
        "resourceType": "DocumentReference",
        "id": id,
        "status": "current",
        "type": {"coding": [{"code": "11506-3", "display": "Progress note"}]},
        "subject": {"reference": "Patient/MRN7", "display": "Jane Doe"},
        "date": "2024-07-01T12:00:00Z",
        "context": {"encounter": [{"reference": "Encounter/V42"}], "period": {"start": "2024-06-15"}},
        "content": [{"attachment": {"data": encode_base64(content)}} for content in contents],
        **fields,
    }


def save_docx(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def build_docx(*paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    return save_docx(document)


def draw_text(text, y, x=72):
    """Return the PDF operators for one line of 10-point Courier, in which a character is 6 points wide."""
    return f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET\n"


def build_pdf(*page_contents):
    """Return a PDF with one US Letter page for each content stream. Readers rebuild its cross-reference table."""
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(page_contents)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(page_contents)}>>"]
    resources = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Courier>>>>>>"
    for content in page_contents:
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]{resources}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(content)}>>\nstream\n{content}\nendstream")
    body = "".join(f"{number} 0 obj\n{item}\nendobj\n" for number, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode()
