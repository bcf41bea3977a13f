"""The package as a whole: what imports what, and what an installed copy holds."""

import ast
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import teachbench as tb

ROOT = Path(__file__).parents[1]
PARTS = {
    "teachers": set(),
    "students": set(),
    "environments": set(),
    "benchmarks": {"teachers", "students", "environments", "analysis"},
    "analysis": {"teachers", "environments", "benchmarks"},
    "wrappers": {"teachers", "students", "environments", "benchmarks"},
    "speed": {"teachers", "students", "environments", "benchmarks"},
}
HEAVY = {"torch", "numba", "Box2D", "stable_baselines3", "sklearn", "scipy", "pandas", "matplotlib"}


def python(code, **options):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.parametrize("part", PARTS)
def test_imports_point_one_way(part):
    forbidden = {*PARTS, "cli"} - PARTS[part] - {part}
    for path in (ROOT / "teachbench" / part).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("teachbench."):
                assert node.module.split(".")[1] not in forbidden, path


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [("teachbench.cli", HEAVY), ("teachbench.analysis.report", {"torch", "numba", "Box2D"})],
)
def test_nothing_heavy_is_loaded_early(module, unwanted):
    assert not unwanted & set(python(f"import sys, {module}; print(*sys.modules)").split())


def test_every_public_name_resolves():
    assert all(callable(getattr(tb, name)) for name in tb.__all__)


def test_the_wheel_holds_every_file_and_runs_elsewhere(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "teachbench", source / "teachbench", ignore=lambda *_: ["__pycache__"])
    wanted = {path.relative_to(source).as_posix() for path in source.rglob("*.*")}
    shutil.copytree(ROOT / "results", source / "results")
    wanted |= {f"teachbench/{path.relative_to(source)}" for path in source.glob("results/*/*/*")}
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    python("from setuptools.build_meta import build_wheel; build_wheel('..')", cwd=source)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert wanted <= set(wheel.namelist())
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
