"""Details of OBO and BSV files."""

import gzip

import pytest

from clinicas import ClinicasError
from clinicas_concepts.lexicon.importers.dispatch import read_entries

OBO = r"""[Term]
id: MONDO:1
name: zorbitis {source="a"} ! note
synonym: "zorb\Wtype\tone\ntwo" EXACT []
xref: ICD9:V19.8 {source="MONDO:relatedTo"}
xref: UMLS:C0000002 {source="MONDO:mondoIsNarrowerThanSource"}
xref: MESH:D1 {source="Orphanet:1/NTBT", source="MONDO:equivalentTo"}
xref: OMIM:2
"""


@pytest.mark.parametrize(("name", "encode"), [("a.obo", bytes), ("a.obo.gz", gzip.compress)])
def test_obo_qualifiers_and_escapes(tmp_path, name, encode):
    (tmp_path / name).write_bytes(encode(OBO.encode()))
    (entry,) = read_entries(tmp_path / name, None)
    assert entry.names == ["zorbitis", "zorb type one two"]
    assert (entry.cui, entry.codes) == (None, ("MONDO:1", "MSH:D1", "OMIM:2"))


def test_truncated_gzip_file_is_reported(tmp_path):
    (tmp_path / "a.obo.gz").write_bytes(gzip.compress(OBO.encode())[:-20])
    with pytest.raises(ClinicasError, match=r"a\.obo\.gz: .* damaged"):
        list(read_entries(tmp_path / "a.obo.gz", None))


def test_bsv_id_with_another_prefix_is_a_local_concept_id(tmp_path):
    (tmp_path / "a.bsv").write_text("CL012345|T047|zorbitis\nC12|T047|glumps\n")
    assert [entry.cui for entry in read_entries(tmp_path / "a.bsv", None)] == ["CL012345", "C0000012"]
