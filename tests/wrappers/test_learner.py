"""A user's own loop gets the harness's services."""

import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import TimeLimit
from gymnasium.wrappers.vector import ClipReward, NormalizeObservation, NormalizeReward
from wrappers.logged import SPACE, Ledger, Listener, apply_task

import teachbench as tb
from teachbench.benchmarks.training.loop import Training
from teachbench.environments.gym_batch import GymBatch
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.rollout.collector import Collector
from teachbench.students import Student

LIMIT, WORKERS = 6, 3


def make_env(teacher=None):
    return TimeLimit(tb.CurriculumWrapper(Ledger(), teacher, apply_task), LIMIT)


def act(observations):
    return np.zeros(len(observations), int)


def value(observations):
    return observations[:, 0] * (5 - observations[:, 1])


LEARNER = tb.Learner(act=act, value=value, gamma=0.9, gae_lambda=0.8)


class Needy(Listener):
    requires = ("values", "trajectories")


def share(teacher, mode=AutoresetMode.NEXT_STEP, vector=SyncVectorEnv, make=make_env, **options):
    options = {"learner": LEARNER, "probe_env": make(), "budget": 1000} | options
    return tb.share_teacher(vector([make] * WORKERS, autoreset_mode=mode), teacher, **options)


def play(envs, steps, reset=True):
    if reset:
        envs.reset()
    mode = getattr(envs.unwrapped, "autoreset_mode", None)
    for _ in range(steps):
        ended = np.logical_or(*envs.step(np.zeros(envs.num_envs, int))[2:4])
        if mode is AutoresetMode.DISABLED and ended.any():
            envs.reset(options={"reset_mask": ended})


class Fixed(Student):
    """The harness's student with the same actions and values as LEARNER."""

    n_envs = WORKERS
    reset = get_policy = set_policy = None

    def learn(self, loop):
        loop.step(act(loop.observations))

    def policy(self, rng, explore=False):
        return lambda observations, starts: act(observations)

    def appraise(self, trajectories):
        return [
            tb.Estimates(
                values=np.append(value(seen[:-1]), 0 if ended else value(seen[-1:])).astype(float),
                rewards=rewards,
                gamma=0.9,
                gae_lambda=0.8,
            )
            for seen, rewards, ended in trajectories
        ]


class Harness(Training):
    def _make_collector(self, size, needs):
        batch = GymBatch(size, make_env=Ledger, apply_task=apply_task, max_steps=LIMIT)
        return Collector(batch, 0, needs=needs)

    def _record(self, role, episode):
        pass


def logged(name, **settings):
    teacher = tb.make_teacher(name, SPACE, seed=1, capacity=16, **settings)
    issued, sample = [], teacher.sample
    teacher.sample = lambda: issued.append(sample()) or issued[-1]
    return teacher, issued


@pytest.mark.parametrize(("name", "settings"), [("plr", {}), ("accel", {"batch": 4})])
def test_the_same_tasks_are_issued_as_in_the_harness(name, settings):
    steps, budget = 700, 700 * WORKERS
    (ours, expected), (theirs, found) = logged(name, **settings), logged(name, **settings)
    seeds = {"student": 0, "curriculum": 0, "services": 0}
    Harness(ours, partial(Fixed, None, None), seeds, budget, count_scouting=False).train()

    def limited():
        return tb.CurriculumWrapper(TimeLimit(Ledger(), LIMIT), None, apply_task)

    play(share(theirs, AutoresetMode.DISABLED, make=limited, budget=budget), steps)
    assert found == expected
    assert len(found) > 400 > len(set(found)) > 16  # Levels are replayed, and replaced.
    assert theirs.services.steps == ours.services.steps


def assert_whole(episodes):
    for each in episodes:
        seen = np.array([[each.task["pay"], t] for t in range(each.length + 1)], np.float32)
        is_terminal = each.length == int(each.task["length"])
        assert np.array_equal(each.observations, seen) and len(each.actions) == each.length
        assert np.array_equal(each.first_observation, seen[0])
        assert each.estimates.values[:-1] == pytest.approx(value(seen)[:-1])
        assert each.estimates.values[-1] == (0 if is_terminal else value(seen)[-1])
        assert each.estimates.rewards.sum() == pytest.approx(each.total_reward)


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("vector", [SyncVectorEnv, AsyncVectorEnv])
def test_episodes_are_whole_in_every_mode(vector, mode):
    envs = share(teacher := Needy(), mode, vector)
    play(envs, 41)
    play(envs, 60)
    envs.reset()
    logs, steps = envs.unwrapped.call("finished", LIMIT), envs.unwrapped.get_attr("log")
    envs.close()
    assert sorted(teacher.heard()) == sorted(entry for log in logs for entry in log)
    assert teacher.services.steps == sum(entry[2] for log in steps for entry in log)
    assert_whole(teacher.episodes)


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_paused_episodes_reach_neither_the_teacher_nor_its_budget(mode):
    envs = share(teacher := Needy(), mode)
    play(envs, 30)
    issued, steps = len(teacher.issued), teacher.services.steps
    with tb.paused(envs, tasks=[{"pay": 7, "length": 3}]):
        assert envs.reset()[0][:, 0].tolist() == [7] * WORKERS
        play(envs, 31, reset=False)
        assert (len(teacher.issued), teacher.services.steps) == (issued, steps)
    play(envs, 30, reset=False)
    envs.close()
    assert {id(each.task) for each in teacher.episodes} <= set(map(id, teacher.issued))
    assert len(teacher.episodes) >= len(teacher.issued) - 3 * WORKERS > 20
    assert_whole(teacher.episodes)


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_an_empty_pause_changes_nothing(mode):
    plain, pausing = share(first := Listener(), mode), share(second := Listener(), mode)
    play(plain, 40)
    pausing.reset()
    for _ in range(40):
        with tb.paused(pausing):
            pass
        play(pausing, 1, reset=False)
    assert first.heard() == second.heard() != []


def test_a_single_environment_pauses_with_the_same_tests_each_time():
    env, tests = make_env(teacher := Listener()), []
    env.reset()
    for _ in range(2):
        with tb.paused(env):
            tests.append(env.reset()[0].tolist())
            while not any(env.step(0)[2:4]):
                pass
    env.reset()
    assert (len(teacher.issued), teacher.episodes, tests[0]) == (2, [], tests[1])


def test_probes_previews_and_the_critic():
    share(teacher := Needy(), probe_env=[make_env(), make_env()], budget=300)
    services = teacher.services
    tasks = [SPACE.task(params, teacher.rng) for params in ([2, 3], [-2, 9], [1, 1])]
    episodes = services.probe(tasks)
    assert [(each.task, each.length) for each in episodes] == list(
        zip(tasks, (3, 6, 1), strict=True)
    )
    assert_whole(episodes)
    assert services.critic(services.preview(tasks)).tolist() == [10, -10, 5]
    assert (services.steps, teacher.episodes) == (10, [])
    assert sum(each.length for each in services.probe(tasks * 99)) == 30
    assert pickle.loads(pickle.dumps(teacher)).services is None


def test_time_outs_are_terminal_only_where_the_learner_takes_them_so():
    learner = tb.Learner(act, value, bootstrap_timeouts=False)
    play(envs := share(teacher := Needy(), learner=learner, budget=80), 70)
    envs.close()
    assert any(each.length < int(each.task["length"]) for each in teacher.episodes)
    assert not any(each.estimates.values[-1] for each in teacher.episodes)
    probes = teacher.services.probe([SPACE.task([2, 9], teacher.rng)] * 2)
    assert [(each.length, each.estimates.values[-1]) for each in probes] == [(6, 0), (2, 6)]


def test_a_recurrent_learner_carries_its_state_through_each_episode():
    def count(observations, state, starts):
        state = np.where(starts, 0, 0 if state is None else state + 1)
        assert np.array_equal(np.minimum(state, observations[:, 1]), observations[:, 1])
        return state, state

    def choose(observations, state, starts):
        return act(observations), count(observations, state, starts)[1]

    envs = share(teacher := Needy(), learner=tb.Learner(choose, count, recurrent=True))
    play(envs, 100)
    probes = teacher.services.probe([SPACE.sample(teacher.rng) for _ in range(5)])
    assert len(teacher.episodes) > 20
    for each in teacher.episodes + probes:
        assert each.estimates.values[:-1].tolist() == list(range(each.length))


class Masked(gym.Wrapper):
    def action_masks(self):
        return np.arange(2) == self.unwrapped.entry[2] % 2

    def step(self, action):
        assert self.action_masks()[action]
        return super().step(action)


def test_probes_respect_masks_or_are_refused():
    learner = tb.Learner(act=lambda observations, masks: masks.argmax(axis=1))
    share(teacher := Listener(), learner=learner, probe_env=[Masked(make_env()) for _ in range(3)])
    assert teacher.services.probe([SPACE.task([0, 5], teacher.rng)])[0].length == 5
    with pytest.raises(tb.InputError, match="an argument `masks`"):
        share(teacher, probe_env=Masked(make_env()))


def test_masks_may_come_in_info():
    def taxi():
        return tb.CurriculumWrapper(gym.make(name), None, lambda env, task: None)

    name, seen = max(key for key in gym.registry if key.startswith("Taxi")), []
    learner = tb.Learner(lambda observations, masks: seen.append(masks) or masks.argmax(axis=1))
    share(teacher := Listener(), make=taxi, learner=learner, budget=50)
    teacher.services.probe([SPACE.sample(teacher.rng)])
    assert np.shape(seen) == (5, 1, 6) and not np.all(seen)


def test_probes_pass_through_the_vectors_normalisers():
    inner = NormalizeObservation(SyncVectorEnv([make_env] * WORKERS))
    scaled, teacher = NormalizeReward(inner), Needy()
    play(tb.share_teacher(scaled, teacher, learner=LEARNER, probe_env=make_env(), budget=999), 50)
    (episode,) = teacher.services.probe([SPACE.task([2, 3], teacher.rng)])
    wanted = ([2, 0] - inner.obs_rms.mean) / np.sqrt(inner.obs_rms.var)
    deviation = np.sqrt(scaled.return_rms.var)
    assert episode.first_observation == pytest.approx(wanted, rel=1e-4)
    assert episode.estimates.rewards.sum() * deviation == pytest.approx(episode.total_reward)
    assert teacher.services.critic(wanted[None]) == pytest.approx(value(wanted[None]) * deviation)


def test_a_normaliser_outside_is_refused():
    with pytest.raises(tb.InputError, match="would not pass through NormalizeObservation"):
        NormalizeObservation(share(Needy())).reset()
    with pytest.raises(tb.InputError, match="would not pass through NormalizeReward"):
        NormalizeReward(share(Needy())).reset()
    NormalizeObservation(share(Listener())).reset()  # This teacher never calls the learner.


def test_episodes_on_another_environment_are_refused_unless_paused():
    share(teacher := Listener())
    other = make_env(teacher)

    def episode():
        other.reset()
        while not any(other.step(0)[2:4]):
            pass

    with tb.paused(other):
        episode()
    with pytest.raises(tb.InputError, match="serves a learner on another environment"):
        episode()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("accel", {"batch": 2}),
        ("traced", {"batch": 2}),
        ("procurl", {"estimate": "critic", "pool_size": 9}),
    ],
)
def test_teachers_with_needs_run_on_our_own_vectors(name, settings):
    def guess(observations):
        assert observations["image"].shape[1:] == (5, 5, 3)
        return observations["direction"] % 3

    known = tb.Knowledge(success_threshold=0, return_range=(0, 1))
    teacher = tb.make_teacher(name, MazeSpace(side=3, walls=1), knowledge=known, **settings)
    before, options = repr(teacher.get_state() | {"rng": None}), {"side": 3, "max_steps": 8}
    envs = tb.share_teacher(
        gym.make_vec("teachbench/Maze-v0", WORKERS, **options),
        teacher,
        learner=tb.Learner(guess, guess),
        probe_env=tb.CurriculumWrapper(gym.make("teachbench/Maze-v0", **options), None),
        budget=400,
    )
    play(envs, 130)
    with tb.paused(envs):
        steps = teacher.services.steps
        play(envs, 10)
    assert repr(teacher.get_state() | {"rng": None}) != before
    assert teacher.services.steps == steps > 300


def probe_on_a_worker():
    envs = SyncVectorEnv([make_env])
    tb.share_teacher(envs, teacher := Listener(), learner=LEARNER, probe_env=envs.envs[0], budget=9)
    teacher.services.probe([])


def clipped(makers, **options):
    return ClipReward(SyncVectorEnv(makers), 0, 1)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: tb.Learner(), "act, value or both"),
        (lambda: tb.Learner(act, gamma=2), "gamma must be"),
        (lambda: share(Needy(), learner=tb.Learner(act)), r"Learner\(value="),
        (lambda: share(tb.make_teacher("accel", SPACE), probe_env=None), "probe_env="),
        (lambda: share(tb.make_teacher("accel", SPACE), budget=None).reset(), "a budget"),
        (lambda: share(Needy(), learner=value), "must be a teachbench.Learner"),
        (lambda: play(share(Needy(), learner=tb.Learner(act, np.abs)), 99), "returned shape"),
        (lambda: share(Needy(), vector=clipped), "vector wrapper ClipReward"),
        (probe_on_a_worker, "on which nothing trains"),
        (lambda: tb.paused(Ledger()).__enter__(), "that has a teacher"),
    ],
)
def test_mistakes_are_one_line(mistake, message):
    with pytest.raises(tb.InputError, match=message):
        mistake()
