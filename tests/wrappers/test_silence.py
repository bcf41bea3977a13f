"""A curriculum that would do nothing is mended, or refused."""

import multiprocessing
import sys
from contextlib import suppress
from dataclasses import replace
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
from stable_baselines3.common.vec_env import SubprocVecEnv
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
        (lambda: pole("wind").reset(), "`wind`, which CartPoleEnv never reads"),
        (lambda: pole("wind", lambda env: env.unwrapped).reset(), "`wind`, which CartPoleEnv"),
        (lambda: pole("gravty", lambda env: env.unwrapped).reset(), "did you mean `gravity`"),
        (lambda: pole("gravity", make=Forgetful).reset(), "reset undoes"),
        (lambda: pole("gravity", make=lambda: Snapshots(CartPoleEnv())).reset(), "kept a reset"),
        (lambda: play(pole(None)), r'never read options\["task"\]'),
        (lambda: play(pole("gravity", success="won")), "'won' has not appeared.*no keys"),
        (lambda: play(wrap(success="gain"), 9), "did you mean 'gained'"),
        (lambda: wrap(NormalizeReward(Ledger())), "drifting scale"),
        (lambda: wrap(wrap()), "use only one"),
        (lambda: [(env := wrap()).reset(), *map(env.step, [0] * 120)], "call reset"),
    ],
)
def test_the_cause_and_the_remedy_are_named(mistake, message):
    with pytest.raises(tb.InputError, match=message):
        mistake()


@pytest.mark.parametrize(
    "make",
    [
        lambda: pole("wind"),
        lambda: pole("gravty", lambda env: env.unwrapped),
        lambda: pole("gravity", make=Forgetful),
        lambda: pole("gravity", make=lambda: Snapshots(CartPoleEnv())),
        lambda: pole("gravity", success="won"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*WARN")
def test_a_doubt_is_refused_until_the_environment_declares_it_meant(make):
    env = make()
    env.unwrapped.reset()
    for _ in range(2):
        with pytest.raises(tb.InputError, match=r"env.unwrapped.check_curriculum = False"):
            play(env, 99)
    env.unwrapped.check_curriculum = False
    play(env, 99)
    assert len(env._link.teacher.episodes) > 5


class Windy(gym.Wrapper):
    def step(self, action):
        return super().step(int(self.unwrapped.wind > 25))


def test_a_new_attribute_may_be_for_a_wrapper_outside():
    play(env := Windy(pole("wind", lambda env: env.unwrapped)))
    assert env.unwrapped.wind == env.env._link.teacher.issued[-1]["gravity"]


def test_an_attribute_that_the_class_declares_is_no_mistake():
    class Declared(CartPoleEnv):
        wind = None

    def apply(env, task):
        env.unwrapped.wind = task["gravity"]

    play(env := tb.CurriculumWrapper(Declared(), teacher := Listener(GRAVITY), apply))
    assert env.unwrapped.wind == teacher.issued[-1]["gravity"]


class Rebuilt(CartPoleEnv):
    def __init__(self):
        super().__init__()
        self.is_stale = False

    def reset(self, **options):
        self.is_stale = False
        return super().reset(**options)


def test_notes_and_flags_may_be_set_beside_the_task():
    def apply(env, task):
        env.note = env.unwrapped.gravity0 = env.unwrapped.gravity = task["gravity"]
        env.unwrapped.is_stale = True

    play(env := tb.CurriculumWrapper(gym.Wrapper(Rebuilt()), teacher := Listener(GRAVITY), apply))
    assert env.env.note == env.unwrapped.gravity == teacher.issued[-1]["gravity"]


def test_a_note_may_be_set_beside_a_change_in_place():
    def apply(env, task):
        env.unwrapped.note = task
        env.unwrapped.observation_space.high[0] = task["gravity"]

    play(env := tb.CurriculumWrapper(CartPoleEnv(), teacher := Listener(GRAVITY), apply))
    assert env.unwrapped.note is teacher.issued[-1]


def test_a_task_replays_though_a_wrapper_drops_its_seed():
    env = wrap(Unseeded(Ledger()), teacher := Listener())
    teacher.sample = partial(replace, SPACE.task([1, 3], teacher.rng))
    play(env, 9)
    assert teacher.heard() == teacher.heard()[:1] * 3


def test_a_normaliser_that_no_longer_drifts_may_lie_beneath():
    (frozen := NormalizeReward(Ledger())).update_running_mean = False
    play(wrap(frozen, teacher := Listener()))
    assert teacher.episodes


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
    if at == "last":
        with pytest.raises(tb.InputError, match='success_at="any"'):
            play(env, 99)
        env.unwrapped.check_curriculum = False
    play(env, 99)
    assert all(each.success == (at == "any" or each.length == 1) for each in teacher.episodes)


class Rarely(gym.Wrapper):
    """Gives its key only with a success, beside another that is spelt much like it."""

    def step(self, action):
        *rest, _ = super().step(action)
        return *rest, {"won": True, "wins": 1} if len(self.unwrapped.log) > 9 else {"wont": 0}


def test_a_key_that_comes_only_with_a_success_is_waited_for():
    play(wrap(Rarely(Ledger()), teacher := Listener(), success="won"), 99)
    assert [each.success for each in teacher.episodes[:11]] == [False] * 9 + [True] * 2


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


def test_ends_that_are_hidden_from_the_vector_are_refused():
    envs = tb.share_teacher(SyncVectorEnv([lambda: Endless(wrap())]), Listener())
    envs.reset()
    with pytest.raises(tb.InputError, match="hides the ends"):
        for _ in range(200):
            envs.step([0])


def test_autoreset_beneath_gets_new_tasks():
    env = wrap(Autoreset(Ledger()), teacher := Listener())
    env.reset()
    for _ in range(60):
        env.step(0)
    assert teacher.heard() == env.unwrapped.finished(9) and len(set(teacher.issued)) > 5


def play_vector(envs):
    envs.reset()
    for _ in range(200):
        envs.step(np.zeros(2, int))


WORKERS = {
    "gymnasium": partial(AsyncVectorEnv, context="fork"),
    "sb3": partial(SubprocVecEnv, start_method="fork"),
}


@pytest.mark.filterwarnings("ignore:.*ERROR")
@pytest.mark.parametrize("library", WORKERS)
@pytest.mark.parametrize(
    ("make", "is_shared", "message"),
    [
        (partial(wrap, teacher=Listener()), False, "its own copy.*share_teacher"),
        (lambda: tb.CurriculumWrapper(Ledger(), None), False, "has no teacher"),
        (lambda: wrap(wrap()), False, "use only one"),
        (lambda: wrap(success="gain"), True, "did you mean 'gained'"),
        (lambda: Endless(wrap()), True, "hides the ends"),
    ],
)
def test_a_workers_refusal_reaches_the_main_process(library, make, is_shared, message, capfd):
    envs = None
    with pytest.raises(tb.InputError, match=message):
        envs = WORKERS[library]([make] * 2)
        play_vector(tb.share_teacher(envs, Listener()) if is_shared else envs)
    if envs:
        with suppress(tb.InputError):
            envs.close()
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.parametrize("library", WORKERS)
def test_a_worker_may_be_reset_as_it_is_made_before_the_teacher_is_shared(library):
    teacher = Listener()

    def make():
        (env := wrap(teacher=teacher)).reset(seed=0)
        return env

    play_vector(envs := tb.share_teacher(WORKERS[library]([make] * 2), teacher))
    envs.close()
    assert len(teacher.episodes) > 10


def train_alone(teacher):
    play(wrap(teacher=teacher))
    return len(teacher.episodes)


def test_a_whole_experiment_may_be_given_its_teacher_in_another_process():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(train_alone, [Listener()]) == train_alone(Listener())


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
