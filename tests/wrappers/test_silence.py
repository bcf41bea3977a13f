"""A curriculum that would do nothing is mended, or says so."""

import multiprocessing
import sys
import warnings
from functools import partial
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import Autoreset, NormalizeReward
from stable_baselines3.common.atari_wrappers import EpisodicLifeEnv
from wrappers.logged import SPACE, Ledger, Listener, apply_task

import teachbench as tb

pytestmark = pytest.mark.filterwarnings("error:.*:UserWarning:teachbench")
GRAVITY = tb.BoxSpace({"gravity": (20, 30)})


def play(env, steps=60):
    env.reset()
    for _ in range(steps):
        if any(env.step(0)[2:4]):
            env.reset()


def pole(name, on=lambda env: env, make=lambda: gym.make("CartPole-v1"), **options):
    def apply(env, task):
        setattr(on(env), name, task["gravity"])

    return tb.CurriculumWrapper(make(), Listener(GRAVITY), name and apply, **options)


def test_what_is_set_on_a_wrapper_reaches_the_environment_at_every_reset():
    env = pole("gravity")
    for _ in range(3):
        env.reset()
        assert env.unwrapped.gravity == env._link.teacher.issued[-1]["gravity"]


class Heavy(gym.Wrapper):
    def step(self, action):
        return super().step(action if self.gravity else 0)


def test_what_a_wrapper_reads_itself_stays_on_it():
    play(env := pole("gravity", make=lambda: Heavy(CartPoleEnv())))
    assert env.unwrapped.gravity == 9.8


class Forgetful(CartPoleEnv):
    def reset(self, **options):
        self.gravity = 9.8
        return super().reset(**options)


class Snapshots(gym.Wrapper):
    def reset(self, **options):
        return np.zeros(4, np.float32), {}


class Unseeded(gym.Wrapper):
    def reset(self, **options):
        return self.env.reset()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: pole("wind").reset(), "on the wrapper TimeLimit.*env.unwrapped"),
        (lambda: pole("gravty", lambda env: env.unwrapped).reset(), "did you mean `gravity`"),
        (lambda: pole("gravity", make=Forgetful).reset(), "reset undoes"),
        (lambda: pole("gravity", make=lambda: Snapshots(CartPoleEnv())).reset(), "kept a reset"),
        (lambda: pole("gravity", make=lambda: Unseeded(CartPoleEnv())).reset(), "task's seed"),
        (lambda: play(pole(None)), r'never read options\["task"\]'),
        (lambda: play(pole("gravity", success="won")), "'won' has not appeared.*no keys"),
        (lambda: play(wrap(success="gain"), 9), "did you mean 'gained'"),
        (lambda: wrap(NormalizeReward(Ledger())), "drifting scale"),
        (lambda: wrap(wrap()), "use only one"),
        (lambda: [(env := wrap()).reset(), *map(env.step, [0] * 120)], "call reset"),
    ],
)
def test_the_cause_and_the_remedy_are_named(mistake, message):
    with pytest.warns(UserWarning, match=message):
        mistake()


def wrap(env=None, teacher=None, **options):
    return tb.CurriculumWrapper(env or Ledger(), teacher or Listener(), apply_task, **options)


@pytest.mark.parametrize("read", [lambda given: given.get("task"), dict, lambda given: {**given}])
def test_any_reading_of_the_option_counts(read):
    class Reader(CartPoleEnv):
        def reset(self, *, seed=None, options=None):
            assert read(options)
            return super().reset(seed=seed)

    play(pole(None, make=Reader))


class Passing(gym.Wrapper):
    """Flags its first step alone."""

    def step(self, action):
        *rest, _ = super().step(action)
        return *rest, {"won": True} if self.unwrapped.entry[2] == 1 else {}


@pytest.mark.parametrize("at", ["any", "last"])
def test_success_at_any_step_or_the_last(at):
    env = wrap(Passing(Ledger()), teacher := Listener(), success="won", success_at=at)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        play(env, 99)
    assert all(each.success == (at == "any" or each.length == 1) for each in teacher.episodes)
    assert len(warned) == (at == "last")


class Game(gym.Env):
    """Three lives of four steps each. Every step pays what the task does."""

    observation_space, action_space, time = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2), 0

    def __init__(self):
        self.ale, self.games = SimpleNamespace(lives=lambda: 3 - self.time // 4), []

    def reset(self, *, seed=None, options=None):
        self.time = 0
        self.games.append(self.coming)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.time += 1
        assert self.coming == self.games[-1] or self.time % 4 == 1
        return np.zeros(1, np.float32), self.games[-1]["pay"], self.time == 12, False, {}


def lives(is_beneath, teacher=None):
    if is_beneath:
        return tb.CurriculumWrapper(EpisodicLifeEnv(Game()), teacher, apply_task)
    return EpisodicLifeEnv(tb.CurriculumWrapper(Game(), teacher, apply_task))


@pytest.mark.parametrize("mode", [None, AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("is_beneath", [True, False])
def test_lost_lives_are_credited_to_the_task_that_was_played(is_beneath, mode):
    teacher = Listener()
    if mode is None:
        play(env := lives(is_beneath, teacher), 100)
    else:
        workers = SyncVectorEnv([partial(lives, is_beneath)], autoreset_mode=mode)
        (env,), envs = workers.envs, tb.share_teacher(workers, teacher, budget=99)
        envs.reset()
        for _ in range(100):
            envs.step([0])
    games = env.unwrapped.games
    assert games == teacher.issued[: len(games)] and len(teacher.episodes) >= 7
    assert all(e.total_reward / e.length == pytest.approx(e.task["pay"]) for e in teacher.episodes)


class Impatient(gym.Wrapper):
    def step(self, action):
        observation, reward, ended, _, info = super().step(action)
        return observation, reward, ended or observation[1] == 2, False, info


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_vector_tells_of_episodes_that_an_outer_wrapper_ends(mode):
    workers = SyncVectorEnv([lambda: Impatient(wrap())] * 2, autoreset_mode=mode)
    envs = tb.share_teacher(workers, teacher := Listener())
    envs.reset()
    for _ in range(50):
        envs.step([0, 0])
    envs.reset()
    first, second = workers.call("finished", 2)
    assert sorted(teacher.heard()) == sorted(first + second)


class Endless(gym.Wrapper):
    def step(self, action):
        observation, reward, ended, _, info = super().step(action)
        return self.reset()[0] if ended else observation, reward, False, False, info


def test_ends_that_are_hidden_from_the_vector_draw_a_warning():
    envs = tb.share_teacher(SyncVectorEnv([lambda: Endless(wrap())]), Listener())
    envs.reset()
    with pytest.warns(UserWarning, match="hides the ends"):
        for _ in range(200):
            envs.step([0])


def test_autoreset_beneath_gets_new_tasks():
    env = wrap(Autoreset(Ledger()), teacher := Listener())
    env.reset()
    for _ in range(60):
        env.step(0)
    assert teacher.heard() == env.unwrapped.finished(9) and len(set(teacher.issued)) > 5


def test_a_worker_with_its_own_copy_of_the_teacher_says_so():
    teacher = Listener()
    envs = AsyncVectorEnv([lambda: wrap(teacher=teacher)], context="fork")
    with pytest.raises(UserWarning, match="share_teacher"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        envs.reset()
    envs.close()


def test_a_tag_of_a_class_that_no_worker_can_import(monkeypatch):
    envs = tb.share_teacher(AsyncVectorEnv([wrap], context="fork"), teacher := Listener())
    note = type("Note", (), {"__module__": "__main__"})  # As a later cell of a notebook would.
    monkeypatch.setattr(sys.modules["__main__"], "Note", note, raising=False)
    tags = [note(), multiprocessing.Lock, (each for each in ())]
    teacher.sample = lambda: SPACE.task([0, 1], teacher.rng, tags[len(teacher.episodes)])
    envs.reset()
    for _ in range(5):
        envs.step([0])
    envs.close()
    assert [each.task.tag for each in teacher.episodes] == tags


@pytest.mark.filterwarnings("ignore:.*WARN")
@pytest.mark.parametrize("make", [CartPoleEnv, lambda: gym.make("CartPole-v1")])
def test_gymnasiums_checker_passes(make):
    env = pole("gravity", make=make)
    check_env(env, skip_render_check=True)
    again = gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    again.reset()
    assert again.unwrapped is not env.unwrapped and again.unwrapped.gravity >= 20
