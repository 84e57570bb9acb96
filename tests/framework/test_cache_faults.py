import errno
import tempfile

import pytest

from clinicas import ClinicasError, cached, cached_file
from clinicas_concepts.database import write_database


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    monkeypatch.setenv("CLINICAS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def get_cached_file(data):
    return cached_file("x", [], lambda path: path.write_bytes(data))


def test_file_corrupted_in_the_middle_is_rebuilt(cache_directory):
    get_cached_file(b"a" * 9).write_bytes(b"aaaa?aaaa")
    assert get_cached_file(b"rebuilt").read_bytes() == b"rebuilt"
    assert len(list(cache_directory.iterdir())) == 1


def test_precompiled_file_is_used_unless_it_is_corrupt(cache_directory, tmp_path, monkeypatch):
    get_cached_file(b"precompiled")
    cache_directory.rename(tmp_path / "test_precompiled")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("clinicas.util.cache.PRECOMPILED_PACKAGE", "test_precompiled")
    path = get_cached_file(b"rebuilt")
    assert path.read_bytes() == b"precompiled"
    path.write_bytes(b"preco?piled")
    assert get_cached_file(b"rebuilt").read_bytes() == b"rebuilt"
    assert len(list(cache_directory.iterdir())) == 1


def test_unwritable_directory_falls_back_to_a_persistent_cache(cache_directory, caplog):
    cache_directory.touch()
    assert cached("y", [], lambda: b"first") == cached("y", [], lambda: b"second")
    assert get_cached_file(b"first") == get_cached_file(b"second")
    assert [str(cache_directory) in message for message in caplog.messages] == [True]


def test_fallback_directory_that_others_can_write_is_not_used(cache_directory):
    cache_directory.touch()
    get_cached_file(b"planted").parent.chmod(0o777)
    assert cached("x", [], lambda: b"built") == b"built"


def test_full_disk_falls_back_to_the_temporary_directory(cache_directory):
    def write(path):
        path.write_bytes(b"complete")
        if path.is_relative_to(cache_directory):
            raise OSError(errno.ENOSPC, "No space left on device")

    assert cached_file("x", [], write).read_bytes() == b"complete"
    assert not list(cache_directory.iterdir())


def test_full_disk_error_names_the_directory_and_the_fix(cache_directory):
    def populate(connection):
        connection.executescript("PRAGMA max_page_count = 2; CREATE TABLE t AS SELECT zeroblob(99999)")

    with pytest.raises(ClinicasError, match=f"{cache_directory} .*disk is full.*CLINICAS_CACHE"):
        cached_file("x", [], lambda path: write_database(path, populate))
