"""All of the user's own code names a run, and the folder that a command is given from does not."""

import importlib
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium
import pytest
from benchmarks.support import COMMAND, rows
from gymnasium.envs.registration import EnvSpec

import teachbench as tb
from teachbench.benchmarks.sweeps.plan import make_plan
from teachbench.benchmarks.sweeps.sweep_file import open_sweep
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.own_code.finding import NEIGHBOURS
from teachbench.storage import store

TEACHER = """
import teachbench as tb
{top}
class Mine(tb.Teacher):
    def sample(self):
        {inside}
        return [{place}] * self.space.dims
"""


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def teacher(folder="lab", top="import helper", inside="", place="helper.PLACE"):
    write(f"{folder}/my.py", TEACHER.format(top=top, inside=inside, place=place))
    return f"{folder}/my.py:Mine"


def name(reference):
    return configure("toy", reference).name


def places(root):
    return sorted(float(rows(folder)[0]["task.x0"]) for folder in store.run_folders(Path(root)))


@pytest.fixture(autouse=True)
def forget_modules(tmp_path):
    yield
    NEIGHBOURS.folders.clear()
    for key, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__file__") or vars(module).get("__path__")):
            del sys.modules[key]


@pytest.mark.parametrize(
    ("top", "inside", "edited"),
    [
        ("import helper", "", "helper.py"),
        ("", "from helper import PLACE", "helper.py"),
        ("import middle", "", "helper.py"),
        ("from kit import tool", "", "kit/part.py"),
        ("import loose.deep.part", "", "loose/deep/part.py"),
        ("import importlib", "importlib.import_module('helper')", "helper.py"),
        ("import importlib", "importlib.import_module('hel' + 'per')", "helper.py"),
        ("ENV = 'helper:Pole-v0'", "", "helper.py"),
        ("import sys; sys.path.append('lab/far'); import away; sys.path.pop()", "", "far/away.py"),
    ],
)
def test_an_edit_to_whatever_is_imported_makes_a_new_run(top, inside, edited):
    write("lab/middle.py", "import helper")
    write("lab/kit/__init__.py", "")
    write("lab/kit/tool.py", "from . import part")
    write(f"lab/{edited}", "PLACE = 0.25\n")
    before = name(mine := teacher(top=top, inside=inside, place=0.5))
    tb.make_teacher(mine, tb.BoxSpace({"x": (0, 1)})).sample()
    write(f"lab/{edited}", "PLACE = 0.25\r\n")
    assert name(mine) == before
    write(f"lab/{edited}", "PLACE = 0.75\n")
    assert name(mine) != before


def test_what_is_not_imported_or_is_a_librarys_does_not_count():
    write("lab/plots.py", "A = 1")
    write("lab/numpy.py", "raise SystemExit")
    mine = teacher(top="import numpy, json\nif __name__ == '__main__': import plots", place=0.5)
    assert list(configure("toy", mine).sources) == ["teacher"]


@pytest.mark.parametrize("line", ["helper.PLACE", "place()", "late()", "len('Own-v0')"])
def test_a_notebooks_class_follows_the_modules_that_it_uses(line, monkeypatch):
    monkeypatch.setitem(gymnasium.registry, "Own-v0", EnvSpec("Own-v0", "helper:place"))
    write("helper.py", "PLACE = 0.25\ndef place(): return PLACE")
    importlib.invalidate_caches()
    cell = {"__name__": "__main__"}
    top = "import helper\nfrom helper import place\ndef late():\n    import helper"
    exec(TEACHER.format(top=top, inside="", place=line), cell)
    before = name(cell["Mine"])
    write("helper.py", "PLACE = 0.75\ndef place(): return PLACE")
    assert name(cell["Mine"]) != before


def test_an_edited_helper_trains_anew_and_is_never_pooled(command):
    write("lab/helper.py", "PLACE = 0.25")
    line = f"sweep --profiles toy --teachers {teacher()} --steps 50 --out out"
    assert command(f"{line} --seeds 1")[0] == 0
    (first,) = store.run_folders(Path("out"))
    write("lab/helper.py", "PLACE = 0.5")
    assert command(f"{line} --seeds 2")[0] == 0
    assert places("out") == [0.25, 0.5, 0.5]
    assert sorted(tb.load("out").summary()["seeds"]) == [1, 2]
    assert "teacher's imported code has changed" in command(f"verify {first} --trust")[2]


def test_a_default_from_an_edited_helper_is_read_again():
    mine = teacher()
    with Path("lab/my.py").open("a") as file:
        file.write("    def __init__(self, space, seed=0, place=helper.PLACE): ...")
    for place in (0.25, 0.5):
        write("lab/helper.py", f"PLACE = {place}")
        assert configure("toy", mine).teacher_settings == {"place": place}


def test_namesakes_in_two_folders_each_get_their_own_helper(command):
    write("helper.py", "PLACE = 1.0")
    for folder, place in ("a", 0.25), ("b", 0.5):
        write(f"{folder}/helper.py", f"PLACE = {place}")
    write("c/helper.py", "PLACE = 0.75")
    late = teacher("c", top="", inside="import helper")
    both = f"{teacher('a')} {late} {teacher('b')}"
    assert command(f"sweep --profiles toy --teachers {both} --steps 50 --seeds 1 --out out")[0] == 0
    assert places("out") == [0.25, 0.5, 0.75]
    toy = "from teachbench.benchmarks.profiles.toy import toy"
    write("b/world.py", f"import helper\n{toy}\ndef mine(): return toy()")
    with pytest.raises(tb.InputError, match="cannot import both"):
        configure("b/world.py:mine", "a/my.py:Mine")
    with pytest.raises(ModuleNotFoundError, match="other"):  # Not even once another has loaded it.
        write("a/other.py", "")
        name(teacher("a", top="import other"))
        name(teacher("b", top="import other"))


def test_a_helper_in_the_current_folder_is_still_found(command):
    sys.path.remove(str(Path.cwd()))
    write("helper.py", "PLACE = 0.25")
    assert command(f"run --profile toy --teacher {teacher()} --steps 50 --out out")[0] == 0
    assert places("out") == [0.25]


def test_the_same_sweep_from_two_folders_is_one(command, monkeypatch):
    teacher()
    write("lab/helper.py", "PLACE = 0.25")
    write("lab/module.py", TEACHER.format(top="import helper", inside="", place="helper.PLACE"))
    write("lab/data/pool.csv", "x0,x1\n0.1,0.2\n0.3,0.4")
    write("data/pool.csv", "x0,x1\n0.9,0.9")
    head = 'profiles = ["toy"]\nsteps = 50\n'
    write("lab/own.toml", f'{head}teachers = ["my.py:Mine", "module:Mine"]')
    write("lab/pool.toml", f'{head}teachers = ["random"]\nsettings.profile.pool = "data/pool.csv"')
    for file in ("own", "pool"):
        assert command(f"sweep lab/{file}.toml --seeds 1 --out out")[0] == 0
    monkeypatch.chdir("lab")
    for file in ("own", "pool"):
        assert command(f"sweep {file}.toml --seeds 2 --out ../out")[0] == 0
    assert tb.load("../out").summary()["seeds"].tolist() == [2, 2, 2]


def test_a_variants_file_is_found_from_the_sweep_file():
    guide = Run(configure("toy", "random", steps=50)).execute(Path("lab"))
    write(
        "lab/my.py",
        "from typing import Annotated\nfrom teachbench.settings import File\n"
        + TEACHER.format(top="", inside="", place=0)
        + "    def __init__(self, space, seed=0, lead: Annotated[str, File('guide')] = ''): ...",
    )
    write(
        "lab/s.yaml", f"profiles: toy\nvariants:\n  v: {{teacher: my.py:Mine, lead: {guide.name}}}"
    )
    assert make_plan(open_sweep("lab/s.yaml")).runs[0].teacher_settings == {"lead": str(guide)}


def test_a_run_from_before_helpers_counted_is_kept_until_one_is_touched(capsys):
    write("lab/helper.py", "PLACE = 0.25")
    config = configure("toy", mine := teacher(), steps=50)
    old = replace(config, sources={"teacher": config.sources["teacher"]})
    folder = Run(old).execute(Path("out"))

    def planned():
        sweep = open_sweep(profiles="toy", teachers=mine, steps=50, seeds=2, out="out")
        return [run.name for run in make_plan(sweep).runs]

    assert planned() == [folder.name, replace(old, seed=1).name]
    write("lab/helper.py", "PLACE = 0.5")
    os.utime("lab/helper.py", (0, 0))
    assert folder.name not in planned()
    assert "other versions of your modules" in capsys.readouterr().err


@pytest.mark.parametrize("is_module", [False, True], ids=["teachbench", "python -m"])
def test_reading_results_runs_no_code_from_them(is_module):
    write("lab/helper.py", "PLACE = 0.25")
    Run(configure("toy", teacher(), steps=50)).execute(Path())
    for module in ("bottleneck", "numexpr", "pyarrow", "lab/my"):
        write(f"{module}.py", "open('ran', 'w')")
    script = [sys.executable, "-Pc", "from teachbench.cli import main; exit(main())"]
    subprocess.run([*(COMMAND if is_module else script), "report", "."], check=True)
    assert Path("report.html").exists() and not Path("ran").exists()
