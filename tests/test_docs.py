"""The examples and links of the README and the docs, and the notebooks."""

import json
import multiprocessing
import re
import shlex
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import teachbench as tb
from teachbench.cli.parser import make_parser

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
# Each example gets a process that has not seen teachbench, and the libraries load only once.
FRESH = multiprocessing.get_context("forkserver")
FRESH.set_forkserver_preload(["scipy.spatial", "stable_baselines3", "torch._dynamo"])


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


def python_examples():
    """By page: today's blocks, and those of earlier releases that are no longer among them."""
    pages = {by_name(page): blocks(page, "python") for page in PAGES}
    for stored in sorted(ROOT.glob("tests/releases/*/examples.json")):
        seen = {block for page in pages.values() for block in page}
        for page, old in json.loads(stored.read_bytes()).items():
            name = f"release {stored.parent.name}: {page}"
            pages[name] = [block for block in old if block not in seen]
    return [pytest.param(examples, id=name) for name, examples in pages.items() if examples]


@pytest.mark.parametrize("examples", python_examples())
def test_python_examples_run(examples, after_the_demo, monkeypatch):
    monkeypatch.chdir(after_the_demo)
    for block in examples:
        process = FRESH.Process(target=exec, args=(block, {"__name__": "__main__"}))
        process.start()
        process.join()
        assert process.exitcode == 0, block


@pytest.mark.parametrize("page", PAGES, ids=by_name)
def test_commands_parse_and_links_lead_somewhere(page):
    for block in blocks(page, "(?:sh|bash|console)?"):
        for command in re.findall(r"^teachbench (.*)", block.replace("\\\n", " "), re.MULTILINE):
            assert make_parser().parse_args(shlex.split(command, comments=True))
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
    for path in re.findall(r"(?<![\w/])(?:scripts|tests)/[\w/.-]*\w", page.read_text()):
        assert (ROOT / path).exists(), path


@pytest.mark.notebook
@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=by_name)
def test_notebook_runs_and_draws(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.write(notebook, tmp_path / path.name)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    if path.name == "6-from-teacher-to-paper.ipynb":
        code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
        assert len(code.splitlines()) < 30
        assert "Ours, fixed centre &" in (tmp_path / "table.tex").read_text()
        assert b"/FontFile2" in (tmp_path / "overall.pdf").read_bytes()
