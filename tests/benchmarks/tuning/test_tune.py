"""Studies from start to end, on the toy."""

import json
import os
import shlex
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from benchmarks.support import is_group_alive, outcomes, start, wait_until

import teachbench as tb
from teachbench.benchmarks.tuning import proposals
from teachbench.benchmarks.tuning.search import open_search
from teachbench.benchmarks.tuning.trials import run_trials
from teachbench.cli import main
from teachbench.monitor.sweeps import watch_sweep
from teachbench.storage import store
from teachbench.storage.locks import is_locked, locked

OWN = """
import time
from pathlib import Path

import teachbench as tb


class Corner(tb.Teacher):
    def __init__(self, space, seed=0, *, reach: float = 1.0, least: int = 0, mood: str = ""):
        super().__init__(space, seed)
        if reach > 1:
            raise tb.InputError("reach must be at most 1")
        self.reach, self.mood = reach, mood

    def sample(self):
        while Path("hold").exists() and len([*Path("study").glob("*/result.json")]) >= 3:
            Path("held").touch()
            time.sleep(0.02)
        assert self.mood != "faulty", "a fault"
        return self.space.task(self.reach * self.space.sample(self.rng).params, self.rng)
"""
TUNE = "tune --profiles toy --teacher own.py:Corner --steps 600 --evaluations 2 --workers 1"
SMALL = {"steps": 600, "evaluations": 2, "workers": 1}


@pytest.fixture(autouse=True)
def own_teacher():
    Path("own.py").write_text(OWN)


def stamps(root):
    """Of each finished run. One that was even started again would have written to its log."""
    folders = (path.parent for path in Path(root).glob(f"*/{store.RESULT}"))
    return {
        x: [(x / name).stat().st_mtime_ns for name in (store.LOG, store.RESULT)] for x in folders
    }


def test_a_study_from_before_a_setting_goes_on(command):
    tune = f"{TUNE} --trials 1 --space teacher.reach=0.1:1 --out study"
    assert command(tune)[0] == 0
    stored, before = store.read_object(Path("study/study.json")), stamps("study")
    (settings,) = stored["terms"]["teacher_settings"]
    stored["terms"]["teacher_settings"] = [settings.replace('"least": 0, ', "", 1)]
    assert stored["terms"]["teacher_settings"] != [settings]
    store.write_json(Path("study/study.json"), stored)
    assert command(tune)[0] == 0 and stamps("study") == before
    assert "differs in its teacher settings" in command(f"{tune} --set teacher.least=1")[2]


def test_trials_are_validation_runs_and_the_command_reports_the_best():
    space = {"teacher.reach": (0.1, 1), "teacher.least": "1:50:log"}
    fixed = {"teacher.mood": "it's $a b"}
    study = tb.tune(
        "toy",
        "own.py:Corner",
        space,
        trials=3,
        metric="mean_return",
        settings=fixed,
        out="my study",
        **SMALL,
    )
    scores, trials = study.results.scores, study.trials
    assert scores["validation"].all() and set(scores["seed"]) == {10_000, 10_001}
    means = scores.groupby("teacher.reach")["mean_return"].mean()
    np.testing.assert_allclose(trials["value"], means[trials["teacher.reach"]])
    assert means.nunique() > 1 and study.best["teacher.reach"] == means.idxmax()
    assert trials["teacher.least"].dtype.kind == "i"

    assert main([*shlex.split(study.command)[1:], "--seeds", "1"]) == 0
    (folder,) = store.run_folders(Path("my study-best"))
    config = json.loads((folder / store.RUN).read_bytes())["config"]
    settings = {f"teacher.{key}": value for key, value in config["teacher_settings"].items()}
    assert settings == study.best | fixed and config["steps"] == 600
    assert config["seed"] == 0 and "validation" not in config["profile_settings"]

    with pytest.raises(tb.InputError, match="holds a study that differs in its teacher settings"):
        tb.tune("toy", "own.py:Corner", space, out="my study", **SMALL)
    for text in ("{", json.dumps({"terms": {}, "trials": [dict.fromkeys(space, 99)]})):
        Path("my study/study.json").write_text(text)
        with pytest.raises(tb.InputError, match=r"study\.json is damaged"):
            tb.tune("toy", "own.py:Corner", space, settings=fixed, out="my study", **SMALL)


def test_a_killed_study_repeats_no_trial_and_ends_as_an_unbroken_one(command):
    line = f"{TUNE} --space teacher.reach=0.1:1 --trials 10 --batch 8 --seeds 1"
    line += " --metric mean_return --out"
    Path("hold").touch()
    process = start(*line.split(), "study")
    wait_until(Path("held").exists)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    wait_until(lambda: not is_group_alive(process.pid))
    Path("hold").unlink()
    before = stamps("study")
    assert len(before) == 3
    status, resumed, _ = command(f"{line} study")
    assert status == 0 and len(after := stamps("study")) == 10
    assert before.items() <= after.items()
    unbroken = command(f"{line} whole --workers 2")[1]
    assert resumed == unbroken.replace("whole", "study")
    assert outcomes(Path("study")) == outcomes(Path("whole"))
    assert command(f"{line} study")[1] == resumed and stamps("study") == after


def test_a_failed_trial_is_named_and_a_notebooks_class_gets_a_call(capsys):
    exec(OWN, cell := {"__name__": "__main__"})
    space = {"teacher.mood": ["faulty", "sound"]}
    study = tb.tune("toy", cell["Corner"], space, seeds=1, out="study", **SMALL)
    assert study.best == {"teacher.mood": "sound"} and len(study.trials) == 2
    said = capsys.readouterr().out
    assert "faulty: failed: AssertionError: a fault" in said and "no untried setting" in said
    asked = {}
    eval(study.command.replace("tb.sweep", "note"), cell | {"note": asked.update})
    assert asked["teachers"] == [cell["Corner"]] and asked["settings"] == study.best


def test_a_study_of_which_nothing_came_stops_and_can_be_replaced(command):
    line = f"{TUNE} --space teacher.reach=0.1:1 --batch 1 --seeds 1 --out study"
    status, _, errors = command(f"{line} --set teacher.mood=faulty")
    assert status == 1 and "a fault" in errors and len(store.run_folders(Path("study"))) == 1
    status, said, _ = command(f"{line} --trials 2 --batch 2 --steps 10")
    assert status == 0 and "all did equally well" in said


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("teacher.reach=1:0", "teacher.reach: the range must go upward"),
        ("teacher.reach=0:1:log", "must start above 0"),
        ("teacher.reach=0:1:lg", "did you mean log"),
        ("teacher.reach=0:nan", "must be a finite number"),
        ("teacher.reach=0.5", "needs two values or more"),
        ("teacher.reach=0.5:2", "teacher.reach=2.0 cannot run: reach must be at most 1"),
        ("teacher.least=0.5:2", "must be a whole number"),
        ("teacher.raech=0:1", "did you mean reach"),
        ("reach=0:1", "must start with teacher."),
        ("profile.cubes_per_dim=2:5", "would make another challenge"),
        ("teacher.reach=0:1 --set teacher.reach=1", "given twice"),
        ("teacher.reach=0:1 --set profile.validation=false", "given twice"),
        ("teacher.reach=0:1 --seeds 0-4", "kept for reporting"),
        ("teacher.reach=0:1 --trials 0", "trials must be at least 1"),
        ("teacher.reach=0:1 --trials 1M", "the limit is"),
        ("teacher.reach=0:1 --metric acu", "did you mean auc"),
        ("teacher.reach=0:1 --metric acu --dry-run", "did you mean auc"),
        ("teacher.reach=0:1 --metric measure.cvar_10", "unknown metric 'measure.cvar_10'"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(command, words, said):
    status, _, errors = command(f"{TUNE} --out study --space {words}")
    assert status == 2 and said in errors and not Path("study").exists()


@pytest.mark.parametrize(
    ("flags", "status"), [("", 0), ("--tier smoke", 2), ("--set profile.cvar_levels=0", 2)]
)
def test_a_measure_is_a_metric_only_where_the_runs_will_have_it(command, flags, status):
    line = "tune --profiles maze --teacher plr --space teacher.staleness=0.1:0.5 --dry-run"
    assert command(f"{line} --metric measure.solved_random {flags}")[0] == status


def test_a_study_that_is_running_is_not_replaced(command):
    line = f"{TUNE} --space teacher.reach=0.1:1 --batch 1 --seeds 1 --out study"
    command(f"{line} --set teacher.mood=faulty")
    before = Path("study/study.json").read_bytes()
    with locked(*store.run_folders(Path("study"))):
        status, _, errors = command(f"{line} --trials 1")
    assert status == 2 and "holds a study that differs" in errors
    assert Path("study/study.json").read_bytes() == before


def test_a_batch_is_proposed_under_the_folders_lock(monkeypatch):
    held = []
    monkeypatch.setattr(proposals, "propose", lambda *_: held.append(is_locked(Path("study"))))
    space, sizes = {"teacher.reach": (0.1, 1)}, {"trials": 1, "seeds": 1, "batch": 1}
    list(
        run_trials(
            open_search("toy", "own.py:Corner", space, out="study", **sizes), len, watch_sweep
        )
    )
    assert held == [True] and not is_locked(Path("study"))


def test_a_dry_run_counts_and_a_missing_optuna_is_named(command, monkeypatch):
    line = f"{TUNE} --space teacher.reach=0:1 --out study"
    assert command(f"{line} --dry-run")[1].startswith("20 trials of 2 runs: about")
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert "tuning needs Optuna" in command(line)[2] and not Path("study").exists()
