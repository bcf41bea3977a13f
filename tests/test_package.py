"""The package as a whole: what imports what, and what an installed copy holds."""

import ast
import importlib
import os
import shutil
import subprocess
import sys
import zipfile
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import yaml

import teachbench as tb
from teachbench.analysis.baselines import SUITES
from teachbench.names import TEACHERS

ROOT = Path(__file__).parents[1]
ORDER = """__main__ > cli > api > deciding | monitor | reporting | conformance
    > benchmarks | analysis > integrations > wrappers > teachers | students | environments
    > rollout > storage"""
"""Imports point down this list. The rest is the vocabulary, which lies below it all."""
RANKS = {part: rank for rank, parts in enumerate(ORDER.split(">")) for part in parts.split()}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "teachbench").rglob("*.py")
}
HEAVY = {"torch", "numba", "Box2D", "stable_baselines3", "sklearn", "scipy", "pandas", "matplotlib"}


def python(code, **options):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def imported_by(module):
    """Our modules that it imports anywhere: in functions, and for type checkers, too."""
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            named = {f"{node.module}.{alias.name}" for alias in node.names}
            found |= {name if name in MODULES else node.module for name in named}
    ours = {name for name in found if name.partition(".")[0] == "teachbench"}
    assert ours <= MODULES.keys(), f"{module} imports a module by its old name"
    return ours


@pytest.fixture(scope="module")
def imports():
    return {module: imported_by(module) for module in MODULES}


def place(module):
    """Its rank and its part. The package's own file offers the API's names, so it ranks above."""
    part = module.partition(".")[2].partition(".")[0]
    if not part:
        return RANKS["api"] - 0.5, "teachbench"
    return (RANKS[part], part) if part in RANKS else (len(RANKS), "vocabulary")


def test_imports_point_one_way(imports):
    wrong = [
        f"{module} imports {other}"
        for module, others in imports.items()
        for other in others
        if place(other) != place(module) and place(other)[0] <= place(module)[0]
    ]
    assert not wrong


@pytest.mark.parametrize("depth", [3, 9], ids=["folders", "modules"])
def test_imports_make_no_circle(imports, depth):
    def unit(module):
        return ".".join(module.split(".")[:depth])

    graph = TopologicalSorter()
    for module, others in imports.items():
        graph.add(unit(module), *{unit(other) for other in others} - {unit(module)})
    assert "teachbench.tasks" in list(graph.static_order())  # A circle raises, and names itself.


def test_what_the_measuring_scripts_import_is_still_there():
    for script in (ROOT / "scripts/measure").glob("*.py"):
        for node in ast.walk(ast.parse(script.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("teachbench"):
                module = importlib.import_module(node.module)
                for name in (alias.name for alias in node.names):
                    assert hasattr(module, name) or f"{node.module}.{name}" in MODULES, script


def test_the_teachers_folder_holds_methods_and_nothing_else():
    methods = {reference.partition(":")[0] for reference in TEACHERS.entries.values()}
    files = (ROOT / "teachbench/teachers").glob("[!_]*.py")
    assert {f"teachbench.teachers.{file.stem}" for file in files} == methods


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [("teachbench.cli", HEAVY), ("teachbench.analysis.report", {"torch", "numba", "Box2D"})],
)
def test_nothing_heavy_is_loaded_early(module, unwanted):
    assert not unwanted & set(python(f"import sys, {module}; print(*sys.modules)").split())


def test_every_public_name_resolves():
    assert all(callable(getattr(tb, name)) for name in tb.__all__)


def test_the_citation_and_the_changelog_name_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == tb.__version__
    assert f"\n## {tb.__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_the_wheel_holds_every_file_and_runs_elsewhere(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "teachbench", source / "teachbench", ignore=lambda *_: ["__pycache__"])
    wanted = {path.relative_to(source).as_posix() for path in source.rglob("*.*")}
    shutil.copytree(ROOT / "results", source / "results")
    shipped = *SUITES, "gap-track-classroom"
    packs = [path for name in shipped for path in source.glob(f"results/{name}/*")]
    published = {f"teachbench/{path.relative_to(source)}" for path in packs}
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    python("from setuptools.build_meta import build_wheel; build_wheel('..')", cwd=source)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert wanted <= set(wheel.namelist())
        assert published == {x for x in wheel.namelist() if x.startswith("teachbench/results/")}
        wheel.extractall(site)

    run = "run --profile toy --teacher random --out runs"
    commands = [run.split(), ["report", "runs", "--baselines"]]
    code = f"import teachbench.cli as cli; print(cli.__file__, *map(cli.main, {commands}))"
    printed = python(code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})
    assert str(site) in printed
    assert len(tb.load(tmp_path / "runs").scores) == 1
    assert "published runs" in (tmp_path / "runs/report.html").read_text()


def test_compiled_code_is_cached_outside_the_package(tmp_path):
    make = "gymnasium.make('teachbench/Hardcore-v0', engine='box2d').reset()"
    code = f"import gymnasium, teachbench; {make}"
    environment = os.environ | {"TEACHBENCH_CACHE": str(tmp_path)}
    first, second = (python(code, env=environment, stderr=subprocess.STDOUT) for _ in range(2))
    assert first.count("compiling") == 1
    assert "compiling" not in second
    assert list(tmp_path.rglob("*.nbi"))
    assert not list((ROOT / "teachbench").rglob("*.nbi"))
