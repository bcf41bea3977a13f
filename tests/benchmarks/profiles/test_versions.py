"""A profile's versions, and the walkers' larger test."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from benchmarks.support import TINY_PPO, prefixed, result
from matplotlib.figure import Figure

import teachbench as tb
from teachbench.analysis import figures
from teachbench.benchmarks.sweeps.plan import Sweep, make_plan
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.environments.maze.levels import step_limit
from teachbench.environments.walker.scripts import clockwork, standing
from teachbench.environments.walker.stump_tracks import StumpTracks
from teachbench.rollout.collector import Collector
from teachbench.storage import store


def test_a_version_that_a_profile_lacks_is_refused():
    with pytest.raises(tb.InputError, match=r"baseline.*no version 3, only 1, 2"):
        configure("baseline", "random", profile_version=3)


@pytest.mark.parametrize("validation", [False, True])
def test_further_layouts_repeat_the_first_versions_tasks_with_new_seeds(validation):
    given = {"settings": {"profile.validation": validation}}
    old, new = (
        configure("baseline", "random", profile_version=version, **given)
        .make_profile()
        .test_tasks()
        for version in (1, 2)
    )
    assert new[:100] == old and len({task.seed for task in new}) == 400
    assert np.array_equal([task.params for task in new], [task.params for task in old] * 4)


def test_the_climber_gains_the_larger_test_alone_and_may_pause_in_it():
    old, new = (configure("parkour-climber", "random", profile_version=v) for v in (1, 2))
    assert (new.steps, new.student_settings) == (old.steps, old.student_settings)
    assert [len(each.make_profile().test_tasks()) for each in (old, new)] == [100, 400]
    assert new.make_profile().make_test_batch(1, "lanes").patience == 0


def test_maze_60_is_tested_in_half_the_time_unless_the_levels_are_the_users():
    def steps_allowed(make="make_test_batch", **options):
        profile = configure("maze-60", "random", **options).make_profile()
        player = Collector(getattr(profile, make)(1, None), 0)
        return player.play(lambda *_: np.zeros(1, int), profile.test_tasks()[-1:], 1)[0].length

    Path("own").mkdir()
    Path("own/room.txt").write_text(">.G")
    assert steps_allowed() == steps_allowed(settings={"profile.validation": True}) == 125
    assert steps_allowed("make_batch") == steps_allowed(profile_version=1) == 250
    assert steps_allowed(settings={"profile.test_set": "own"}) == 250


def test_every_test_level_of_maze_60_can_be_solved_in_that_time():
    profile = configure("maze-60", "random").make_profile()
    for task in profile.test_tasks():
        assert len(profile.solver(task)) <= profile.time_share * step_limit(task.params)


def test_the_mastery_map_averages_a_tasks_layouts():
    folder = Run(configure("baseline", "random", steps=64, evaluations=1)).execute(Path("runs"))
    table = pd.read_csv(folder / store.EVALUATIONS)
    table["return"] = np.where(table["test_task"] < 100, 300, 0)
    table.to_csv(folder / store.EVALUATIONS, index=False)
    store.write_json(folder / store.RESULT, result(folder) | {"score": 25})
    (image,) = figures.plot_mastery(tb.load("runs"), Figure().subplots()).images[:1]
    assert np.array_equal(image.get_array(), np.full((10, 10), 25))


def test_the_paper_tier_keeps_the_papers_test():
    plan = make_plan(Sweep(suite="stumps", tier="paper", teachers="random", seeds=1))
    assert {config.profile_version for config in plan.runs} == {1}


def test_a_users_test_set_is_played_as_it_is():
    Path("tasks.csv").write_text("height,spacing\n1,2\n2,3\n")
    config = configure("baseline", "random", settings={"profile.test_set": "tasks.csv"})
    evaluator = Run(config).evaluator
    assert len(evaluator.tasks) == len(evaluator.interim_tasks) == 2


def test_only_the_last_test_plays_every_layout_and_the_run_verifies(command):
    settings = prefixed("student", TINY_PPO)
    run = Run(configure("baseline", "random", steps=600, evaluations=2, settings=settings))
    folder = run.execute(Path("runs"))
    table = pd.read_csv(folder / store.EVALUATIONS)
    assert table.groupby(["step", "engine"]).size().to_dict() == {
        (300, "lanes"): 100,
        (600, "lanes"): 400,
    }
    assert result(folder)["mean_return"] == pytest.approx(table["return"][100:].mean())
    assert command(f"verify {folder}")[0] == command(f"verify {folder} --steps 1")[0] == 0


@pytest.mark.parametrize("engine", ["lanes", "box2d"])
def test_patience_ends_only_the_episode_that_gets_nowhere(engine):
    def length(script, patience):
        batch, rng = StumpTracks(1, engine=engine, max_steps=700), np.random.default_rng(0)
        batch.patience = patience
        task = batch.read_task((-1, 6), rng)
        return Collector(batch, 230).play(script(batch, rng), [task], 1)[0].length

    assert length(standing, 0) == length(clockwork, 200) == 700
    assert 200 <= length(standing, 200) < 300
