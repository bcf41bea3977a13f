"""Runs and teachers that each release stored go on from where they were."""

import json
import pickle
import re
import runpy
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from releases.stored import RELEASES, unpack_runs

import teachbench as tb

FIRST = ("toy", "classroom-toy", "maze", "students", "lanes", "box2d", "minigrid")
SWEEPS = {"1": FIRST, "2": (*FIRST, "choosers", "later-maze", "later-tracks")}
TEACHER_COUNTS = {"1": 28, "2": 43}  # OMNI stores what learning progress does.
# Elsewhere, single precision and physics magnify the rounding that differs between processors.
PORTABLE_SWEEPS = ("toy", "classroom-toy", "choosers")
NEURAL_TEACHERS = ("goal-gan", "setter-solver", "magellan", "procurl")


each_release = pytest.mark.parametrize("release", SWEEPS)
each_sweep = pytest.mark.parametrize(
    ("release", "sweep"), [(release, sweep) for release in SWEEPS for sweep in SWEEPS[release]]
)


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folders = {release.name: tmp_path_factory.mktemp("release") for release in RELEASES}
    assert {each.name: tuple(unpack_runs(each, folders[each.name])) for each in RELEASES} == SWEEPS
    return folders


@pytest.fixture
def stored(unpacked, release):
    return unpacked[release]


@pytest.fixture
def repeat(stored, command):
    """Copies a stored sweep to "out", and resumes it or repeats its command."""
    bulk = shutil.ignore_patterns("finished", "interrupted", "stored")
    shutil.copytree(stored, Path.cwd(), ignore=bulk, dirs_exist_ok=True)

    def run(state, sweep):
        shutil.copytree(stored / state / sweep, "out")
        flags = json.loads(Path("sweeps.json").read_bytes())[sweep]
        same_sweep = f"sweep {flags} --profile-version 1 --out out"
        status, _, errors = command("resume out --trust" if state == "interrupted" else same_sweep)
        assert status == 0, errors

    return run


def runs_in(folder):
    return sorted(path.parent for path in folder.glob("*/run.json"))


def config(run):
    return json.loads((run / "run.json").read_bytes())["config"]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def check_resumed(resumed, killed):
    old_log = (killed / "log.txt").read_text()
    step = re.findall(r"checkpoint at step (\d+)", old_log)[-1]
    assert f"resumed at step {step} " in (resumed / "log.txt").read_text(), resumed.name
    with zipfile.ZipFile(killed / "checkpoint.zip") as checkpoint:
        sizes = json.loads(checkpoint.read("state.json"))["tables"]
    assert sizes["episodes.csv"] > 0
    for table, size in sizes.items():
        is_kept = (resumed / table).read_bytes()[:size] == (killed / table).read_bytes()[:size]
        assert is_kept, resumed / table
    steps = pd.read_csv(resumed / "episodes.csv")["step"]
    assert steps.is_monotonic_increasing and steps.iloc[-1] > int(step), resumed.name
    assert json.loads((resumed / "result.json").read_bytes())["steps"] >= config(killed)["steps"]


def check_same_ending(resumed, unbroken):
    for table in ("episodes.csv", "evaluations.csv"):
        ours, theirs = pd.read_csv(resumed / table), pd.read_csv(unbroken / table)
        pd.testing.assert_frame_equal(ours[theirs.columns], theirs, obj=str(resumed / table))


@each_sweep
def test_interrupted_runs_resume_under_their_old_names(sweep, stored, repeat):
    repeat("interrupted", sweep)
    killed = runs_in(stored / "interrupted" / sweep)
    assert [run.name for run in runs_in(Path("out"))] == [run.name for run in killed]
    for run in killed:
        check_resumed(Path("out", run.name), run)
        if sweep in PORTABLE_SWEEPS and config(run)["teacher"] not in NEURAL_TEACHERS:
            check_same_ending(Path("out", run.name), stored / "finished" / sweep / run.name)


@each_release
def test_every_teacher_and_student_has_an_interrupted_run(stored, release):
    configs = [config(path.parent) for path in stored.glob("interrupted/*/*/checkpoint.zip")]
    built_in = {each["teacher"] for each in configs if ":" not in each["teacher"]}
    assert len(built_in) == TEACHER_COUNTS[release]
    assert {"ppo", "sac", "sb3-ppo", "sb3-sac"} <= {each["student"] for each in configs}


@each_sweep
def test_finished_runs_load_and_are_not_run_again(sweep, stored, repeat, former_defaults):
    repeat("finished", sweep)
    assert contents(Path("out")) == contents(stored / "finished" / sweep)
    results = tb.load("out")
    scores = results.scores.set_index("run")["score"]
    for run in runs_in(Path("out")):
        assert scores[run.name] == json.loads((run / "result.json").read_bytes())["score"]
        assert len(results.episodes(run.name)) == len(pd.read_csv(run / "episodes.csv"))


@each_release
def test_finished_runs_are_reported(stored, command):
    for pattern in ("classroom-toy/*_again_*", "maze/*_accel_*"):
        (run,) = stored.glob(f"finished/{pattern}")
        shutil.copytree(run, Path("out", run.name))
    assert command("report out")[0] == 0
    report = Path("out/report.html").read_text()
    assert "classroom-toy" in report and "accel" in report


@each_release
@pytest.mark.parametrize("kind", ["teacher", "state"])
def test_teachers_stored_by_a_users_own_loop_go_on(kind, stored):
    loop = runpy.run_path(str(stored / "own_loop.py"))
    for name in loop["TEACHERS"]:
        teacher = saved = pickle.loads((stored / "stored" / f"{name}.{kind}").read_bytes())
        if kind == "state":
            teacher = loop["make"](name)
            teacher.set_state(saved)
        expected = np.load(stored / "stored" / f"{name}.npy")
        asked = loop["teach"](teacher, len(expected))
        compared = 5 if name in NEURAL_TEACHERS else len(expected)  # Before they learn again.
        np.testing.assert_allclose(asked[:compared], expected[:compared], 0, 1e-4, err_msg=name)
