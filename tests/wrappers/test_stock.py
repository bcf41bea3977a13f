"""Under the stock wrappers and callbacks, the teacher hears just what the environment played."""

from functools import partial

import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.vector import SyncVectorEnv
from stable_baselines3 import DQN, PPO
from stable_baselines3.common import atari_wrappers, callbacks, vec_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from wrappers.logged import Ledger, Listener, apply_task

import teachbench as tb

pytestmark = pytest.mark.filterwarnings("error:.*:UserWarning:teachbench")


def wrap(env=None, teacher=None):
    return tb.CurriculumWrapper(env or Ledger(), teacher, apply_task)


def assert_heard(teacher, ledgers):
    """Lengths are left out, since a wrapper may hold an action."""
    played = [entry[:2] for each in ledgers for entry in each.unwrapped.finished(9)]
    heard = [entry[:2] for entry in teacher.heard()]
    assert len(played) == len(heard) > 8
    for task, total in heard:
        assert total == pytest.approx(dict(played)[task])
    assert len(dict(heard)) == len(heard)


SINGLE = [
    partial(wrappers.DelayObservation, delay=2),
    partial(wrappers.DtypeObservation, dtype=np.float64),
    partial(wrappers.FrameStackObservation, stack_size=3),
    partial(wrappers.MaxAndSkipObservation, skip=2),
    partial(wrappers.RepeatAction, num_repeats=2),
    partial(wrappers.StickyAction, repeat_action_probability=0.5),
    partial(wrappers.TimeLimit, max_episode_steps=9),
    partial(atari_wrappers.MaxAndSkipEnv, skip=2),
    wrappers.FlattenObservation,
    wrappers.NormalizeObservation,
    wrappers.OrderEnforcing,
    wrappers.RecordEpisodeStatistics,
    Monitor,
]


@pytest.mark.parametrize("is_beneath", [True, False])
@pytest.mark.parametrize("stock", SINGLE, ids=lambda each: getattr(each, "func", each).__name__)
def test_wrappers_of_each_worker(stock, is_beneath):
    workers = SyncVectorEnv([lambda: wrap(stock(Ledger())) if is_beneath else stock(wrap())] * 2)
    envs = tb.share_teacher(workers, teacher := Listener())
    envs.reset(seed=0)
    for _ in range(60):
        envs.step([0, 1])
    assert_heard(teacher, workers.envs)


@pytest.mark.parametrize("is_beneath", [True, False])
@pytest.mark.parametrize(
    "name",
    [
        "ClipReward",
        "DictInfoToList",
        "NormalizeObservation",
        "NormalizeReward",
        "RecordEpisodeStatistics",
    ],
)
def test_wrappers_of_a_gymnasium_vector(name, is_beneath):
    workers, teacher = SyncVectorEnv([wrap] * 2), Listener()
    stock = partial(getattr(wrappers.vector, name), **{"max_reward": 0} if "Clip" in name else {})
    share = partial(tb.share_teacher, teacher=teacher, budget=120)
    envs = share(stock(workers)) if is_beneath else stock(share(workers))
    envs.reset(seed=0)
    for _ in range(60):
        envs.step(np.zeros(2, int))
    assert_heard(teacher, workers.envs)


class Valued(Listener):
    requires = ("values",)


def model_on(envs):
    return PPO("MlpPolicy", envs, n_steps=32, batch_size=64, n_epochs=1, seed=0)


@pytest.mark.parametrize("is_beneath", [True, False])
@pytest.mark.parametrize(
    "stock",
    [
        partial(vec_env.VecFrameStack, n_stack=2),
        vec_env.VecCheckNan,
        vec_env.VecMonitor,
        vec_env.VecNormalize,
    ],
)
def test_wrappers_of_a_stable_baselines3_vector(stock, is_beneath):
    workers, teacher = vec_env.DummyVecEnv([wrap] * 2), Valued()
    share = partial(tb.share_teacher, teacher=teacher)
    model = model_on(share(stock(workers)) if is_beneath else stock(share(workers)))
    model.learn(128, callback=tb.TeacherCallback(model, teacher))
    assert_heard(teacher, workers.envs)
    assert all(len(each.estimates.rewards) == each.length for each in teacher.episodes)


def test_callbacks_that_save_test_and_stop_and_a_model_that_is_loaded(tmp_path):
    workers, teacher = make_vec_env(wrap, 2), Valued()
    model = model_on(envs := vec_env.VecNormalize(tb.share_teacher(workers, teacher)))
    tests = vec_env.VecNormalize(make_vec_env(lambda: wrap(teacher=Listener(seed=1))))
    stock = [
        callbacks.CheckpointCallback(16, tmp_path, save_vecnormalize=True),
        callbacks.EvalCallback(tests, eval_freq=16, n_eval_episodes=1, verbose=0),
        callbacks.StopTrainingOnMaxEpisodes(10),
    ]
    model.learn(1000, callback=[*stock, tb.TeacherCallback(model, teacher)])
    assert_heard(teacher, workers.envs)
    before, loaded = len(teacher.episodes), PPO.load(tmp_path / "rl_model_32_steps.zip", envs)
    loaded.learn(128, callback=tb.TeacherCallback(loaded, teacher), reset_num_timesteps=False)
    assert_heard(teacher, workers.envs)
    assert len(teacher.episodes) > before + 8


def test_a_callback_that_is_called_only_now_and_then_is_refused():
    model = model_on(tb.share_teacher(make_vec_env(wrap, 2), teacher := Valued()))
    seldom = callbacks.EveryNTimesteps(10, tb.TeacherCallback(model, teacher))
    with pytest.raises(tb.InputError, match="must be passed to `learn`"):
        model.learn(128, callback=seldom)


def test_an_off_policy_learner():
    envs = tb.share_teacher(make_vec_env(wrap, 2), teacher := Listener())
    DQN("MlpPolicy", envs, buffer_size=200, seed=0).learn(128)
    assert_heard(teacher, envs.envs)
