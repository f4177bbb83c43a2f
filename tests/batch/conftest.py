import pytest
from folders import Command, write_leaves


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(capsys)


@pytest.fixture
def leaves(tmp_path):
    return write_leaves(tmp_path / "leaves")


@pytest.fixture
def results(tmp_path):
    return tmp_path / "leaves_segmented"
