"""Fidelity and speed of UIMA formats: `python tests/benchmarks/exchange.py [fidelity] [checks] [speed] [reading]`."""

import re
import sys
import tempfile
import time
from collections import Counter, defaultdict, deque
from functools import partial
from itertools import islice
from pathlib import Path

import cassis
from measurement import print_header, print_row, run_benchmarks, scale_count
from workloads import build_long_note, generate_notes

sys.path.insert(0, str(Path(__file__).parent.parent))

import clinicas
from support import get_shared_path, load_in_java, load_pipeline
from uima_samples import (
    CORPORA,
    build_xmi,
    find_import_violations,
    iterate_xmi_samples,
    list_elements,
    parse_document,
    read_corpus,
    render_document,
    write_documents,
)


def print_table(header, rows):
    print_header(*header)
    for row in rows:
        print_row(*row)


def measure_fidelity():
    """Print how many sample files are identical after a round trip."""
    counts, by_typesystem = Counter(), defaultdict(list)
    for path, typesystem in iterate_xmi_samples():
        original = path.read_bytes()
        counts[
            "with no type system", list_elements(render_document(parse_document(original))) == list_elements(original)
        ] += 1
        if typesystem:
            by_typesystem[typesystem.read_bytes()].append(original)
    for typesystem, originals in by_typesystem.items():
        docs = [parse_document(original, typesystem) for original in originals]
        direct, through_json = (
            list(map(render_document, docs)),
            [render_document(parse_document(render_document(doc, "jsoncas"))) for doc in docs],
        )
        counts.update(
            ("with its type system", list_elements(a) == list_elements(b))
            for a, b in zip(originals, direct, strict=True)
        )
        before, *after = dump_with_java(typesystem, originals, direct, through_json)
        for label, views in zip(("as loaded by Java", "as loaded by Java, through JSON CAS"), after, strict=True):
            counts.update((label, expected == actual) for expected, actual in zip(before, views, strict=True))
    labels = dict.fromkeys(label for label, _ in counts)
    rows = [(label, counts[label, True], counts[label, True] + counts[label, False]) for label in labels]
    print_table(["Sample XMI, read and written", "Identical", "Files"], rows)


def dump_with_java(typesystem, *groups):
    """Return Java's dump of each file in each of `groups`. One Java process reads all, separated by a marker."""
    with tempfile.TemporaryDirectory() as directory:
        types, marker = Path(directory, "types.xml"), Path(directory, "marker.xmi")
        types.write_bytes(typesystem)
        marker.write_text(build_xmi("", text="marker").replace("sofaString", "sofaURI"))
        paths = []
        for number, data in enumerate(data for group in groups for data in group):
            paths += [Path(directory, f"{number}.xmi"), marker]
            paths[-2].write_bytes(data)
        dump = load_in_java(types, *paths)
    remaining = iter(re.split(r".*sofaURI='marker'.*\n", dump))
    return [list(islice(remaining, len(group))) for group in groups]


def run_import_checks():
    """Print the INCEpTION import check results for each corpus, as read and after `lookup`."""
    rows = []
    for name in CORPORA:
        docs = [doc for doc in read_corpus(name) if doc.text.strip()]
        as_read = sum(not find_import_violations(render_document(doc, "inception")) for doc in docs)
        annotated = sum(
            not find_import_violations(render_document(load_pipeline("lookup")(doc), "inception")) for doc in docs
        )
        rows.append((name, len(docs), as_read, annotated))
    print_table(["Corpus", "Documents", "Pass as read", "Pass after `lookup`"], rows)


def measure_seconds(function, items):
    """Return the minimum CPU seconds of three runs of `function` over `items`."""
    times = []
    for _ in range(3):
        started = time.process_time()
        for item in items:
            function(item)
        times.append(time.process_time() - started)
    return min(times)


def measure_speed():
    clinical = load_pipeline("clinical")
    writer = clinical.registry.writers.get("xmi")()
    rows = []
    for name in ("visit-notes", "chest-xrays/reports.csv"):
        texts = [doc.text for doc in islice(read_corpus(name), scale_count(500))]
        per_word = 1e6 / sum(len(text.split()) for text in texts)
        docs = list(clinical.pipe(texts))
        xmi_time = measure_seconds(writer.render, docs)
        cassis_time = measure_seconds(lambda cas: cas.to_xmi(), [doc.cas for doc in docs])
        from_cas = measure_seconds(writer.render, docs)
        times = [f"{time * per_word:.1f}" for time in (xmi_time, cassis_time)]
        rows.append((name, *times, f"{cassis_time / xmi_time:.1f}x", f"{cassis_time / from_cas:.1f}x"))
    print_table(["Corpus", "XMI writer, µs per word", "`Cas.to_xmi`", "Faster by", "Once the CAS is built"], rows)


def measure_reading():
    """Compare the readers with cassis, which loads each type system once, before the measurement."""
    clinical, rows = load_pipeline("clinical"), []
    workloads = {"Short notes": generate_notes(scale_count(500)), "A long note": [build_long_note()[:200_000]]}
    for label, texts in workloads.items():
        docs = list(clinical.pipe(texts))
        for name in ("xmi", "jsoncas", "ctakes", "inception"):
            with tempfile.TemporaryDirectory() as temp_directory:
                directory = write_documents(docs, name, Path(temp_directory, name))
                own_time = measure_seconds(lambda path: deque(clinicas.read(path), 0), [directory])
                if name == "jsoncas":
                    load, paths = lambda path: cassis.load_cas_from_json(path.read_text("utf-8")), directory.iterdir()
                else:
                    typesystem = cassis.load_typesystem(directory / "TypeSystem.xml")
                    load = partial(cassis.load_cas_from_xmi, typesystem=typesystem, trusted=True)
                    paths = directory.glob("*.xmi")
                cassis_time = measure_seconds(load, list(paths))
            times = [f"{1000 * seconds / len(docs):,.2f}" for seconds in (own_time, cassis_time)]
            rows.append((label, f"`{name}`", *times, f"{cassis_time / own_time:.1f}x"))
    print_table(["Input", "Reader", "ms per note", "cassis", "Faster by"], rows)


if __name__ == "__main__":
    get_shared_path("interop")
    run_benchmarks(
        {"fidelity": measure_fidelity, "checks": run_import_checks, "speed": measure_speed, "reading": measure_reading}
    )
