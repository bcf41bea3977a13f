"""What the teacher hears equals what the innermost environment logged."""

import copy
import gc
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import NormalizeReward, RecordEpisodeStatistics, TimeLimit
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize
from wrappers.logged import SPACE, Ledger, Listener, apply_task

import teachbench as tb
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.wrappers.single import CurriculumWrapper
from teachbench.wrappers.vector import share_teacher

LIMIT, WORKERS = 6, 3


def buried(teacher=None, limit_outside=True):
    """The curriculum beneath three other wrappers, which change rewards and end episodes."""
    inner = Ledger() if limit_outside else TimeLimit(Ledger(), LIMIT)
    env = CurriculumWrapper(inner, teacher, apply_task)
    return RecordEpisodeStatistics(NormalizeReward(TimeLimit(env, LIMIT)))


def assert_agree(teacher, logs):
    logged = [entry for log in logs for entry in log]
    assert sorted(teacher.heard()) == sorted(logged)
    assert {1, LIMIT} <= {length for *_, length in logged}
    assert len({params for params, *_ in logged}) == len(logged) > 20
    assert {id(each.task) for each in teacher.episodes} <= set(map(id, teacher.issued))


@pytest.mark.parametrize("limit_outside", [True, False])
def test_single(limit_outside):
    teacher = Listener()
    env = buried(teacher, limit_outside)
    env.reset(seed=0)
    for _ in range(200):
        if any(env.step(0)[2:4]):
            env.reset()
    assert teacher.heard() == env.unwrapped.finished(LIMIT)
    assert_agree(teacher, [env.unwrapped.finished(LIMIT)])


@pytest.mark.parametrize("limit_outside", [True, False])
@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("vector", [SyncVectorEnv, AsyncVectorEnv])
def test_gymnasium_vectors(vector, mode, limit_outside):
    teacher = Listener()
    workers = vector([partial(buried, None, limit_outside)] * WORKERS, autoreset_mode=mode)
    envs = share_teacher(gym.wrappers.vector.ClipReward(workers, -0.1, 0.1), teacher)
    envs.reset(seed=0)
    for step in range(90):
        _, _, terminated, truncated, _ = envs.step(np.zeros(WORKERS, int))
        if step in (40, 89):
            envs.reset()
        elif mode is AutoresetMode.DISABLED and (terminated | truncated).any():
            envs.reset(options={"reset_mask": terminated | truncated})
    assert_agree(teacher, workers.call("finished", LIMIT))
    envs.close()


@pytest.mark.parametrize("limit_outside", [True, False])
@pytest.mark.parametrize("vector", [DummyVecEnv, partial(SubprocVecEnv, start_method="fork")])
def test_stable_baselines3_vectors(vector, limit_outside):
    teacher = Listener()
    workers = vector([partial(buried, teacher, limit_outside)] * WORKERS)
    envs = VecNormalize(share_teacher(workers, teacher))
    envs.reset()
    for step in range(90):
        envs.step(np.zeros(WORKERS, int))
        if step == 40:
            envs.reset()
    assert_agree(teacher, envs.env_method("finished", LIMIT))
    envs.close()


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_our_own_vectors(mode):
    teacher = Listener(MazeSpace(side=2, walls=1), knowledge=tb.Knowledge(success_threshold=0))
    envs = gym.make_vec("teachbench/Maze-v0", WORKERS, autoreset_mode=mode, max_steps=LIMIT)
    envs, rng, logged = share_teacher(envs, teacher), np.random.default_rng(0), []
    playing = envs.reset()[1]["task"]
    for _ in range(90):
        _, rewards, terminated, truncated, info = envs.step(rng.integers(3, size=WORKERS))
        ended = terminated | truncated
        logged += zip(playing[ended], rewards[ended], terminated[ended], strict=True)
        if mode is AutoresetMode.DISABLED and ended.any():
            info = envs.reset(options={"reset_mask": ended})[1]
        playing = np.where(info.get("_task", False), info.get("task"), playing)
    assert [(each.task, each.total_reward, each.success) for each in teacher.episodes] == logged
    assert {id(task) for task, *_ in logged} <= set(map(id, teacher.issued))
    assert {success for *_, success in logged} == {True, False}


def play(env):
    env.reset()
    while not any(env.step(0)[2:4]):
        pass


@pytest.mark.parametrize(
    ("rule", "knowledge"),
    [
        (0, None),
        ("gained", None),
        (lambda episode: episode.total_reward > 0, tb.Knowledge(success_threshold=99)),
        (None, tb.Knowledge(success_threshold=0)),
    ],
)
def test_rules_for_success(rule, knowledge):
    teacher = Listener(knowledge=knowledge)
    env = CurriculumWrapper(Ledger(), teacher, apply_task, success=rule)
    for _ in range(20):
        play(env)
    assert all(each.success is (each.total_reward > 0) for each in teacher.episodes)
    assert {each.success for each in teacher.episodes} == {True, False}


def test_a_task_issued_again_replays_exactly():
    teacher = Listener()
    task = SPACE.task([1, 5], teacher.rng)
    teacher.sample = lambda: task
    env = CurriculumWrapper(Ledger(), teacher, apply_task)
    play(env)
    play(env)
    first, second = teacher.episodes
    assert (first.total_reward, first.success) == (second.total_reward, None)
    assert first.first_observation.tolist() == [1, 0]
    assert 0.99**4 * first.total_reward < first.discounted_return < first.total_reward


def test_abandoned_episodes_are_not_reported_and_many_are_refused():
    teacher = Listener(tb.BoxSpace({"pay": (0, 1), "length": (5, 9)}))
    env = buried(teacher)
    with pytest.raises(tb.InputError, match="reset before they end"):
        for _ in range(21):
            env.reset()
            env.step(0)
    assert not teacher.episodes


def test_a_teacher_that_takes_no_feedback_misses_no_abandoned_episode():
    env = buried(tb.make_teacher("random", LONG))
    cut(env, 1, times=30)
    assert len(env.unwrapped.log) == 30


LONG = tb.BoxSpace({"pay": (0, 1), "length": (20, 30)})


def cut(env, steps, times=1):
    """Reset after this many steps, so many times."""
    env.reset()
    for _ in range(times):
        for _ in range(steps):
            env.step(0)
        env.reset()


def lengths(teacher):
    return [episode.length for episode in teacher.episodes]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda pair: pickle.loads(pickle.dumps(pair))])
def test_a_copy_finds_its_own_time_limit(clone):
    teacher = Listener(LONG)
    env = buried(teacher)
    cut(env, LIMIT)
    its_env, its_teacher = clone((env, teacher))
    cut(its_env, LIMIT, times=2)
    assert (lengths(teacher), lengths(its_teacher)) == ([LIMIT], [LIMIT] * 3)


def test_a_time_limit_added_later_is_found():
    teacher = Listener(LONG)
    env = buried(teacher)
    cut(env, LIMIT)
    cut(env, 3)
    cut(TimeLimit(env, 3), 3)
    assert lengths(teacher) == [LIMIT, 3]


def test_only_a_time_limit_that_is_in_use_counts():
    teacher = Listener(LONG)
    env = CurriculumWrapper(Ledger(), teacher, apply_task)
    unused, anothers = TimeLimit(env, 2), buried(Listener(LONG))
    anothers.reset()
    cut(env, LIMIT)
    assert not teacher.episodes
    cut(unused, 2)
    assert lengths(teacher) == [2]


def test_a_time_limit_is_found_though_the_collector_is_frozen():
    teacher = Listener(LONG)
    env = buried(teacher)
    gc.freeze()
    try:
        cut(env, LIMIT, times=3)
    finally:
        gc.unfreeze()
    assert lengths(teacher) == [LIMIT] * 3


def test_a_vector_that_is_always_reset_early_is_refused():
    teacher = Listener(LONG)
    envs = share_teacher(SyncVectorEnv([buried] * WORKERS), teacher)
    with pytest.raises(tb.InputError, match="reset before they end"):
        for _ in range(21):
            envs.reset()
            envs.step(np.zeros(WORKERS, int))
    assert not teacher.episodes


def test_a_second_teacher_replaces_the_first_on_our_own_vectors():
    first, second = (Listener(MazeSpace(side=2, walls=1)) for _ in range(2))
    envs = gym.make_vec("teachbench/Maze-v0", WORKERS, max_steps=1)
    envs = share_teacher(share_teacher(envs, first), second)
    envs.reset()
    envs.step(np.zeros(WORKERS, int))
    assert (first.issued, lengths(first), lengths(second)) == ([], [], [1] * WORKERS)


def test_our_own_environments_need_no_apply_task():
    teacher = Listener(tb.BoxSpace({"wall_draws": (0, 9), "goal_distance": (0, 1)}))
    _, info = CurriculumWrapper(gym.make("teachbench/Maze-v0"), teacher).reset()
    assert info["task"] == teacher.issued[0]


def wrap(teacher, **options):
    return CurriculumWrapper(Ledger(), teacher, apply_task, **options)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: wrap("alp-gmm"), "make_teacher"),
        (lambda: wrap(None).reset(), "has no teacher"),
        (lambda: wrap(Listener(), success=lambda reward, info: True), "one argument"),
        (lambda: wrap(tb.make_teacher("spdl", SPACE)).reset(), "needs a critic: .*TeacherCallback"),
        (lambda: wrap(tb.make_teacher("plr", SPACE)).reset(), "needs a critic's estimates"),
        (lambda: wrap(tb.make_teacher("sfl", SPACE)).reset(), "probe_env"),
        (lambda: wrap(tb.make_teacher("paired", SPACE)).reset(), "second student"),
        (lambda: CurriculumWrapper(SyncVectorEnv([Ledger]), Listener()), "share_teacher"),
        (lambda: share_teacher(SyncVectorEnv([Ledger]), Listener()), "each worker"),
        (lambda: share_teacher(DummyVecEnv([Ledger]), Listener()), "each worker"),
        (lambda: share_teacher(gym.make_vec("CartPole-v1"), Listener()), "vectorization_mode"),
        (lambda: share_teacher(Ledger(), Listener()), "takes a vector"),
    ],
)
def test_mistakes_are_one_line(mistake, message):
    with pytest.raises(tb.InputError, match=message):
        mistake()
