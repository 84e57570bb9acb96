import pytest
from hypothesis import settings

from support import TOYS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture
def write_file(tmp_path):
    """Write a file in the test's folder, and return its path."""

    def write_file(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write_file


@pytest.fixture
def toy(write_file):
    """The arguments for a pipeline of toy annotators."""
    steps = "steps: [{use: tokens}, {use: trouble}, {use: spotter}, {use: toy-coder}]"
    return [write_file("toy.yaml", steps), "--plugin", TOYS]
