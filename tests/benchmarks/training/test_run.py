import json
import os
import platform
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from benchmarks.support import TINY_PPO, prefixed, result, rows

import teachbench as tb
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.benchmarks.training.versions import versions
from teachbench.storage import store

SMALL = prefixed("student", TINY_PPO)
QUICK_MAZE = {"profile.cvar_levels": 0, "profile.max_steps": 20} | SMALL


class Recording(tb.Teacher):
    def __init__(self, space, seed=0):
        super().__init__(space, seed)
        self.issued, self.credited = [], []

    def sample(self):
        self.issued.append(self.space.sample(self.rng))
        return self.issued[-1]

    def update(self, episode):
        self.credited.append(episode)


def spy_on(batch):
    """The episodes that the environment itself ran: task, return and length."""
    playing, ended, start, step = {}, [], batch.start, batch.step

    def starting(slots, tasks):
        playing.update({slot: [task, 0.0, 0] for slot, task in zip(slots, tasks, strict=True)})
        start(slots, tasks)

    def stepping(actions, repeats):
        outcome = step(actions, repeats)
        for slot, log in playing.items():
            log[1] += outcome.rewards[slot]
            log[2] += outcome.steps[slot]
        ended.extend(map(playing.pop, (outcome.terminated | outcome.truncated).nonzero()[0]))
        return outcome

    batch.start, batch.step = starting, stepping
    return ended


@pytest.mark.parametrize(
    ("profile", "engine"), [("baseline", "lanes"), ("baseline", "box2d"), ("rugged", "lanes")]
)
def test_the_task_issued_is_the_task_played_and_the_task_credited(profile, engine, tmp_path):
    run = Run(
        configure(profile, Recording, engine=engine, steps=24_000, evaluations=1, settings=SMALL)
    )
    run.profile.options["max_steps"] = 10  # For the final test alone.
    run.curriculum.can_play = lambda *spaces: False  # Compiled code would pass the spy by.
    played = spy_on(run.curriculum.player.batch)
    stored = rows(run.execute(tmp_path))
    issued, credited = run.teacher.issued, run.teacher.credited
    order = [[task is episode.task for task in issued].index(True) for episode in credited]
    assert len(set(order)) == len(order) == len(issued) - TINY_PPO["n_envs"] > 12
    assert order != sorted(order)
    for episode, (task, total, length), row in zip(credited, played, stored, strict=True):
        assert task == (
            run.permutation.to_environment(episode.task) if run.permutation else episode.task
        )
        assert (episode.total_reward, episode.length) == (pytest.approx(total), length)
        assert [float(row["task.height"]), int(row["seed"])] == [task["height"], task.seed]
        assert float(row.get("teacher.height", row["task.height"])) == episode.task["height"]
    assert any(task != each.task for each, (task, *_) in zip(credited, played, strict=True)) == (
        profile == "rugged"
    )


class Scout(tb.Teacher):
    """Spends a tenth of the budget on one probe, early on."""

    requires = ("probe",)
    asked = 0

    def sample(self):
        self.asked += 1
        if self.asked == 10:
            self.services.probe([self.space.sample(self.rng) for _ in range(200)])
        return self.space.sample(self.rng)


@pytest.mark.parametrize("budgeted", ["steps", "trained_steps"])
def test_the_curve_has_a_row_per_milestone_though_a_probe_jumps_past_several(budgeted, tmp_path):
    config = configure("maze", Scout, steps=2000, evaluations=40, smoke=True, settings=QUICK_MAZE)
    folder = Run(replace(config, count_scouting=budgeted == "steps")).execute(tmp_path)
    curve = result(folder)["curve"]
    assert [point[budgeted] for point in curve] == list(range(50, 2001, 50))
    scouting = [point["steps"] - point["trained_steps"] for point in curve]
    assert scouting == sorted(scouting)
    assert (scouting[0], scouting[-1]) == (0, 200)
    assert (np.diff([point["trained_steps"] for point in curve]) >= 0).all()
    assert len(rows(folder, store.EVALUATIONS)) == 40 * 4


def test_testing_more_often_changes_nothing_in_training(tmp_path):
    def episodes(evaluations):
        config = configure(
            "maze", "random", steps=1000, evaluations=evaluations, settings=QUICK_MAZE
        )
        return rows(Run(config).execute(tmp_path))

    assert episodes(1) == episodes(5)


def test_final_measures_and_the_processor_are_stored(tmp_path):
    settings = QUICK_MAZE | {"profile.cvar_levels": 10}
    folder = Run(configure("maze", "random", steps=64, evaluations=1, settings=settings)).execute(
        tmp_path
    )
    assert 0 <= result(folder)["measures"]["solved_random"] <= 100
    profile = configure("maze", "random", settings=settings).make_profile()
    assert tuple(result(folder)["measures"]) == profile.measure_names
    assert json.loads((folder / store.RUN).read_text())["versions"]["processor"]


@pytest.mark.skipif(platform.machine() != "x86_64" or sys.platform != "linux", reason="other BLAS")
def test_the_openblas_kernels_in_use_are_recorded():
    code = f"from {versions.__module__} import versions; print(versions()['openblas kernels'])"
    forced = os.environ | {"OPENBLAS_CORETYPE": "Nehalem"}
    assert subprocess.check_output([sys.executable, "-c", code], env=forced).strip() == b"Nehalem"


def test_a_run_records_the_release_of_its_code_and_not_that_of_the_installation(monkeypatch):
    stale = SimpleNamespace(version="0.0.1")
    monkeypatch.setattr("importlib.metadata.distributions", lambda name: [stale])
    recorded = versions.__wrapped__()
    assert (recorded["teachbench"], recorded["numpy"]) == (tb.__version__, "0.0.1")
