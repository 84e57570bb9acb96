"""HTML and RTF: the extracted text, and extraction inside other inputs."""

import csv
import json
import random

import pytest

import clinicas
from clinicas import ClinicasError, Document
from clinicas_formats.containers.content import extract_markup
from clinicas_types import Column
from support import load_pipeline, run_cli

HTML = "<p>Denies&nbsp;dysuria.</p><ul><li>No rash</li><li>Migraine since Monday</li></ul>"
RTF = r"{\rtf1\ansi Denies\~dysuria.\par\par\bullet  No rash\par\bullet  Migraine since Monday}"
TEXT = "Denies dysuria.\n\n• No rash\n• Migraine since Monday"


def build_table(*rows):
    return "<table>" + "".join("<tr>" + "".join(f"<td>{cell}" for cell in row.split(",")) for row in rows) + "</table>"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (HTML, TEXT),
        ("<html><title>Stroke</title><style>p {}</style><script>a<b</script><h2>Plan</h2>Rest", "Plan\n\nRest"),
        ("<p>No\n   pneu<b>monia</b></p>", "No pneumonia"),
        ("<div>a<br>\nb<br><br>c</div><div>d</div>", "a\nb\n\nc\nd"),
        ("<div>a<br></div><div><br></div><div>b</div>", "a\n\nb"),
        ("Plan:\n<b>No</b> fever<br>\nCough", "Plan:\nNo fever\nCough"),
        ("<ol start=2><li><p>Gout</p><li>Asthma</ol>", "2. Gout\n3. Asthma"),
        ("<p>Has <del>gout</del><s>flu</s> <span style='text-decoration: line-through'>TB</span>asthma", "Has asthma"),
        ("<style>.a, .b {display:none} @media print {.c {display:none}}</style><p class=b>x</p><p class=c>y</p>", "y"),
        ("<style>.a {display:none}</style><p class=a style='display:block'>x</p><p hidden>y</p>", "x"),
        ("<div style='white-space: pre-wrap'>No rash\nCough</div>", "No rash\nCough"),
        ("<p>BP <120 and >80, <no data>, <a few days</p>", "BP <120 and >80, <no data>, <a few days"),
        ("<p class=MsoNormal>Gout<o:p></o:p><![if x]></p><!-- flu -->", "Gout"),
        ("<p><input type=checkbox checked>Gout <input type=checkbox>Flu</p>", "[x] Gout [ ] Flu"),
        ("<p>Fever: <select><option>Yes<option selected>No</select></p>", "Fever: No"),
        ("<p>5 x 10<sup>9</sup>, 2<sup>nd</sup></p>", "5 x 10^9, 2nd"),
        ("&lt;p&gt;No&amp;nbsp;rash&lt;/p&gt;", "No rash"),
        ("Crohn&#39;s\nBP &lt;120", "Crohn's\nBP <120"),
        ('<?xml version="1.0" encoding="latin-1"?><html><meta charset="latin-1">Ménière', "Ménière"),
        ("<p>" + "<font>" * 3000 + "Gout</p>", "Gout"),
        ("<html><body>Gout</body></html><html><body>Flu</body></html>", "Gout\n\nFlu"),
        (build_table("Fever,No", "Plan:,a<br>b"), "Fever: No\nPlan:\na\nb"),
        (build_table("Condition,Relation", "Gout,Mother"), "Condition | Relation\nGout | Mother"),
        (build_table(",Yes,No", "Fever,,X", "Cough,X,", "Rash,,"), "Fever: No\nCough: Yes\n[ ] Rash"),
        (build_table("Fever,Cough", "No,Yes"), "Fever: No\nCough: Yes"),
    ],
    ids=lambda value: value[:30],
)
def test_html_text(html, expected):
    assert extract_markup(html) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"{\fonttbl{\f0 Arial;}}{\header Stroke unit\par}M\'e9ni\u232?re\par b", "Ménière\nb"),
        (r"Has {\v gout }{\deleted flu }\strike TB\u233? \strike0 asthma", "Has asthma"),
        (r"{\fonttbl{\f0 Arial;}{\f1\fcharset161 Arial;}}5 {\f1\'ec}g \'ec", "5 μg ì"),
        (r"\v gout\plain  flu", " flu"),
        (r"{\listtext\'b7\tab}Gout\par{\pntext 2.\tab}Flu", "• Gout\n2.\tFlu"),
        (r"\trowd\intbl Fever\cell No\cell\row\intbl Plan\cell a\par b\cell\row\pard c", "Fever: No\nPlan:\na\nb\nc"),
        (r'{\field{\*\fldinst{HYPERLINK "http://a/flu"}}{\fldrslt{Gout}}} today', "Gout today"),
        (r"No {\shp{\*\shpinst{\sp{\sn a}{\sv 1}}{\shptxt Gout}}{\shprslt Gout}}rash\par b", "No rash\nGout\nb"),
        (r"a{\pict\bin3 }}{}b{\*\unknown x}", "ab"),
        (r"\u-10179?\u-8704? \{a\} \\b", "😀 {a} \\b"),
    ],
)
def test_rtf_text(body, expected):
    assert extract_markup(r"{\rtf1\ansi " + body + "}") == expected


def test_truncated_rtf_is_an_error():
    with pytest.raises(ClinicasError, match="truncated"):
        load_pipeline("text")(r"{\rtf1\ansi Pneumonia is")


def test_random_markup_never_raises_an_internal_error():
    generator = random.Random(0)
    html_parts = "<p> </p> <table> </table> <tr> <td> </td> <li> <ol> </ul> <br> <del> a <style> { } < > &amp;"
    rtf_parts = r"{\b} \cell \row \intbl \par \v \plain \u99999999 \uc \'e9 a \nestcell {\shptxt} \bin0"
    for _ in range(300):
        assert "\ufdd0" not in extract_markup(r"{\rtf1 " + " ".join(generator.choices(rtf_parts.split(), k=12)) + "}")
        assert "<td>" not in extract_markup("<p>" + "".join(generator.choices(html_parts.split(), k=12)))


@pytest.mark.parametrize(
    "text",
    [
        "BP <120 and >80",
        "<no data>\r\nSmoking: <unknown>  ",
        "<b 5 and p> 3, T<A, <i.e. low>",
        "<s/p CABG> <BR 12> <HR 60>",
        "Seen by <NAME> at <PHI>x</PHI>",
        "<p 0.05; D&C; H&P; I&O;",
        r"n\v\d {\see rtf}",
    ],
)
def test_clinical_text_is_unchanged(text):
    assert load_pipeline("text")(text).text == text


@pytest.mark.parametrize("markup", [HTML, RTF], ids=["html", "rtf"])
def test_markup_is_extracted_from_every_input(tmp_path, markup):
    (tmp_path / "a.txt").write_text(markup)
    (tmp_path / "b.jsonl").write_text(json.dumps({"text": markup, "codes": [{"code": "R51", "system": "x"}]}))
    (tmp_path / "c.html").write_text(markup, "utf-16")
    (tmp_path / "d.rtf").write_text(markup)
    docs = [*clinicas.read(tmp_path), load_pipeline("text")(markup), *load_pipeline("text").pipe([markup])]
    assert [doc.text for doc in docs] == [TEXT] * 6
    assert [label.code for label in docs[1].codes] == ["R51"]


def test_each_column_is_extracted_separately(tmp_path):
    with (tmp_path / "notes.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "a", "b", "c", "ward"), ("7", RTF, "BP  <120", HTML, "3")])
    [doc] = clinicas.read(tmp_path / "notes.csv", text_column=["a", "b", "c"])
    assert {column.name: column.text for column in doc.select(Column)} == {"a": TEXT, "b": "BP  <120", "c": TEXT}
    assert (doc.id, doc.meta["ward"]) == ("7", "3")


def test_text_with_offsets_is_unchanged(tmp_path):
    (tmp_path / "gold.jsonl").write_text(json.dumps({"text": "<p>Gout</p>", "mentions": [{"spans": [[3, 7]]}]}))
    [doc] = clinicas.read(tmp_path / "gold.jsonl")
    assert (doc.text, doc.mentions[0].text) == ("<p>Gout</p>", "Gout")
    assert load_pipeline("text")(Document(HTML)).text == HTML


def test_plugin_extractor_applies_to_standard_input(tmp_path):
    (tmp_path / "reverse.py").write_text(
        "from clinicas import TextExtractor, hookimpl\n"
        "class Reverse(TextExtractor):\n"
        "    name = 'reverse'\n"
        "    can_extract = classmethod(lambda cls, text: text.startswith('!'))\n"
        "    extract = classmethod(lambda cls, text: text[:0:-1])\n"
        "clinicas_extractors = hookimpl(lambda: [Reverse])\n"
    )
    result = run_cli("run", "text", "-", "--to", "jsonl", "--plugin", tmp_path / "reverse.py", input="!tuoG")
    assert json.loads(result.stdout)["text"] == "Gout"
