"""The examples and links of the README and the docs, and the notebooks."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import teachbench as tb
from teachbench.cli.parser import make_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def by_name(path):
    return str(path.relative_to(ROOT))


@pytest.fixture(scope="module")
def after_the_demo(tmp_path_factory):
    """A folder with a small stand-in for the results of `make demo`, which examples may load."""
    folder = tmp_path_factory.mktemp("reader")
    teachers = ["random", "alp-gmm"]
    tb.sweep(profiles=["toy"], teachers=teachers, seeds=2, steps=300, out=folder / "runs/demo")
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=by_name)
def test_python_examples_run(page, after_the_demo):
    script = "".join(
        f"exec({block!r}, {{'__name__': '__main__'}})\n" for block in blocks(page, "python")
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=after_the_demo, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=by_name)
def test_commands_parse_and_links_lead_somewhere(page):
    for block in blocks(page, "(?:sh|bash|console)?"):
        for command in re.findall(r"^teachbench (.*)", block.replace("\\\n", " "), re.MULTILINE):
            assert make_parser().parse_args(shlex.split(command, comments=True))
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


@pytest.mark.notebook
@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=by_name)
def test_notebook_runs_and_draws(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.write(notebook, tmp_path / path.name)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
