"""The control, the scripts, and the obstacle course that has both."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from benchmarks.support import TINY_PPO, prefixed, result, rows

import teachbench as tb
from teachbench.benchmarks.profiles.hardcore import hardcore, obstacle_course
from teachbench.benchmarks.profiles.suites import SUITES, TIERS
from teachbench.benchmarks.sweeps.plan import Sweep, make_plan
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.evaluation import script_scores
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.benchmarks.training.run import Run, build_teacher, describe
from teachbench.rollout.collector import Collector

TINY = prefixed("student", TINY_PPO)


def flat_course():
    profile = obstacle_course()
    flat = np.array([0, 0, 0, 0, 0, 0, 0, 1.0])
    tasks = [tb.Task(flat, seed, names=profile.space.names) for seed in range(16)]
    return replace(profile, test_tasks=tasks.copy, engines=("lanes",))


class Peeking(tb.Teacher):
    requires = ("test_distribution",)

    def sample(self):
        return self.space.sample(self.rng)


@pytest.mark.parametrize("teacher", ["control", Peeking])
def test_a_teacher_that_declares_it_is_told_the_test_distribution(teacher):
    config = configure("mostly-unfeasible", teacher)
    told = build_teacher(config, config.make_profile())[0]
    assert 2.9 < max(told.sample()["height"] for _ in range(200)) <= 3
    assert describe(config)["control"]
    assert not describe(configure("mostly-unfeasible", "random"))["control"]


@pytest.mark.parametrize(("profile", "outside"), [("rugged", False), ("parkour-walker", True)])
def test_the_controls_tasks_are_played_as_they_were_drawn(profile, outside):
    run = Run(configure(profile, "control", settings=TINY))
    run.curriculum.begin()
    player = run.curriculum.player
    assert len(player.tasks) == 4
    for task in player.tasks.values():
        assert player.played(task) == task
        assert (task not in run.profile.space) == outside


@pytest.mark.parametrize("box", [False, True])
def test_the_control_trains_on_the_test_families_of_a_maze(box, tmp_path):
    settings = TINY | {"profile.box": box, "student.memory": 8}
    config = configure(
        "maze-60", "control", steps=3000, evaluations=1, smoke=True, settings=settings
    )
    heights = {row["task.grid"].count("/") + 1 for row in rows(Run(config).execute(tmp_path))}
    assert heights - {15}, "the training space has only 13 x 13 levels, within their walls"


@pytest.mark.parametrize(("profile", "place"), [("baseline", "own/tests.csv"), ("maze-60", "own")])
def test_the_control_is_refused_a_users_test_set(profile, place):
    Path("own").mkdir()
    Path("own/tests.csv").write_text("height,spacing\n0,6\n")
    with pytest.raises(Refusal, match="control needs the test distribution"):
        configure(profile, "control", settings={"profile.test_set": place})


def test_the_control_runs_only_by_name_or_in_the_suites_that_list_it():
    def teachers(**sweep):
        return {run.teacher for run in make_plan(Sweep(seeds=1, **sweep)).runs}

    assert {"random", "control"} & teachers(profiles="toy") == {"random"}
    assert "control" in teachers(suite="hard", profiles="obstacle-course")
    for name, suite in SUITES.items():
        listed = [*suite.teachers, *(x for tier in TIERS for x in suite.tiers[tier].teachers or ())]
        assert ("control" in listed) == (name in ("hard", "core", "prompts"))


def test_the_obstacle_course_is_hardcore_with_a_fixed_test_from_the_lower_half():
    profile, tasks = obstacle_course(), obstacle_course().test_tasks()
    assert profile.space.describe() == hardcore().space.describe()
    points = np.array([task.params for task in tasks])
    highest = np.array([5, 5, 5, 2.5, 2.5, 2.5, 2.5, 7])
    assert len(points) == 100
    assert (points <= highest).all() and (points.max(axis=0) > 0.95 * highest).all()
    assert points[[0, -1], [0, -1]] == pytest.approx([3.184808, 6.971799])


def test_the_standing_script_stays_up_and_where_it_is():
    profile = flat_course()
    batch, tasks = profile.make_batch(2, "lanes"), profile.test_tasks()[:2]
    policy = profile.scripts["standing"](batch, np.random.default_rng(0))
    for episode in Collector(batch, 230).play(policy, tasks, 1):
        assert episode.length == 2000 and -60 < episode.total_reward < 0


def test_a_run_stores_its_scripts_scores_and_the_gait_masters_flat_ground(tmp_path):
    config = configure(flat_course, "control", steps=600, evaluations=1, settings=TINY)
    folder = Run(config).execute(tmp_path)
    stored = result(folder)["scripts"]
    assert stored == script_scores(config.make_profile())
    assert stored["standing"] == 0 and stored["clockwork"] >= 75
    assert all(float(row["task.stump_high"]) <= 2.5 for row in rows(folder))
    assert tb.load(tmp_path).scores["script.clockwork"].tolist() == [stored["clockwork"]]
