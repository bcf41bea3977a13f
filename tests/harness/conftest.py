import pytest

from teachbench.cli import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.fixture
def command(capsys):
    """Runs a command line in this process, and returns its status, output and errors."""

    def run(line):
        capsys.readouterr()
        return main(line.split()), *capsys.readouterr()

    return run
