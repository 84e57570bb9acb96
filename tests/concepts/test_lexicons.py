import contextlib
import sqlite3

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import clinicas
from clinicas import ClinicasError
from clinicas_concepts.building import curated_terms
from clinicas_concepts.building.concept_merger import ConceptMerger
from clinicas_concepts.building.name_normalization import normalize_name
from clinicas_concepts.lexicon.entry import Entry, Term, compute_term_key
from clinicas_concepts.lexicon.importers.dispatch import read_entries
from clinicas_concepts.lexicon.importers.obo import Record
from clinicas_concepts.lexicon.lexicon import Lexicon
from clinicas_concepts.lexicon.loader import open_lexicon
from clinicas_concepts.lexicon.store import Store, write_store
from support import get_shared_path, run_cli


def format_mrconso_row(cui, text, source="SNOMEDCT_US", code="1", language="ENG", preferred=False, suppress="N"):
    status = "P" if preferred else "S"
    return f"{cui}|{language}|{status}|L1|PF|S1|Y|A1||||{source}|PT|{code}|{text}|0|{suppress}||\n"


@pytest.fixture
def umls_directory(write_file):
    """Synthetic rows in the layout of a UMLS release."""
    rows = [
        format_mrconso_row("C9000001", "Blue fever (disorder)", preferred=True),
        format_mrconso_row("C9000001", 'Azure "ague"'),
        format_mrconso_row("C9000001", "BLF"),
        format_mrconso_row("C9000001", "Fièvre bleue", language="FRE"),
        format_mrconso_row("C9000001", "Retired fever", suppress="O"),
        format_mrconso_row("C9000001", "Mesh fever", source="MSH"),
        format_mrconso_row("C9000002", "Deep blue fever", code="2"),
        format_mrconso_row("C9000003", "Bluemycin", code="3"),
    ]
    write_file("META/MRCONSO.RRF", "".join(rows))
    write_file("META/MRREL.RRF", "C9000002|A|AUI|PAR|C9000001|A|AUI|inverse_isa|R||SNOMEDCT_US|SNOMEDCT_US|||N||\n")
    types = {"C9000001": "T047", "C9000002": "T047", "C9000003": "T121"}
    return write_file(
        "META/MRSTY.RRF", "".join(f"{cui}|{type_id}|B|Name|AT1||\n" for cui, type_id in types.items())
    ).parent


def test_builtin_lexicon_is_consistent():
    entries = list(open_lexicon())
    assert len({entry.cui for entry in entries if entry.cui and entry.codes}) >= 25_000
    ids = {entry.id for entry in entries}
    assert all(entry.semantic_types and ids.issuperset(entry.parents) for entry in entries)


def test_builtin_lexicon_contains_curated_terms():
    lexicon = open_lexicon()
    assert [
        term
        for item in curated_terms.read_curated_concepts()
        for term in item.terms
        if not lexicon.find_by_term(term.lstrip("="))
    ] == []
    names = curated_terms.read_curated_cui_names()
    expected = {name: cui for cui, name in names.items()}
    for item in curated_terms.read_curated_concepts("cuis.txt"):
        expected[item.name] = None if item.id == "new" else item.id.rstrip("?")
    assert {name: lexicon.find_by_term(name)[0].cui for name in expected} == expected


def test_replaced_cui_still_identifies_its_concept():
    assert open_lexicon().resolve_reference("C0024517").cui == "C1269683"


def test_curated_cui_retains_vocabulary_codes():
    codes = open_lexicon().resolve_reference("coronary artery disease").codes
    assert {"SNOMEDCT_US", "MSH", "HPO"} <= {code.partition(":")[0] for code in codes}


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        ("Pain, Chest", ["Chest Pain"]),
        ("Pneumonia NOS (disorder)", ["Pneumonia"]),
        ("diabetes, type 2", ["diabetes type 2", "diabetes, type 2"]),
        ("asthma, susceptibility to", []),
    ],
)
def test_name_normalization(name, terms):
    assert normalize_name(name) == terms


def test_record_selects_least_ambiguous_cui():
    merger = ConceptMerger()
    seizure = Record("HPO:HP:1", "Seizure", references=["UMLS:C0000001", "UMLS:C0000002"])
    merger.add_ontologies([seizure, Record("HPO:HP:2", "Epilepsy", references=["UMLS:C0000001"])], {}, {})
    assert (merger.find_best_match("seizure").cui, merger.find_best_match("epilepsy").cui) == ("C0000002", "C0000001")


def test_custom_terms_override_and_block(write_file):
    write_file(
        "ours.csv",
        "Our terms\n\nTerm;Concept;Case sensitive;Block;Codes\nCP;cerebral palsy;yes;;\nticker trouble;C0018801;;;\n"
        "gout;;;x;\npain team;;;yes;\nfloor 3 syndrome;;;;ICD10CM:R69\n",
    )
    run = clinicas.load(write_file("p.yaml", "resources: {lexicons: [builtin, ours.csv]}\nsteps: [{include: lookup}]"))
    doc = run("CP, cp, ticker trouble, gout, pain team, Floor 3 syndrome.")
    assert [(mention.concept.name, mention.concept.lexicon) for mention in doc.mentions] == [
        ("Cerebral palsy", "ours.csv"),
        ("Chest pain", "builtin"),
        ("Heart failure", "ours.csv"),
        ("floor 3 syndrome", "ours.csv"),
    ]
    assert "MSH:D006333" in doc.mentions[2].concept.codes
    assert (doc.mentions[3].concept.cui, doc.mentions[3].concept.codes) == (None, ("ICD10CM:R69",))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "word\nx\n", "no column is called 'term'"),
        ("a.csv", "term,block\nx,perhaps\n", "line 2: block should be yes or no"),
        ("a.csv", "term,cui\nx,\n,C0000001\n", "line 3: the term is empty"),
        ("a.csv", "term,cui\npain, chest,C0000001\n", "line 2: the row has more cells"),
        ("a.csv", "term,semantic type\nx,illness\n", "line 2: unknown semantic type"),
        ("a.csv", "term,cui\nx,C001\n", "line 2: .*seven digits"),
        ("a.csv", "term,parent\nx,hart failure\n", "line 2: unknown concept"),
        ("a.bsv", "C1|x\nnonsense\n", "line 2"),
        ("a.obo", "format-version: 1.2\n", r"no \[Term\]"),
        ("MRCONSO.RRF", "C1|ENG\n", "MRSTY.RRF does not exist"),
        ("a.lexicon", "text", "not a Clinicas lexicon"),
        ("a.lexicon", b"SQLite format 3\0" + bytes(500), "damaged"),
    ],
)
def test_errors_include_location(write_file, name, content, message):
    with pytest.raises(ClinicasError, match=message):
        open_lexicon((write_file(name, content),))


FRAGMENTS = ["term", "cui", "block", "C1", "T047", "[Term]\n", "id: ", "name: ", "synonym: ", *',|\n"é ']
VALID_FILES = {"a.csv": "term\ncough\n", "a.bsv": "C1|cough\n", "a.obo": "[Term]\nid: X:1\nname: cough\n"}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(VALID_FILES)), st.lists(st.sampled_from(FRAGMENTS)))
def test_arbitrary_suffix_is_parsed_or_error_names_file(write_file, name, fragments):
    assert [entry.name for entry in read_entries(write_file(name, VALID_FILES[name]), Lexicon())] == ["cough"]
    for prefix in ("", VALID_FILES[name]):
        try:
            assert all(entry.terms for entry in read_entries(write_file(name, prefix + "".join(fragments)), Lexicon()))
        except ClinicasError as error:
            assert name in str(error)


def test_obo(write_file):
    obo = (
        '[Term]\nid: X:1\nname: Blue fever\nsynonym: "azure \\"ague\\"" EXACT []\nsynonym: "blue" RELATED []\n'
        "xref: UMLS:C9000001\nxref: MeSH:D1 {source=x}\n\n[Term]\nid: X:2\nname: Deep blue\nis_a: X:1 ! Blue fever\n\n"
        "[Term]\nid: X:3\nname: Old\nis_obsolete: true\n\n[Typedef]\nid: part_of\nname: part of\n"
    )
    lexicon = open_lexicon((write_file("x.obo", obo),))
    fever, deep = lexicon.get_descendants(lexicon.resolve_reference("MeSH:D1"))
    assert (fever.cui, fever.names, deep.id) == ("C9000001", ["Blue fever", 'azure "ague"'], "X:2")
    assert len(list(lexicon)) == 2


def test_real_ctakes_dictionaries():
    directory = get_shared_path("interop/ctakes/bsv")
    lexicon = open_lexicon(tuple(sorted(directory.glob("*.bsv"))))
    (entry,) = lexicon.find_by_term("ck-mb")
    assert (entry.cui, entry.name, entry.semantic_types) == ("C0523584", "Creatine kinase MB measurement", ("T059",))
    assert lexicon.find_by_term("fast dictionary lookup")[0].cui == "C0000002"


def test_build_from_umls_and_use(umls_directory, tmp_path):
    path = tmp_path / "snomed.lexicon"
    run_cli("lexicon", "build", umls_directory, "-o", path, "--vocabulary", "snomedct_us", "--semantic-type", "dsyn")
    lexicon = open_lexicon((path,))
    assert [entry.names for entry in lexicon] == [["Blue fever", 'Azure "ague"', "BLF"], ["Deep blue fever"]]
    assert [entry.cui for entry in lexicon.get_descendants(lexicon.resolve_reference("SNOMEDCT_US:1"))] == [
        "C9000001",
        "C9000002",
    ]
    assert "C9000001" in run_cli("lexicon", "lookup", "blue fevers", "nothing", "--lexicon", path, status=1).stdout
    assert "not a lexicon" in run_cli("lexicon", "build", path, "-o", umls_directory / "MRSTY.RRF", status=2).stderr


def write_modified_store(tmp_path, *changes):
    path = tmp_path / "old.lexicon"
    write_store(path, [Entry("C9000001", "Blue fevers", "C9000001", terms=(Term("Blue fevers"),))])
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(";".join(changes))
    return path


def test_lexicon_is_reindexed_after_normalization_change(tmp_path, monkeypatch):
    monkeypatch.setenv("CLINICAS_CACHE", str(tmp_path / "cache"))
    path = write_modified_store(
        tmp_path, "UPDATE about SET word_rules = 'old'", "UPDATE terms SET key = 'blue fevers '"
    )
    assert open_lexicon((path,)).find_by_term("blue fever")[0].cui == "C9000001"
    (cached,) = (tmp_path / "cache").iterdir()
    cached.write_bytes(cached.read_bytes()[:5000])
    assert open_lexicon((path, path)).find_by_term("blue fever")[0].cui == "C9000001"


def test_newer_lexicon_format_raises(tmp_path):
    with pytest.raises(ClinicasError, match="newer Clinicas"):
        open_lexicon((write_modified_store(tmp_path, "UPDATE about SET format = 99"),))


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*"ab3.,-' \t\n\xa0\u0301\u200d", "the", "UTIs", "'s", "½"]), max_size=12).map("".join))
def test_stored_key_equals_the_key_of_the_whole_term(text):
    store = Store.from_entries([Entry("id", "name", terms=(Term(text),))], "terms")
    key = compute_term_key(text)
    assert len(list(store.get_senses(key))) == bool(key)
