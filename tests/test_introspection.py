"""Each undeclared name of Gymnasium's and Stable-Baselines3's that we rely on is still there."""

import inspect
import re
from pathlib import Path

import gymnasium as gym
import pytest
from gymnasium.vector import async_vector_env
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable import evaluation as maskable_evaluation
from stable_baselines3 import DQN, PPO
from stable_baselines3.common import evaluation
from stable_baselines3.common.atari_wrappers import EpisodicLifeEnv
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, subproc_vec_env

import teachbench as tb
from teachbench import introspection


def cart_pole():
    return gym.make("CartPole-v1")


class Spy(gym.Wrapper):
    """Notes the answer of a question at each step."""

    def __init__(self, question):
        super().__init__(cart_pole())
        self.question, self.answers = question, []

    def step(self, action):
        self.answers.append(self.question())
        return super().step(action)

    def action_masks(self):
        return [True, True]


def small(kind, env):
    policy = "MlpLstmPolicy" if kind is RecurrentPPO else "MlpPolicy"
    return kind(policy, env, n_steps=2, batch_size=2, n_epochs=1, seed=0)


@pytest.mark.filterwarnings("ignore:Evaluation environment")
@pytest.mark.parametrize(
    ("kind", "module"), [(PPO, evaluation), (MaskablePPO, maskable_evaluation)]
)
def test_an_evaluation_is_told_from_training(kind, module):
    model = small(kind, env := Spy(introspection.is_in_evaluation)).learn(2)
    module.evaluate_policy(model, env, n_eval_episodes=1)
    assert env.answers[:2] == [False, False] and set(env.answers[2:]) == {True}


@pytest.mark.parametrize("kind", [PPO, MaskablePPO, RecurrentPPO])
@pytest.mark.parametrize("event", ["_on_rollout_start", "_on_step", "_on_rollout_end"])
def test_a_rollout_is_told_from_its_callbacks(kind, event):
    in_callback = []
    methods = {"_on_step": lambda self: True}
    methods[event] = lambda self: in_callback.append(introspection.is_in_rollout()) or True
    callback = type("Asking", (BaseCallback,), methods)()
    small(kind, env := Spy(introspection.is_in_rollout)).learn(2, callback=callback)
    assert env.answers == [True, True] and set(in_callback) == {False}


def test_the_workers_loops_keep_their_names():
    assert async_vector_env._async_worker.__name__ == "_async_worker"
    assert subproc_vec_env._worker.__module__ == introspection._SB3_WORKERS
    assert "remote" in inspect.signature(subproc_vec_env._worker).parameters


def test_a_vec_env_steps_through_the_hooked_methods():
    envs, calls = DummyVecEnv([cart_pole]), []
    hooks = lambda: calls.append("before"), lambda: calls.append("after"), calls.append
    introspection.hook_vec_env(envs, *hooks)
    envs.reset()
    dones = envs.step([0])[2]
    assert calls[:2] == ["before", "after"] and calls[2] is dones


@pytest.mark.parametrize(
    ("make", "names"),
    [
        (lambda: gym.wrappers.TimeLimit(cart_pole(), 3), "_max_episode_steps"),
        (lambda: EpisodicLifeEnv(cart_pole()), "was_real_done"),
        (lambda: small(PPO, cart_pole()), "_last_obs _last_episode_starts _total_timesteps"),
        (lambda: small(RecurrentPPO, cart_pole()), "_last_lstm_states"),
        (lambda: small(RecurrentPPO, cart_pole()).policy, "lstm_actor lstm_hidden_state_shape"),
        (
            lambda: DQN("MlpPolicy", cart_pole(), buffer_size=2),
            """_last_original_obs _current_progress_remaining _update_current_progress_remaining
            _get_torch_save_params _n_updates _n_calls exploration_rate exploration_schedule""",
        ),
    ],
)
def test_undeclared_attributes_are_still_there(make, names):
    owner = make()
    assert [name for name in names.split() if not hasattr(owner, name)] == []


def test_the_wrapper_that_converts_arrays_keeps_its_name():
    assert "ArrayConversion" in gym.wrappers.vector.__all__


def test_no_other_module_of_the_wrappers_introspects():
    package = Path(tb.__file__).parent
    folders = ("wrappers", "environments", "rollout", "students/sb3")
    pattern = re.compile(r"currentframe|_getframe|inspect\.stack|f_locals|__code__")
    files = [path for folder in folders for path in (package / folder).glob("*.py")]
    assert files and not [path for path in files if pattern.search(path.read_text())]
