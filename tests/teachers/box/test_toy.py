import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import teachbench as tb
from teachbench.benchmarks.profiles.toy import toy
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.environments.toy import Toy
from teachbench.settings import resolve_settings


def play(cubes, params, times=1):
    once, rewards = np.ones(1, int), []
    for _ in range(times):
        cubes.start([0], [tb.Task(np.array(params, float))])
        rewards.append(cubes.step(once, once).rewards[0])
    return rewards


def run_toy(folder, teacher, steps, seed=0, **settings):
    run = Run(configure("toy", teacher, steps=steps, seed=seed, settings=settings))
    run.execute(folder)
    return 100 * (run.curriculum.player.batch.returns() > run.profile.success_threshold).mean()


def test_a_cube_unlocks_its_successors_one_play_before_it_is_mastered():
    cubes, threshold = Toy(1, cubes_per_dim=3), toy().success_threshold
    assert play(cubes, [0, 0], 74) == [count / 100 for count in range(1, 75)]
    assert play(cubes, [0.5, 0.5]) == [0]
    play(cubes, [0, 0])
    assert not (cubes.returns() > threshold).any()
    assert cubes.unlocked.nonzero()[0].tolist() == [0, 1, 3, 4]
    play(cubes, [0, 0])
    assert (cubes.returns() > threshold).sum() == 1
    assert play(cubes, [0, 0], 30)[-2:] == [1, 1]


@pytest.mark.parametrize("bins", [2, 6, 9])
def test_the_upper_bound_belongs_to_the_last_cube(bins):
    cubes = Toy(1, cubes_per_dim=bins)
    cubes.start([0], [tb.Task(np.ones(2))])
    assert cubes.observations[0] == bins**2 - 1


def test_irrelevant_dimensions_are_ignored():
    cubes = Toy(1, irrelevant_dims=1)
    assert play(cubes, [0, 0, 0]) + play(cubes, [0, 0, 1]) == [0.01, 0.02]


def test_a_task_outside_the_box_is_refused():
    with pytest.raises(tb.InputError, match="from 0 to 1"):
        play(Toy(1), [0, 1.1])


def test_test_tasks_are_in_the_order_of_the_cubes():
    profile = toy(3, 3, 1)
    cubes = profile.make_batch(27, None)
    cubes.start(range(27), profile.test_tasks())
    assert cubes.observations.tolist() == list(range(27))


@pytest.mark.parametrize(
    ("cubes", "dims", "cause"),
    [(10, 5, "at most 10000 cubes"), (2, 10**6, "at most"), (1, 2, "cubes_per_dim")],
)
def test_a_toy_that_cannot_be_built_is_refused(cubes, dims, cause):
    with pytest.raises(tb.InputError, match=cause):
        toy(**resolve_settings(toy, {"cubes_per_dim": cubes, "relevant_dims": dims}, "profile"))


def test_progress_pays_on_the_toy_with_tasks_in_flight(tmp_path):
    settings = {"profile.cubes_per_dim": 5, "student.n_envs": 16}
    uniform, taught = (run_toy(tmp_path, name, 2000, **settings) for name in ("random", "riac"))
    assert taught > uniform


def test_random_follows_the_original(tmp_path, reference):
    table = pd.read_csv(reference / "toy_curves.csv")
    original = table.query("setting == 'c5_d2' and teacher == 'Random' and episode == 6000")
    settings = {"profile.cubes_per_dim": 5}
    ours = [run_toy(tmp_path, "random", 6000, seed, **settings) for seed in range(3)]
    assert np.mean(ours) == pytest.approx(original.pct_mastered.mean(), abs=8)


def test_toy_runs_load_no_torch_and_only_mixtures_load_numba(tmp_path):
    program = """
import pathlib, sys
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
for names in "random riac adr oracle spdl goal-gan currot", "alp-gmm covar-gmm":
    for name in names.split():
        Run(configure("toy", name, steps=160)).execute(pathlib.Path(sys.argv[1]))
    print(sorted({"torch", "numba", "Box2D", "sklearn"} & set(sys.modules)))
"""
    command = [sys.executable, "-c", program, tmp_path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed == "[]\n['numba']\n"
