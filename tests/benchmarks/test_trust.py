"""Nothing in a results folder runs without trust, unless this user saved it."""

import json
import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from benchmarks.runs import small_run
from benchmarks.support import COMMAND, outcome

import teachbench as tb
from teachbench.benchmarks.sweeps import local
from teachbench.benchmarks.training import saving
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.storage import checkpoint, store

OWN = """
import os
import teachbench as tb

class Marker:
    def __reduce__(self):
        return os.makedirs, ("unpickled", 0o777, True)

class Mine(tb.Teacher):
    def __init__(self, space, seed=0):
        super().__init__(space, seed)
        self.marker = Marker()

    def sample(self):
        return self.space.sample(self.rng)
"""
RUN = "run --profile toy --teacher own.py:Mine --out out"


@pytest.fixture(autouse=True)
def own_teacher():
    Path("own.py").write_text(OWN)


@pytest.fixture
def become_colleague(monkeypatch):
    return lambda: monkeypatch.setenv("TEACHBENCH_KEY_FILE", str(Path("other.key").absolute()))


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path("out").rglob("*")}


def interrupted():
    run = Run(configure("toy", "own.py:Mine", steps=600))
    run.write_to(folder := Path("out", run.config.name))
    run.train(0.5)
    parts = saving.capture(run, run.teacher) | run.writer.bookmark()
    checkpoint.write(folder / store.CHECKPOINT, {"run": folder.name, "cpu_seconds": 1} | parts)
    return folder / store.CHECKPOINT


def test_my_own_checkpoint_needs_no_trust(command):
    interrupted()
    assert command(f"{RUN} --steps 600")[0] == 0 and Path("unpickled").exists()


def test_a_colleagues_checkpoint_is_refused_untouched_and_resumes_with_trust(
    command, become_colleague
):
    path, before = interrupted(), contents()
    become_colleague()
    sweep = "sweep --profiles toy --seeds 1 --out out --teachers own.py:Mine"
    classroom = f"{sweep} again --set teacher.classroom_size=1"
    for line in (RUN, f"{RUN} --dry-run", f"{sweep} random", classroom):
        status, _, errors = command(f"{line} --steps 600")
        assert status == 2 and str(path) in errors and "--trust" in errors
        assert contents() == before and not Path("unpickled").exists()
    tb.run("toy", "own.py:Mine", steps=600, out="out", trust=True)
    assert "resumed at step" in path.with_name(store.LOG).read_text()
    unbroken = Run(configure("toy", "own.py:Mine", steps=600)).execute(Path("unbroken"))
    assert outcome(path.parent) == outcome(unbroken)


def test_a_worker_checks_what_arrives_after_the_command_has_looked(
    command, become_colleague, monkeypatch
):
    saved = (path := interrupted()).read_bytes()
    become_colleague()
    monkeypatch.setattr(local, "check_trust", lambda plan: None)
    status, _, errors = command(f"{RUN} --steps 600")
    assert status == 1 and str(path) in errors and "--trust" in errors
    assert path.read_bytes() == saved and not Path("unpickled").exists()


def test_a_colleagues_finished_run_is_continued_only_with_trust(command, become_colleague):
    assert command(f"{RUN} --steps 1000 --evaluations 1")[0] == 0
    (path,), before = Path("out").glob(f"*/{store.CONTINUATION}"), contents()
    become_colleague()
    status, _, errors = command(longer := f"{RUN} --steps 2000 --evaluations 2")
    assert status == 2 and str(path) in errors and "--trust" in errors
    assert contents() == before and not Path("unpickled").exists()
    assert command(f"{longer} --trust")[0] == 0 and Path("unpickled").exists()


@pytest.mark.parametrize("part", ["pickle", "state"])
def test_my_checkpoint_is_no_longer_mine_once_it_is_changed(part):
    run = Run(configure("toy", "own.py:Mine", steps=600))
    saved = saving.capture(run, run.teacher)
    changed = {
        "pickle": np.frombuffer(
            pickle.dumps(run.teacher.marker) + saved["pickle"].tobytes()[-32:], np.uint8
        ),
        "state": saved["state"] | {"config": {"kind": "aside", "index": 0}},
    }
    with pytest.raises(tb.InputError, match="--trust"):
        saving.reinstate(run, run.teacher, saved | {part: changed[part]})
    assert not Path("unpickled").exists()


def test_a_sweep_file_cannot_grant_trust(command):
    Path("study.toml").write_text('profiles = ["toy"]\ntrust = true\n')
    assert "unknown key 'trust'" in command("sweep study.toml --out out")[2]


@pytest.mark.parametrize(
    "line", ["replay {}", "verify {}", "evaluate {} --validation --out new", "resume {}"]
)
def test_a_stored_engine_is_not_imported(line, command):
    Path("engine.py").write_text("open('ran', 'w')")
    run = small_run("maze", "random", 10)
    run.write_to(folder := Path("out", run.config.name))
    description = json.loads((folder / store.RUN).read_bytes())
    description["config"]["engine"] = "engine.py:Engine"
    store.write_json(folder / store.RUN, description)
    if "resume" not in line:
        store.write_json(folder / store.RESULT, {})
    status, _, errors = command(line.format(folder))
    assert status == 2 and "engine.py:Engine" in errors and "--trust" in errors
    assert not Path("ran").exists()


def test_resuming_from_inside_a_folder_imports_nothing_from_it():
    run = Run(configure("toy", "random", steps=10))
    run.write_to(Path("out", run.config.name))
    Path("out/tqdm.py").write_text("open('ran', 'w')")
    environment = os.environ | {"PYTHONPATH": str(Path(tb.__file__).parents[1])}
    subprocess.run([*COMMAND, "resume", "."], cwd="out", env=environment, check=True)
    assert not Path("out/ran").exists()
