"""Agreement of each container with the clean note: `python tests/benchmarks/containers.py [DIRECTORY]`.

Needs LibreOffice (`soffice`) and Chromium. The rendered files are kept in DIRECTORY, and reused from it.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from html import escape
from itertools import batched, groupby
from pathlib import Path

import docx
from playwright.sync_api import sync_playwright

import clinicas

sys.path.insert(0, str(Path(__file__).parent.parent))

from container_samples import (
    HL7_ESCAPES,
    build_cda,
    build_document_reference,
    build_mdm,
    build_obx,
    build_oru,
    build_structured_body,
    encode_base64,
)
from support import get_shared_path, load_pipeline

PAGE_HEADER = "Riverside Cancer and Stroke Center"  # a false finding if it is read
DELETED_TEXT = " Has tuberculosis."


def classify_line(line):
    return "heading" if line.isupper() and len(line) < 60 else "item" if line.startswith("• ") else "text"


def render_docx(text, path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = PAGE_HEADER
    document.sections[0].footer.paragraphs[0].text = "Confidential"
    styles = {"heading": "Heading 2", "item": "List Bullet", "text": None}
    for line in text.splitlines():
        paragraph = document.add_paragraph(line.removeprefix("• "), styles[classify_line(line)])
    paragraph.add_run(DELETED_TEXT).font.strike = True
    paragraph.add_run(DELETED_TEXT).font.hidden = True
    document.save(path)


def render_blocks(text, paragraph="<p>{}</p>", items="<ul>{}</ul>", item="<li>{}</li>"):
    """Yield whether each block of `text` is a heading, and its markup."""
    for block in filter(str.strip, text.split("\n\n")):
        for line_type, group in groupby(block.strip("\n").splitlines(), classify_line):
            lines = [escape(line.removeprefix("• ")) for line in group]
            if line_type == "heading":
                yield True, " ".join(lines)
            elif line_type == "item":
                yield False, items.format("\n".join(map(item.format, lines)))
            else:
                yield False, paragraph.format("<br/>".join(lines))


def render_html(text):
    blocks = (f"<h3>{markup}</h3>" if is_heading else markup for is_heading, markup in render_blocks(text))
    head = '<meta charset="utf-8"><style>.old {display: none}</style><script>let stroke = 1</script>'
    return f'<!doctype html>{head}{"\n".join(blocks)}<del>{DELETED_TEXT}</del><p class="old">{DELETED_TEXT}</p>'


def render_cda(text):
    sections = [["", ""]]
    for is_heading, markup in render_blocks(text, "<paragraph>{}</paragraph>", "<list>{}</list>", "<item>{}</item>"):
        if is_heading:
            sections.append([markup.replace("&amp;", "&"), ""])
        else:
            sections[-1][1] += markup
    sections[-1][1] += f'<content revised="delete">{DELETED_TEXT}</content>'
    return build_cda(build_structured_body(*sections))


def render_with_tools(notes, directory):
    for name in ("docx", "html", "pdf-chromium"):
        (directory / name).mkdir(parents=True)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for id, text in notes.items():
            render_docx(text, directory / f"docx/{id}.docx")
            (directory / f"html/{id}.html").write_text(render_html(text))
            page.set_content(render_html(text))
            page.pdf(
                path=directory / f"pdf-chromium/{id}.pdf",
                display_header_footer=True,
                header_template=f'<p style="font-size: 10px; margin-left: 1in">{PAGE_HEADER}</p>',
                margin=dict.fromkeys(("top", "bottom", "left", "right"), "1in"),
            )
    for extension in ("rtf", "pdf", "html"):
        options = ["--headless", "--convert-to", extension, "--outdir", directory / f"{extension}-libreoffice"]
        profile = f"-env:UserInstallation={(directory / '.profile').as_uri()}"
        subprocess.run(["soffice", profile, *options, *directory.glob("docx/*")], check=True, capture_output=True)


def render_messages(id, text, directory):
    """Return the content of each HL7, C-CDA, FHIR and JSON Lines form of one note, by relative path."""
    lines = text.translate(HL7_ESCAPES).splitlines()
    rtf = (directory / f"rtf-libreoffice/{id}.rtf").read_text()
    pdf = (directory / f"pdf-chromium/{id}.pdf").read_bytes()
    rtf_chunks = map("".join, batched(rtf.translate(HL7_ESCAPES).replace("\n", "\\X0A\\"), 1000, strict=False))
    encoded_pdf = build_obx(f"^application^pdf^Base64^{encode_base64(pdf)}", "ED")
    return {
        f"hl7-obx-lines/{id}.hl7": build_oru(*map(build_obx, lines), number=id),
        f"hl7-formatted-text/{id}.hl7": build_mdm(build_obx("\\.br\\".join(lines), "FT"), number=id),
        f"hl7-rtf-chunks/{id}.hl7": build_mdm(*map(build_obx, rtf_chunks), number=id),
        f"hl7-text-and-pdf/{id}.hl7": build_oru(build_obx("~".join(lines)), encoded_pdf, number=id),
        f"ccda/{id}.xml": render_cda(text),
        f"ccda-rtf-body/{id}.xml": build_cda(
            f'<nonXMLBody><text representation="B64">{encode_base64(rtf)}</text></nonXMLBody>'
        ),
        f"fhir-html-and-rtf/{id}.json": json.dumps(build_document_reference(id, render_html(text), rtf)),
        f"jsonl-html/{id}.jsonl": json.dumps({"id": id, "text": render_html(text)}),
    }


def count_results(docs):
    """Return the mentions with their concepts and assertions, the codes, and the first code of each note."""
    mentions, codes, first_codes = Counter(), Counter(), {}
    for doc in load_pipeline("clinical").pipe(docs):
        for mention in doc.mentions:
            concept = mention.concept and mention.concept.cui
            mentions[doc.id, " ".join(mention.text.split()), concept, *clinicas.get_assertion_labels(mention)] += 1
        codes.update((doc.id, label.code) for label in doc.codes)
        first_codes[doc.id] = [label.code for label in doc.codes[:1]]
    return mentions, codes, first_codes


def compute_f1(expected, actual):
    return 2 * (expected & actual).total() / (expected.total() + actual.total())


def measure_agreement(directory):
    notes = {doc.id: doc.text for doc in clinicas.read(get_shared_path("data/visit-notes/notes.jsonl"))}
    if not (directory / "docx").exists():
        render_with_tools(notes, directory)
    for id, text in notes.items():
        for name, content in render_messages(id, text, directory).items():
            (directory / name).parent.mkdir(exist_ok=True)
            (directory / name).write_text(content)
    mentions, codes, first_codes = count_results(clinicas.Document(text, id) for id, text in notes.items())
    print(f"{len(notes)} notes, {mentions.total()} mentions, {codes.total()} codes\n")
    print("| Form | Mention F1 | Code F1 | Same first code | Read, ms per note |\n|---|---|---|---|---|")
    for form in sorted(directory.glob("[a-z]*")):
        start_time = time.process_time()
        docs = list(clinicas.read(form))
        milliseconds = 1000 * (time.process_time() - start_time) / len(docs)
        form_mentions, form_codes, form_first_codes = count_results(docs)
        same_count = sum(form_first_codes[id] == code for id, code in first_codes.items())
        scores = f"{compute_f1(mentions, form_mentions):.3f} | {compute_f1(codes, form_codes):.3f}"
        print(f"| {form.name} | {scores} | {same_count} | {milliseconds:.1f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        measure_agreement(Path(sys.argv[1] if sys.argv[1:] else temporary_directory).resolve())
