"""Sample UIMA files and comparison helpers for the exchange tests and benchmark."""

import re
from itertools import pairwise

from lxml import etree

import clinicas
from clinicas import Origin, Raw
from clinicas.components.registry import get_registry
from support import get_shared_path

CORPORA = {
    **{name: {} for name in ("bc5cdr", "cmc-words", "codiesp", "ctakes-notes", "drug-labels", "e3c", "gp-notes")},
    **{name: {} for name in ("maccrobat", "ncbi-disease", "negex-kit", "visit-notes")},
    "chest-xrays/reports.csv": {"id_column": "uid", "text_column": ["indication", "findings", "impression"]},
}


def read_corpus(name):
    return clinicas.read(get_shared_path(f"data/{name}"), **CORPORA[name])


def iterate_xmi_samples():
    """Yield the path of each third-party XMI file and of its type system, or None."""
    root = get_shared_path("interop")
    for path in sorted(root.rglob("*.xmi")):
        siblings = [sibling for sibling in path.parent.iterdir() if sibling.name.lower() == "typesystem.xml"]
        yield path, siblings[0] if siblings else root / f"ctakes/typesystems/ctakes-{path.parent.name[1:]}.xml"
    for path in sorted(get_shared_path("data/e3c/xmi").glob("*.xml")):
        yield path, None


def list_elements(data):
    """Return the elements of `data` with attributes and children, independent of order and prefixes."""
    root = etree.fromstring(data, etree.XMLParser(remove_comments=True))
    return sorted(
        (element.tag, sorted(element.items()), sorted(map(_describe_child, element), key=lambda child: child[0]))
        for element in root
    )


def _describe_child(element):
    return element.tag, element.text or "", element.items()


def render_document(doc, format_name="xmi"):
    """Return the main output file for `doc`."""
    return next(iter(get_registry().writers.get(format_name)().render(doc).files.values()))


def write_documents(docs, format_name, directory):
    """Write `docs` in-process, like `--to FORMAT -o DIRECTORY`."""
    writer, parts = get_registry().writers.get(format_name)(), []
    directory.mkdir(parents=True)
    for doc in docs:
        output = writer.render(doc)
        parts.append(output.part)
        files = {writer.get_file_stem(doc.id) + suffix: data for suffix, data in output.files.items()}
        for name, data in (output.shared | files).items():
            (directory / name).write_bytes(data)
    writer.finish(parts, directory)
    return directory


def parse_document(content, typesystem=None, texts_only=False, **options):
    """Parse `content` through the interface that the server uses."""
    reader = get_registry().readers.get("xmi")(**options)
    data = {"xmi": content, "typesystem": typesystem, "texts_only": texts_only}
    return reader.parse(Raw("note", Origin("request"), data))


def build_xmi(body, text="No pneumonia.", members="", version="1.0"):
    """Return a minimal XMI file. The prefix `x` is the package `example`, and `custom` is `webanno.custom`."""
    return (
        f'<?xml version="{version}" encoding="UTF-8"?>\n<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" xmi:version="2.0" '
        'xmlns:cas="http:///uima/cas.ecore" xmlns:x="http:///example.ecore" '
        'xmlns:clinicas="http:///clinicas/type.ecore" '
        'xmlns:custom="http:///webanno/custom.ecore">\n<cas:NULL xmi:id="0"/>\n'
        f'<cas:Sofa xmi:id="1" sofaNum="1" sofaID="_InitialView" mimeType="text" sofaString="{text}"/>\n{body}\n'
        f'<cas:View sofa="1" members="{members}"/></xmi:XMI>'
    )


def find_import_violations(data):
    """Return the INCEpTION import checks that the XMI `data` fails, using only lxml and UTF-16 offsets."""
    root = etree.fromstring(data)
    by_id = {element.get("{http://www.omg.org/XMI}id"): element for element in root}
    sofa = root.find("{*}Sofa[@sofaID='_InitialView']")
    text = "".join(character * (1 + (character > "\uffff")) for character in sofa.get("sofaString"))
    indexed = {member for view in root.findall("{*}View") for member in view.get("members").split()}
    tokens, sentences = (sorted(map(_get_span, root.findall(f"{{*}}{name}"))) for name in ("Token", "Sentence"))
    sentence_offsets = {offset for begin, end in sentences for offset in range(begin, end)}
    layers = {id: element for id, element in by_id.items() if "webanno" in element.tag}
    spans = [_get_span(element) for element in layers.values() if element.get("begin") and element.get("end") != "0"]
    edges = [offset for begin, end in spans + tokens + sentences for offset in (begin, end - 1)]
    checks = {
        "has text, tokens and sentences": text.strip() and tokens and sentences,
        "within the limits": len(sentences) <= 20_000 and len(tokens) <= 2_000_000,
        "nothing is empty or backwards": all(
            0 <= begin < end <= len(text) for begin, end in spans + tokens + sentences
        ),
        "tokens do not overlap": all(left[1] <= right[0] for left, right in pairwise(tokens)),
        "sentences do not overlap": all(left[1] <= right[0] for left, right in pairwise(sentences)),
        "everything begins and ends in a sentence": sentence_offsets.issuperset(edges),
        "nothing begins or ends on whitespace": not any(_is_blank(text[offset]) for offset in edges),
        "one document annotation": len(root.findall("{*}DocumentAnnotation") + root.findall("{*}DocumentMetaData"))
        == 1,
        "annotations are indexed": all(id in indexed for id, element in by_id.items() if element.get("begin")),
        "relations have the offsets of their target": all(
            element.get("Governor") in indexed and _get_span(element) == _get_span(by_id[element.get("Dependent")])
            for element in layers.values()
            if element.tag.endswith("}Relation")
        ),
        "links have a target": all(
            link.get("target") in indexed for link in layers.values() if link.tag.endswith("Link")
        ),
    }
    return [check for check, passed in checks.items() if not passed]


def _get_span(element):
    return int(element.get("begin")), int(element.get("end"))


def _is_blank(character):
    """Return whether INCEpTION trims `character`: Java whitespace (no no-break spaces) or an invisible character."""
    return (character.isspace() and character not in "\x85\xa0\u2007\u202f") or bool(
        re.fullmatch("[\u200b-\u200f\u202a-\u202e\u2060-\u206f]", character)
    )
