"""The teacher `assistance`, and the force that its tasks ask for."""

from dataclasses import replace
from itertools import groupby

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from benchmarks.runs import small_run, train
from teachers.pool.pupils import LINE, Prober, teach, told

import teachbench as tb
from teachbench import InputError, PoolSpace, Task
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.environments.walker.engine import ANGLE, Y
from teachbench.environments.walker.parkour import Parkour
from teachbench.environments.walker.stump_tracks import StumpTracks
from teachbench.environments.walker.units import GROUND_LEVEL
from teachbench.state import export, restore

FLAT = Task(np.array([-1.0, 6.0]), 1)


def amounts(tasks):
    return [amount for amount, _ in groupby(task.assistance for task in tasks)]


def test_help_fades_for_as_long_as_the_student_succeeds():
    def given(outcome, name="assistance", **settings):
        return amounts(teach(told(name, LINE, **settings), 400, outcome))

    assert given(lambda _: 1, strength=1) == [1, 0.75, 0.5, 0.25, 0]
    assert given(lambda task: task.assistance > 0.6, strength=1) == [1, 0.75, 0.5]
    assert given(lambda _: 0, strength=0.4) == [0.4]
    assert given(lambda _: 1, "random") == [0]


def test_a_student_that_never_succeeds_still_ends_unaided():
    teacher, given = told("assistance", LINE, strength=1, stages=3), []
    teacher.services = Prober(None, budget=9)
    for teacher.services.steps in range(9):
        given += amounts(teach(teacher, 1, lambda _: 0))
    assert given == [1] * 3 + [0.5] * 3 + [0] * 3


def test_a_batch_of_distinct_tasks_keeps_the_help():
    teacher = told("assistance", PoolSpace(range(8)), strength=1)
    assert amounts(teacher.sample_batch(8)) == [1]


def flail(batch, tasks, vigour=1):
    """Play the same random actions in every slot, and return the readings at each step."""
    batch.start(range(len(tasks)), tasks)
    rng, live, readings = np.random.default_rng(0), np.ones(len(tasks), int), []
    for _ in range(60):
        actions = np.tile(vigour * rng.uniform(-1, 1, 4), (len(tasks), 1))
        live[batch.step(actions, 4 * live).terminated] = 0
        readings.append(batch.engine.readings.copy())
    return np.array(readings)


def test_the_force_holds_the_hull_up_and_upright_alike_on_both_engines():
    tasks = [replace(FLAT, assistance=amount) for amount in (0, 0.5, 1)]
    lanes, box2d = (flail(StumpTracks(3, engine=name), tasks) for name in ("lanes", "box2d"))
    unaided, half, full = abs(lanes[..., ANGLE]).max(axis=0)
    assert unaided > 1 > half > 0.3 > full
    assert np.allclose(lanes[:5, :, : ANGLE + 1], box2d[:5, :, : ANGLE + 1], atol=1e-3)
    for engine in ("lanes", "box2d"):
        batch = StumpTracks(1, engine=engine)
        height = flail(batch, tasks[2:], vigour=0)[-1, 0, Y] - GROUND_LEVEL
        assert 0.75 < height / batch.body.spawn_height < 0.8  # A limp walker hangs from it.


@pytest.mark.parametrize("environment", [StumpTracks, Parkour])
def test_help_reaches_neither_the_next_slot_nor_the_next_episode(environment):
    batch = environment(2)
    task = batch.read_task(None, np.random.default_rng(0))
    helped = replace(task, assistance=1)
    plain = flail(batch, [task, task])
    first, second = flail(batch, [helped, task]), flail(batch, [task, helped])
    assert np.array_equal(first[:, 1], plain[:, 1]) and np.array_equal(second[:, 0], plain[:, 0])
    assert np.array_equal(first[:, 0], second[:, 1]) and not np.allclose(first, plain)


@pytest.mark.parametrize("engine", ["lanes", "box2d"])
def test_help_is_unmoved_by_a_neighbour_that_starts_or_moves_alone(engine):
    batch, ends = StumpTracks(2, engine=engine), []
    for is_disturbed in (False, True):
        batch.start([0, 1], [replace(FLAT, assistance=1), FLAT])
        for _ in range(10):
            batch.step(np.ones((2, 4)), np.array([4, 0]))
            if is_disturbed:
                batch.start([1], [FLAT])
                batch.step(np.ones((2, 4)), np.array([0, 1]))
        ends.append(batch.observations[0].copy())
    assert np.array_equal(*ends)


@pytest.mark.parametrize("amount", [-0.1, 1.5, np.nan])
def test_an_amount_outside_its_range_is_refused(amount):
    with pytest.raises(InputError, match=r"assistance must be in \[0, 1\]"):
        StumpTracks(1).start([0], [replace(FLAT, assistance=amount)])


def test_help_is_part_of_a_task_and_older_tasks_have_none():
    stored = export(helped := replace(FLAT, assistance=0.5))
    assert restore(stored) == helped != FLAT
    stored["state"] = [pair for pair in stored["state"] if pair[0] != "assistance"]
    assert restore(stored) == FLAT


def test_a_run_stores_the_help_and_its_probes_and_tests_get_none(tmp_path):
    run = small_run("mostly-unfeasible", "assistance", 20_000, teacher_settings={"stages": 3})
    train(run, tmp_path).writer.commit()
    assert run.config.knowledge == "high"
    assert set(pd.read_csv(tmp_path / "episodes.csv").assistance) == {0.1, 0.05, 0}
    assert amounts(run.evaluator.tasks) == [0]

    returns = []
    for amount in (0, 1):
        run = small_run("mostly-unfeasible", "assistance", 5000)
        train(run, tmp_path / str(amount)).curriculum.budget *= 2
        run.curriculum.player.needs = ("probe",)
        returns += [run.teacher.services.probe([replace(FLAT, assistance=amount)])[0].total_reward]
    assert returns[0] == returns[1]


def test_a_users_own_loop_gets_the_help_except_while_paused():
    space = tb.BoxSpace({"height": (0, 3), "spacing": (0, 6)})
    teacher = told("assistance", space, strength=1)
    env = tb.CurriculumWrapper(gym.make("teachbench/StumpTracks-v0"), teacher)

    def falls_when_limp():
        env.reset()
        return any(env.step(np.zeros(4, np.float32))[2] for _ in range(200))

    assert not falls_when_limp()
    with tb.paused(env):
        assert falls_when_limp()


def test_a_teacher_must_declare_it_and_know_enough(tmp_path):
    run = small_run("mostly-unfeasible", "random", 100)
    run.teacher.sample = lambda: replace(run.teacher.space.sample(run.teacher.rng), assistance=1)
    with pytest.raises(InputError, match="add 'assistance' to the teacher's `requires`"):
        train(run, tmp_path)
    with pytest.raises(Refusal, match="high"):
        configure("baseline", "assistance", knowledge="low")
    with pytest.raises(Refusal, match="holds a walker up"):
        configure("parkour-fish", "assistance")
