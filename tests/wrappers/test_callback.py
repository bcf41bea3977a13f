import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize
from wrappers.logged import SPACE, Ledger, Listener, apply_task

import teachbench as tb
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.wrappers.sb3 import TeacherCallback
from teachbench.wrappers.single import CurriculumWrapper
from teachbench.wrappers.vector import share_teacher


def make_env(teacher=None):
    return gym.wrappers.TimeLimit(CurriculumWrapper(Ledger(), teacher, apply_task), 6)


def test_alp_gmm_drives_cartpole_under_stock_ppo():
    def set_length(env, task):
        env.unwrapped.length = task["length"]
        lengths.append(env.unwrapped.length)

    lengths = []
    teacher = tb.make_teacher("alp-gmm", tb.BoxSpace({"length": (0.1, 2.0)}), fit_period=30)
    env = CurriculumWrapper(gym.make("CartPole-v1"), teacher, set_length)
    PPO("MlpPolicy", env, n_epochs=1, seed=0).learn(2048)
    assert teacher.snapshot()["kind"] == "mixture"
    assert len(set(lengths)) > 30


class Rollouts(BaseCallback):
    """Keeps the learner's own advantages, an episode at a time."""

    def __init__(self):
        super().__init__()
        self.episodes = {}

    def _on_step(self):
        return True

    def _on_rollout_end(self):
        buffer = self.model.rollout_buffer
        for slot in range(buffer.n_envs):
            starts = buffer.episode_starts[:, slot].nonzero()[0]
            pieces = np.split(buffer.advantages[:, slot].copy(), starts)[1:-1]
            for start, piece in zip(starts, pieces, strict=False):
                self.episodes[buffer.observations[start, slot].tobytes()] = piece


@pytest.mark.parametrize("vector", [DummyVecEnv, partial(SubprocVecEnv, start_method="fork")])
def test_estimates_are_the_learners_own(vector):
    teacher, rollouts = Listener(), Rollouts()
    envs = VecNormalize(share_teacher(vector([make_env] * 3), teacher))
    model = PPO("MlpPolicy", envs, n_steps=32, batch_size=96, n_epochs=2, seed=0)
    model.learn(288, callback=[TeacherCallback(model, teacher), rollouts])
    logs = envs.env_method("finished", 6)
    envs.close()
    assert sorted(teacher.heard()) == sorted(entry for log in logs for entry in log)
    assert all(len(each.estimates.rewards) == each.length for each in teacher.episodes)
    by_start = {each.first_observation.tobytes(): each for each in teacher.episodes}
    assert len(rollouts.episodes) > 40
    for start, advantages in rollouts.episodes.items():
        assert by_start[start].estimates.advantages == pytest.approx(advantages, abs=1e-4)
    assert 0 < sum(each.estimates.values[-1] == 0 for each in teacher.episodes) < len(by_start)


def test_critic_and_probe():
    teacher = Listener(knowledge=tb.Knowledge(success_threshold=0))
    model = A2C("MlpPolicy", make_env(teacher), learning_rate=3e-3, seed=0)
    model.learn(600, callback=TeacherCallback(model, teacher, probe_env=make_env()))
    services, heard = teacher.services, len(teacher.episodes)
    poor, rich = services.critic(np.array([[-2, 0], [2, 0]], np.float32))
    assert rich > poor + 2
    tasks = [SPACE.task(params, teacher.rng) for params in ([2, 3], [-2, 9])]
    ended, timed_out = services.probe(tasks)
    assert (ended.task, ended.length, ended.success) == (tasks[0], 3, True)
    assert (timed_out.task, timed_out.length, timed_out.success) == (tasks[1], 6, False)
    assert ended.estimates.values[0] == pytest.approx(rich, abs=1e-5)
    assert ended.estimates.values[-1] == 0 != timed_out.estimates.values[-1]
    assert (services.steps, services.budget, len(teacher.episodes)) == (609, 600, heard)
    assert len(services.probe(tasks[:1] * 100)) == 60 / 3


@pytest.mark.parametrize("name", ["plr", "accel", "sfl", "spdl"])
def test_teachers_with_needs_run_on_a_maze(name):
    box = tb.BoxSpace({"wall_draws": (0, 3), "goal_distance": (0, 1)})
    space = box if name == "spdl" else MazeSpace(side=3, walls=1)
    teacher = tb.make_teacher(name, space, knowledge=tb.Knowledge(success_threshold=0))

    def make_maze():
        return CurriculumWrapper(gym.make("teachbench/Maze-v0", side=3, max_steps=8), teacher)

    before = repr(teacher.get_state() | {"rng": None})
    model = PPO("MultiInputPolicy", make_maze(), n_steps=128, n_epochs=1, seed=0)
    model.learn(256, callback=TeacherCallback(model, teacher, probe_env=make_maze()))
    assert repr(teacher.get_state() | {"rng": None}) != before
    assert (teacher.services.steps > 256) == (name in ("accel", "sfl"))


def test_mistakes_are_one_line():
    teacher = Listener()
    model = PPO("MlpPolicy", make_env(teacher), n_steps=64)
    with pytest.raises(tb.InputError, match="on-policy"):
        TeacherCallback(DQN("MlpPolicy", make_env(teacher), buffer_size=9), teacher)
    with pytest.raises(tb.InputError, match="probe_env="):
        TeacherCallback(model, tb.make_teacher("robust-plr", SPACE))
    with pytest.raises(tb.InputError, match="in a CurriculumWrapper"):
        TeacherCallback(model, teacher, probe_env=Ledger())
    with pytest.raises(tb.InputError, match="serve that model"):
        model.learn(64, callback=TeacherCallback(model, Listener()))
    TeacherCallback(model, teacher)
    with pytest.raises(tb.InputError, match="must be passed to `learn`"):
        model.learn(64)


def small(envs, kind=PPO, policy="MlpPolicy", **settings):
    return kind(policy, envs, n_steps=32, batch_size=32, n_epochs=1, seed=0, **settings)


@pytest.mark.parametrize("shares_first", [True, False])
def test_eval_callback_copies_the_normalisers_statistics(shares_first):
    envs, teacher = DummyVecEnv([make_env] * 2), Listener()
    train = VecNormalize(share_teacher(envs, teacher) if shares_first else envs)
    train = train if shares_first else share_teacher(train, teacher)
    test = VecNormalize(DummyVecEnv([lambda: Monitor(make_env(teacher))]), training=False)
    small(train).learn(64, callback=EvalCallback(test, eval_freq=32, verbose=0))
    assert test.obs_rms.count == train.obs_rms.count > 1
    logs = envs.env_method("finished", 6)
    assert sorted(teacher.heard()) == sorted(entry for log in logs for entry in log)


class OwnEvaluation(BaseCallback):
    def _on_step(self):
        if self.n_calls % 20 == 0:
            self.training_env.reset()
            for _ in range(11):
                self.training_env.step(np.zeros(2, int))
        return True


@pytest.mark.filterwarnings("ignore:Evaluation environment")
@pytest.mark.parametrize("is_shared", [True, False])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("is_stock", [True, False])
def test_evaluating_on_the_training_environment(is_stock, order, is_shared):
    envs = DummyVecEnv([partial(make_env, teacher := Listener())] * 2)
    model = small(share_teacher(envs, teacher) if is_shared else envs)
    evaluation = EvalCallback(envs, eval_freq=20, verbose=0) if is_stock else OwnEvaluation()
    model.learn(192, callback=[TeacherCallback(model, teacher), evaluation][::order])
    heard = len(teacher.episodes)
    assert heard > 15 and sum(each.length for each in teacher.episodes) <= 192
    for each in teacher.episodes:
        assert each.estimates.rewards.sum() == pytest.approx(each.total_reward, abs=1e-4)
        assert each.first_observation == pytest.approx([each.task["pay"], 0])
    evaluate_policy(model, envs)
    issued = len(teacher.issued)
    with tb.paused(model.get_env()):
        evaluate_policy(model, envs)
    assert len(teacher.episodes) == heard and len(teacher.issued) == issued


def test_chunks_share_one_budget_or_are_refused():
    teacher = tb.make_teacher(
        "staged", SPACE, knowledge=tb.Knowledge(success_threshold=99, easy_start=(0, 1)), stages=4
    )
    model, stages = small(make_env(teacher)), []
    for _ in range(4):
        model.learn(64, callback=TeacherCallback(model, teacher, budget=260))
        stages.append(teacher.ladder.stage)
    assert (stages, teacher.services.steps) == ([0, 1, 2, 3], 256)
    with pytest.raises(tb.InputError, match="the total as its budget"):
        model.learn(64, callback=TeacherCallback(model, teacher))


def test_probes_respect_action_masks():
    def masked():
        return ActionMasker(Masked(make_env(teacher)), lambda env: np.array([True, False]))

    class Masked(gym.Wrapper):
        def step(self, action):
            assert action == 0
            return super().step(action)

    teacher = tb.make_teacher("robust-plr", SPACE, batch=4)
    model = small(masked(), MaskablePPO)
    model.learn(128, callback=TeacherCallback(model, teacher, probe_env=masked()))
    assert teacher.services.steps > 150


def test_a_recurrent_model_has_the_same_values_in_training_and_in_probes():
    teacher = Listener()
    network = {"lstm_hidden_size": 8}
    model = small(
        make_env(teacher), RecurrentPPO, "MlpLstmPolicy", policy_kwargs=network, learning_rate=0
    )
    model.learn(64, callback=TeacherCallback(model, teacher, make_env(), budget=9999))
    probes = teacher.services.probe([each.task for each in teacher.episodes])
    assert any(each.estimates.values[-1] for each in probes)
    for trained, probed in zip(teacher.episodes, probes, strict=True):
        assert trained.estimates.values == pytest.approx(probed.estimates.values, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("traced", {"batch": 2}), ("procurl", {"estimate": "critic", "pool_size": 9})],
)
def test_previews_and_trajectories_are_supplied(name, settings):
    known = tb.Knowledge(success_threshold=0, return_range=(-9, 9))
    teacher = tb.make_teacher(name, SPACE, knowledge=known, **settings)
    model = small(make_env(teacher))
    model.learn(128, callback=TeacherCallback(model, teacher, make_env()))
    assert teacher.estimates if name == "procurl" else teacher.model.network


@pytest.mark.parametrize("loop", ["callback", "learner"])
@pytest.mark.parametrize("dtype", [np.int64, np.float32])
def test_a_teacher_that_uses_observations_gets_those_that_are_whole_numbers(loop, dtype):
    class Watcher(Listener):
        uses = ("observations",)

    def make(teacher=None):
        env = make_env(teacher)
        space = gym.spaces.Box(-999, 999, env.observation_space.shape, dtype)
        return gym.wrappers.TransformObservation(env, lambda seen: seen.astype(dtype), space)

    teacher = Watcher(SPACE)
    if loop == "callback":
        model = small(make(teacher))
        model.learn(32, callback=TeacherCallback(model, teacher))
    else:
        envs = share_teacher(gym.vector.SyncVectorEnv([make]), teacher, learner=tb.Learner(act=len))
        envs.reset()
        for _ in range(32):
            envs.step(np.zeros(1, int))
    assert teacher.episodes
    for episode in teacher.episodes:
        seen = episode.observations
        assert len(seen) == episode.length + 1 if dtype is np.int64 else seen is None


def test_a_pickled_teacher_leaves_the_model_and_its_workers_behind():
    teacher = tb.make_teacher("plr", SPACE)
    model = small(envs := share_teacher(SubprocVecEnv([make_env], "fork"), teacher))
    model.learn(32, callback=TeacherCallback(model, teacher))
    restored = pickle.loads(pickle.dumps(teacher))
    envs.close()
    assert (restored.services, restored.sample()) == (None, teacher.sample())
