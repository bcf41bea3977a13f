"""A teacher that is attached again goes on from its own count of steps."""

import copy
import pickle

import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3 import A2C
from stable_baselines3.common.callbacks import BaseCallback
from wrappers.logged import SPACE, Ledger, Listener, apply_task

import teachbench as tb


def make_env(teacher=None):
    return tb.CurriculumWrapper(Ledger(), teacher, apply_task)


def annealing():
    known = tb.Knowledge(easy_start=(-2, 1))
    return tb.make_teacher("annealing", SPACE, knowledge=known, form="point", duration=(1.0,))


def by_file(teacher, folder):
    teacher.save(folder / "teacher.zip")
    return tb.load_teacher(folder / "teacher.zip")


def by_state(teacher, folder):
    (fresh := annealing()).set_state(teacher.get_state())
    return fresh


def train(teacher, steps):
    workers = SyncVectorEnv([make_env], autoreset_mode=AutoresetMode.SAME_STEP)
    learner = tb.Learner(lambda observations: np.zeros(len(observations), int))
    envs = tb.share_teacher(workers, teacher, learner=learner, probe_env=make_env(), budget=200)
    envs.reset()
    for _ in range(steps):
        envs.step([0])


@pytest.mark.parametrize(
    "reopen",
    [
        by_file,
        by_state,
        lambda teacher, folder: pickle.loads(pickle.dumps(teacher)),
        lambda teacher, folder: copy.deepcopy(teacher),
        lambda teacher, folder: teacher,
    ],
)
def test_a_schedule_goes_on_with_its_training_and_its_probes(reopen, tmp_path):
    train(teacher := annealing(), 96)
    teacher.services.probe([SPACE.task([0, 4], teacher.rng)])
    train(again := reopen(teacher, tmp_path), 50)
    assert again.services.steps == 150
    assert again.sample()["pay"] == pytest.approx(1)  # Three quarters of the way from -2 to 2.


def test_state_without_a_count_starts_from_zero():
    state = (teacher := annealing()).get_state()
    train(teacher, 30)
    teacher.set_state(state)
    assert teacher.services.steps == 0


class Stop(BaseCallback):
    def _on_step(self):
        return self.num_timesteps < 40


@pytest.mark.parametrize(("budget", "resets"), [(80, True), (80, False), (None, False)])
def test_a_loaded_models_steps_are_not_counted_twice(budget, resets, tmp_path):
    model = A2C("MlpPolicy", make_env(teacher := annealing()), seed=0)
    model.learn(80, callback=[tb.TeacherCallback(model, teacher, budget=budget), Stop()])
    model.save(tmp_path / "model")
    teacher = by_file(teacher, tmp_path)
    model = A2C.load(tmp_path / "model", env := make_env(teacher))
    callback = tb.TeacherCallback(model, teacher, budget=budget)
    model.learn(40, callback=callback, reset_num_timesteps=resets)
    assert (teacher.services.steps, teacher.services.budget) == (80, 80)
    assert env.unwrapped.log[0][0][0] == pytest.approx(0)


@pytest.mark.parametrize("resets", [True, False])
def test_a_finished_schedule_is_not_stretched_without_a_budget(resets, tmp_path):
    model = A2C("MlpPolicy", make_env(teacher := annealing()), seed=0)
    model.learn(20, callback=tb.TeacherCallback(model, teacher))
    model.set_env(make_env(teacher := by_file(teacher, tmp_path)))
    with pytest.raises(tb.InputError, match=r"by 20 steps.*the total as its budget"):
        model.learn(20, callback=tb.TeacherCallback(model, teacher), reset_num_timesteps=resets)


@pytest.mark.parametrize(("resets", "steps"), [(True, 20), (False, 50)])
def test_a_teacher_without_a_count_takes_the_models(resets, steps):
    model = A2C("MlpPolicy", make_env(Listener()), seed=0).learn(30)
    model.set_env(make_env(teacher := Listener()))
    callback = tb.TeacherCallback(model, teacher, budget=99)
    model.learn(20, callback=callback, reset_num_timesteps=resets)
    assert teacher.services.steps == steps


def test_a_teacher_that_only_probes_needs_no_budget_for_further_calls():
    model = A2C("MlpPolicy", make_env(teacher := Listener()), seed=0)
    callback = tb.TeacherCallback(model, teacher, make_env())
    for _ in range(2):
        model.learn(20, callback=callback)
        teacher.services.probe([SPACE.task([0, 1], teacher.rng)])
    assert teacher.services.steps == 42
