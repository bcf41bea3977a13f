import inspect
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from benchmarks.support import PLUGINS, outcomes, plugin_line, rows, states
from PIL import Image

import teachbench as tb
from teachbench.api import run
from teachbench.benchmarks.sweeps.plan import Sweep, make_plan
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.names import REGISTRIES
from teachbench.storage import store

RUN = "run --out out --profile toy --teacher"
SWEEP = "sweep toy --out out --teachers random riac"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "required"),
        ("swep", "did you mean sweep?"),
        ("sweep --out out", "name a suite"),
        ("sweep stump --out out", "did you mean stumps?"),
        ("sweep missing.toml --out out", "no file 'missing.toml'"),
        ("sweep toy", "--out DIR is needed"),
        ("run --profil toy --teacher random", "did you mean --profile"),
        ("run --profile baselin --teacher random --out out", "did you mean baseline?"),
        (f"{RUN} alpgm", "did you mean alp-gmm?"),
        (f"{RUN} missing.py:Mine", "no file 'missing.py'"),
        (f"{RUN} {PLUGINS}:Arm", "not a subclass"),
        (
            f"{RUN} {PLUGINS}:Stillborn",
            f"plugins.py, line {plugin_line('The constructor')})",
        ),
        (f"{RUN} adr --knowledge no", "so knowledge low"),
        (f"{RUN} random --knowledge some", "choose from no, low, high"),
        (f"{RUN} random --student pop", "unknown student"),
        (f"{RUN} random --seed -1", "0 or more"),
        (f"{RUN} random --steps 0", "steps must be"),
        (f"{RUN} random --steps 1.5", "whole number"),
        (f"{RUN} random --engine box2d", "no choice of engine"),
        (f"{RUN} random --out {PLUGINS}/out", "is a file"),
        (f"{SWEEP} --set teacher.capacit=5", "did you mean capacity?"),
        (f"{SWEEP} --set teacher.fit_period=5", "unknown teacher setting"),
        (f"{SWEEP} --set capacity=5", "must start with teacher."),
        (f"{SWEEP} --set teacher.capacity", "KEY=VALUE"),
        (f"{SWEEP} --set teacher.min_side=nan", "finite number"),
        (f"{SWEEP} --set teacher.capacity=5 teacher.capacity=6", "twice"),
        (f"{SWEEP} --grid teacher.capacity=50,-1", "capacity must be"),
        (f"{SWEEP} --set student.n_envs=0", "n_envs must be"),
        (f"{SWEEP} --set student.n_envs=20k", "limit"),
        (f"{SWEEP} --set profile.test_set=missing.csv", "no test set"),
        (f"{SWEEP} --seeds 0", "at least 1"),
        (f"{SWEEP} --seeds 60k", "the limit is 100,000"),
        (f"{SWEEP} --workers 0", "workers must be"),
        (f"{SWEEP} --shard 0/2", "I from 1 to N"),
        (f"{SWEEP} --tier huge", "unknown tier"),
        (f"{SWEEP} --partition main", "needs --slurm"),
        (f"{SWEEP} --slurm --time soon", "a time limit is"),
        ("status out", "no folder"),
        ("replay out", "no run"),
        ("speed --seconds 0", "above 0"),
        ("speed --only maze", "did you mean mazes"),
    ],
    ids=lambda value: value.replace(PLUGINS, "my.py"),
)
def test_bad_input_gets_one_line_and_leaves_nothing(command, line, cause):
    status, output, errors = command(line)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert cause in errors
    assert not list(Path().iterdir())


def test_help_loads_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "teachbench", "--help"]
    shown = subprocess.run(line, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}
    assert "teachbench.cli" in loaded
    assert not loaded & {"torch", "numba", "sklearn", "pandas", "matplotlib", "scipy", "Box2D"}


def test_list_groups_every_name_with_its_docstring(command):
    groups = [group.splitlines() for group in command("list")[1].split("\n\n")]
    rows = {
        tuple(line.strip(" *").split(maxsplit=1)): title for title, *rest in groups for line in rest
    }
    title_of = {
        name: rows[name, inspect.getdoc(registry.load(name)).splitlines()[0]]
        for registry in REGISTRIES.values()
        for name in registry.entries
    }
    assert title_of["plr"] == title_of["accel"] != title_of["alp-gmm"]
    assert "suite stumps" in title_of["rugged"] and "no suite" in title_of["hardcore"]
    assert groups[-1][0] == "Where to start"


def test_list_loads_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "teachbench", "list"]
    shown = subprocess.run(line, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}
    assert not loaded & {"torch", "numba", "pandas", "matplotlib", "scipy", "Box2D"}


def test_list_shows_the_matrix_and_settings(command):
    lines = [" ".join(line.split()) for line in command("list --where")[1].splitlines()]
    assert "adr runs runs runs refused (1) low" in lines
    assert "accel refused (5) runs runs refused (4) no" in lines
    assert "teacher.fit_period" in command("list ALP_GMM")[1]


def test_a_dry_run_shows_runs_refusals_and_time_and_writes_nothing(command):
    status, output, _ = command(f"{SWEEP} plr --grid teacher.capacity=50,60 --workers 2 --dry-run")
    assert (status, Path("out").exists()) == (0, False)
    assert "riac.capacity=60" in output
    assert "not run on toy: plr needs" in output
    assert "15 runs: about" in output


def test_shards_make_up_the_sweep_and_it_can_be_reported(command):
    line = f"{SWEEP} --steps 200 --seeds 2"
    command(f"{line} --shard 1/2")
    assert states(Path("out")) == ["finished"] * 2
    command(f"{line} --shard 2/2")
    assert command("status out")[1] == "4 runs: 4 finished\n"
    assert command("report out")[1] == "out/report.html\n"
    assert "riac" in Path("out/report.html").read_text().lower()


def test_check_fails_a_broken_teacher(command):
    status, output, _ = command(f"check {PLUGINS}:Faulty --set fault=raise")
    assert status == 1
    assert "ZeroDivisionError" in output


SCRIPT = """
from __future__ import annotations
import os
from numbers import Real
import teachbench as tb
from teachbench.api import run, sweep
from teachbench.benchmarks.profiles.toy import toy

print("top")
def corner(space, scale): return space.high * scale

class Mine(tb.Teacher):
    def __init__(self, space: tb.BoxSpace, seed=0, scale: Real = 0.1):
        super().__init__(space, seed)
        self.scale = scale
        print("threads", os.environ.get("OMP_NUM_THREADS"))
    def sample(self): return corner(self.space, self.scale)

def tiny(): return toy(2)

results = sweep(profiles=tiny, teachers=[Mine, "random"], grid={"teacher.scale": [0.1, 0.9]},
                seeds=1, steps=100, out="out")
print(results.scores.sort_values("teacher.scale")["score"].tolist())
print(len(run(tiny, Mine, steps=100, seed=4, out="out").scores))
"""


def test_a_script_with_no_main_guard_sweeps_its_own_classes(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    Path("script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
    lines = [line for line in done.stdout.splitlines() if not line.startswith("threads")]
    assert lines == ["top", "[25.0, 0.0, 0.0]", "1"]
    assert "threads 1" in next(Path("out").glob("tiny_Mine*/log.txt")).read_text()


def test_a_failing_run_raises_in_python_at_the_users_line():
    with pytest.raises(RuntimeError, match=f"plugins.py, line {plugin_line('The user')}"):
        run("toy", f"{PLUGINS}:Faulty", out="out")


def test_a_package_registers_a_teacher_through_an_entry_point(tmp_path):
    Path("plugin-1.dist-info").mkdir()
    Path("plugin-1.dist-info/METADATA").write_text("Name: plugin\nVersion: 1\n")
    points = "[teachbench.teachers]\nbandit = plugin:Bandit\nRandom = plugin:Faulty\n"
    Path("plugin-1.dist-info/entry_points.txt").write_text(points)
    shutil.copy(PLUGINS, "plugin.py")
    line = "sweep toy --teachers bandit Random --steps 400 --seeds 1 --out out"
    subprocess.run([sys.executable, "-m", "teachbench", *line.split()], check=True)
    assert sorted(tb.load("out").scores["teacher"]) == ["bandit", "random"]


def test_tensorboard_gets_the_curve(command):
    loader = pytest.importorskip("tensorboard.backend.event_processing.event_file_loader")
    command(f"{RUN} random --steps 300 --evaluations 3 --tensorboard")
    (file,) = Path("out").glob("*/tensorboard/*")
    events = loader.EventFileLoader(str(file)).Load()
    steps = [event.step for event in events for each in event.summary.value if each.tag == "score"]
    assert steps == [100, 200, 300]


def test_a_walker_run_is_the_same_in_a_worker_as_here(command, tmp_path):
    Path("tests.csv").write_text("height;spacing\n0,5;6\n2;1\n")
    line = "sweep stumps --tier smoke --profiles rugged --teachers random --students ppo"
    assert command(f"{line} --set profile.test_set=tests.csv --out out")[0] == 0
    names = {"profiles": "rugged", "teachers": "random", "students": "ppo"}
    (config,) = make_plan(
        Sweep(tier="smoke", settings={"profile.test_set": "tests.csv"}, **names)
    ).runs
    folder = Run(config).execute(tmp_path / "here")
    assert outcomes(Path("out")) == outcomes(tmp_path / "here")
    tested = rows(folder, store.EVALUATIONS)[-2]
    assert (tested["task.height"], tested["engine"]) == ("0.5", "lanes")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    def train(profile, **settings):
        config = configure(
            profile, "random", steps=200, evaluations=1, smoke=True, settings=settings
        )
        return Run(config).execute(tmp_path_factory.mktemp("runs"))

    return {
        "maze": train("maze", **{"profile.max_steps": 12}),
        "walker": train("baseline"),
        "toy": train("toy"),
    }


def test_a_replay_plays_the_episode_that_was_scored(command, trained):
    scored = rows(trained["walker"], store.EVALUATIONS)[-4]
    status, output, _ = command(f"replay {trained['walker']} --test-task 0 --out a.gif")
    assert status == 0
    assert f" in {int(scored['length']):,} steps" in output
    assert float(output.split()[1]) == pytest.approx(float(scored["return"]), abs=0.2)
    with Image.open("a.gif") as film:
        assert film.n_frames > 5


def test_a_replay_takes_a_maze_from_a_file(command, trained):
    Path("maze.txt").write_text("#####\n#>.G#\n#####\n")
    assert command(f"replay {trained['maze']} --task maze.txt --out a.gif")[0] == 0
    with Image.open("a.gif") as film:
        assert film.width * 3 == film.height * 5


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="there is no ffmpeg")
def test_a_replay_can_be_an_mp4(command, trained):
    assert command(f"replay {trained['maze']} --out a.mp4")[0] == 0
    assert Path("a.mp4").read_bytes()[4:8] == b"ftyp"


@pytest.mark.parametrize(
    ("run", "flags", "cause"),
    [
        ("walker", "--task 1", "2 finite numbers"),
        ("walker", "--task hight=1,spacing=2", "did you mean height"),
        ("walker", "--test-task 400", "from 0 to 399"),
        ("walker", "--out a.avi", ".gif or .mp4"),
        ("toy", "", "no pictures"),
    ],
)
def test_a_replay_that_cannot_be_made_says_why(command, trained, run, flags, cause):
    status, _, errors = command(f"replay {trained[run]} {flags}")
    assert status == 2
    assert cause in errors


def test_a_replay_runs_no_code_that_a_folder_names_unasked(command, trained):
    shutil.copytree(trained["maze"], "copy")
    description = Path("copy", store.RUN)
    description.write_text(
        description.read_text().replace('"profile": "maze"', '"profile": "my.py:f"')
    )
    Path("my.py").write_text(
        "open('ran', 'w')\nfrom teachbench.benchmarks.profiles.maze import maze as f"
    )
    assert "--trust" in command("replay copy")[2]
    assert not Path("ran").exists()
    assert command("replay copy --trust")[0] == 0
