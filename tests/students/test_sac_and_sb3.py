"""What `sac` and the Stable-Baselines3 students promise, on a world small enough to solve."""

import pydoc
import random
import re
import subprocess
import sys
from copy import deepcopy

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from stable_baselines3 import A2C as StockA2C

from teachbench.errors import InputError
from teachbench.interfaces import Trajectory, Transition
from teachbench.settings import resolve_settings, setting_names
from teachbench.state import Stateful, export, restore
from teachbench.students import student_class
from teachbench.students.sb3 import adapt

A2C, DDPG, DQN, TD3 = (f"stable_baselines3:{name}" for name in ("A2C", "DDPG", "DQN", "TD3"))
SEEN, MOTOR, BUTTONS = Box(0, 10, (2,), np.uint8), Box(2, 6, (1,), np.float32), Discrete(7)
REPLAY = {"learning_starts": 64, "batch_size": 32, "gradient_steps": 1, "train_freq": 1}
SMALL = {
    "sac": REPLAY,
    "sb3-sac": REPLAY | {"ent_coef": "auto"},
    "sb3-ppo": {"n_steps": 8, "batch_size": 64, "normalise_rewards": True, "log_std_init": 0.7},
    A2C: {},
    TD3: REPLAY,
    DDPG: REPLAY,
    DQN: REPLAY | {"target_update_interval": 96},
}
MAIN = ["sac", "sb3-sac", "sb3-ppo"]
every_student = pytest.mark.parametrize("name", SMALL)
main_students = pytest.mark.parametrize("name", MAIN)
SIGNS = np.array([[0, 0], [10, 0]], np.uint8)


class Signs(Stateful):
    """A loop whose episodes last one step. Sign 0 asks for action 3, and sign 10 for 5."""

    transient = ("on_step",)

    def __init__(self, budget, pay=None, ending="terminated", masked=0, on_step=lambda: None):
        self.budget, self.pay, self.ending, self.on_step = budget, pay, ending, on_step
        self.learnable = np.arange(16) >= masked
        self.rng = np.random.default_rng(0)
        self.observations = SIGNS[self.rng.integers(2, size=16)]
        self.steps, self.masked_pay = 0, 0.0

    @property
    def progress(self):
        return min(1, self.steps / self.budget)

    def step(self, actions):
        assert self.progress < 1
        self.steps += 16
        misses = np.abs(actions.reshape(16) - (3 + self.observations[:, 0] / 5))
        rewards = -misses if self.pay is None else np.full(16, self.pay)
        reached = self.observations.copy()
        self.observations[:] = SIGNS[self.rng.integers(2, size=16)]
        self.on_step()
        ends = [np.full(16, self.ending == kind) for kind in ("terminated", "truncated")]
        rewards = np.where(self.learnable, rewards, self.masked_pay)
        return Transition(rewards, *ends, reached, self.learnable)


def make(name, seed=0, actions=None, observations=SEEN, **settings):
    cls = student_class(name)
    given = {"n_envs": 16, "hidden": (16, 16)} | SMALL.get(name, {}) | settings
    actions = actions or (MOTOR if "continuous" in cls.actions else BUTTONS)
    return cls(observations, actions, seed, **resolve_settings(cls, given, "student"))


def train(student, loop):
    while loop.progress < 1:
        student.learn(loop)
    return student


def act(student, explore=False, seed=0, observations=SIGNS):
    policy = student.policy(np.random.default_rng(seed), explore)
    return policy(observations, np.ones(len(observations), bool)).ravel()


def same(first, second):
    try:
        np.testing.assert_equal(first, second)
    except AssertionError:
        return False
    return True


def leaves(data):
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from leaves(item)
    else:
        yield data


def size_of(student):
    return sum(np.asarray(leaf).nbytes for leaf in leaves(student.get_state()))


def global_randomness():
    return random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()  # noqa: NPY002


@pytest.mark.parametrize(
    ("name", "actions", "settings"),
    [
        ("sac", MOTOR, {}),
        ("sb3-sac", MOTOR, {"ent_coef": 0.02}),
        ("sb3-ppo", MOTOR, {}),
        ("sb3-ppo", BUTTONS, {"shared_trunk": True}),
        (DQN, BUTTONS, {"exploration_fraction": 0.8}),
    ],
)
def test_learns_to_follow_the_signs(name, actions, settings):
    student = make(name, actions=actions, learning_rate=0.01, **settings)
    np.testing.assert_allclose(act(train(student, Signs(4000))), [3, 5], atol=0.3)


@main_students
@pytest.mark.parametrize(("ending", "worth"), [("terminated", 2), ("truncated", 4)])
def test_critic_is_in_the_environments_units_and_bootstraps_time_outs(name, ending, worth):
    settings = {"gamma": 0.5, "reward_scale": 0.3, "learning_rate": 0.01, "ent_coef": 0}
    settings |= {"normalise_rewards": False} if name == "sb3-ppo" else {"tau": 0.2}
    student = train(make(name, **settings), Signs(2500, pay=2.0, ending=ending))
    np.testing.assert_allclose(student.critic(SIGNS), worth, rtol=0.1)


def test_critic_undoes_reward_normalisation():
    student = train(make("sb3-ppo", learning_rate=0.01), Signs(4000))
    many = np.repeat(SIGNS, 500, axis=0)
    paid = -np.abs(act(student, explore=True, observations=many) - (3 + many[:, 0] / 5))
    assert student.critic(many).mean() == pytest.approx(paid.mean(), rel=0.5)


@every_student
def test_resumes_identically_from_plain_data(name):
    settings = {"buffer_size": 300} if "learning_starts" in SMALL[name] else {}  # It wraps round.
    student, loop = make(name, **settings), Signs(900, ending="neither")
    student.learn(loop)
    student.learn(loop)
    saved, resumed, its_loop = student.get_state(), make(name, 1, **settings), Signs(900)
    assert all(isinstance(leaf, int | float | str | np.ndarray | None) for leaf in leaves(saved))
    its_loop.set_state(loop.get_state())
    train(student, loop)
    resumed.set_state(saved)
    assert not same(resumed.get_policy(), student.get_policy())
    np.testing.assert_equal(train(resumed, its_loop).get_state(), student.get_state())


def edited_state(student, path, change):
    """Its state, after `change` was applied to the dict that lies along this path."""
    state = part = student.get_state()
    if path:
        whole = part = restore(state[path[0]])
        for name in path[1:]:
            part = part[name]
    change(part)
    return state | {path[0]: export(whole)} if path else state


@pytest.mark.parametrize(
    ("name", "path", "field"),
    [
        ("sb3-ppo", (), "model"),
        ("sb3-ppo", (), "anneal"),
        ("sb3-ppo", ("model",), "returns"),
        ("sb3-ppo", ("model", "parameters"), "policy.optimizer"),
        ("sb3-ppo", ("model", "numbers"), "num_timesteps"),
        ("sb3-ppo", ("model", "moments"), "ret_rms"),
        ("sb3-ppo", ("model", "moments", "obs_rms"), "count"),
        ("sb3-sac", (), "replay"),
        ("sb3-sac", ("replay",), "pos"),
        ("sb3-sac", ("model", "tensors"), "log_ent_coef"),
        (TD3, ("model", "numbers"), "_n_updates"),
        (DQN, ("model", "numbers"), "_n_calls"),
        (DQN, ("model", "numbers"), "exploration_rate"),
        ("sac", (), "rounds"),
    ],
)
def test_a_missing_or_unknown_field_is_refused_by_name(name, path, field):
    student = make(name)
    with pytest.raises(InputError, match=f"lacks field '{field}'"):
        student.set_state(edited_state(student, path, lambda part: part.pop(field)))
    with pytest.raises(InputError, match="unknown field 'stray'"):
        student.set_state(edited_state(student, path, lambda part: part.update(stray=1)))


def test_a_number_that_a_later_sb3_adds_keeps_its_first_value():
    student, resumed = train(make(A2C), Signs(80)), make(A2C)
    resumed.model.new_option = 0.5
    resumed.set_state(student.get_state())
    assert (resumed.model.new_option, resumed.model.num_timesteps) == (0.5, 80)


def test_a_users_algorithm_keeps_the_numbers_that_it_makes_in_training():
    class Counting(StockA2C):
        def train(self):
            self.updates = getattr(self, "updates", 0) + 1
            super().train()

    student, resumed = (adapt(Counting)(SEEN, MOTOR) for _ in range(2))
    resumed.set_state(train(student, Signs(160)).get_state())
    assert resumed.model.updates == student.model.updates == 2


@every_student
def test_help_explains_every_setting(name):
    cls = student_class(name)
    shown = pydoc.plain(pydoc.render_doc(cls))
    explained = set(re.findall(r"^ \| +(\w+): ", shown, re.MULTILINE))
    assert set(setting_names(cls)) - explained <= {"preset"}


@every_student
def test_depends_on_its_seed_alone(name):
    before = global_randomness()
    quiet = train(make(name), Signs(400))
    act(quiet, explore=True)
    assert same(global_randomness(), before)

    disturbed, draws = make(name), []

    def disturb():
        draws.append((random.random(), np.random.rand(), torch.rand(1).item()))  # noqa: NPY002
        act(disturbed, explore=True, seed=len(draws))
        disturbed.critic(SIGNS)

    train(disturbed, Signs(400, on_step=disturb))
    np.testing.assert_equal(disturbed.get_state(), quiet.get_state())
    assert len(np.unique(draws)) == np.size(draws)
    assert not same(train(make(name, seed=1), Signs(400)).get_policy(), quiet.get_policy())


@every_student
def test_exploration_follows_the_given_generator(name):
    student, many = train(make(name), Signs(100)), np.repeat(SIGNS, 200, axis=0)
    first, again, other = (act(student, True, seed, many) for seed in (0, 0, 1))
    assert same(first, again)
    assert not same(first, other)
    assert same(act(student, seed=0), act(student, seed=1))


def test_discrete_actions_are_held_one_step_and_sampled_at_test():
    student, many = make("sb3-ppo", actions=BUTTONS), np.repeat(SIGNS, 200, axis=0)
    assert student.action_repeat == 1
    assert set(act(student, observations=many)) == set(range(7))
    greedy = make("sb3-ppo", actions=BUTTONS, sample_at_test=False)
    assert len(set(act(greedy, observations=many))) <= 2


@every_student
def test_masked_steps_teach_nothing(name):
    settings = {"normalise_rewards": False} if name == "sb3-ppo" else {}
    weights = []
    for masked_pay in (0.0, 50.0):
        loop = Signs(400, ending="neither")
        loop.masked_pay = masked_pay
        loop.on_step = lambda loop=loop: setattr(loop, "learnable", loop.rng.random(16) < 0.7)
        weights.append(train(make(name, **settings), loop).get_policy())
    np.testing.assert_equal(*weights)

    student = make(name, normalise_observations=False)
    untrained = student.get_policy()
    np.testing.assert_equal(train(student, Signs(400, masked=16)).get_policy(), untrained)


def test_schedules_follow_the_whole_budget():
    student, loop = make("sb3-ppo"), Signs(1024)
    for left in (0.75, 0.5, 0.25):
        student.learn(loop)
        assert student.model.policy.optimizer.param_groups[0]["lr"] == pytest.approx(1e-3 * left)
    student, loop = make(DQN, exploration_fraction=1, exploration_final_eps=0), Signs(1024)
    student.learn(loop)
    student.reset()
    assert student.model.exploration_rate == pytest.approx(0.75)


@main_students
def test_reset_forgets_weights_optimisers_and_replay(name):
    student = make(name, learning_rate=0.01)
    fresh_size = size_of(student)
    taught = train(student, Signs(500)).get_policy()
    assert size_of(student) > 1.2 * fresh_size
    student.reset()
    assert size_of(student) == pytest.approx(fresh_size, rel=0.02)
    for key, array in student.get_policy().items():
        assert same(array, taught[key]) == (key in ("mean", "variance"))


@pytest.mark.parametrize("name", ["sac", "sb3-sac"])
def test_the_warm_up_comes_once(name):
    student = make(name, normalise_observations=False)
    for learns in (False, True):
        student.reset()
        untrained = student.get_policy()
        assert same(train(student, Signs(64)).get_policy(), untrained) != learns


@pytest.mark.parametrize("name", ["sac", "sb3-sac"])
def test_state_holds_only_the_filled_replay(name):
    assert size_of(train(make(name, buffer_size="2M"), Signs(200))) < 200_000


@every_student
def test_policy_travels_as_arrays(name, tmp_path):
    student, other = train(make(name), Signs(200)), make(name, seed=1)
    np.savez(tmp_path / "policy.npz", **student.get_policy())
    other.set_policy(np.load(tmp_path / "policy.npz"))
    np.testing.assert_equal(other.get_policy(), student.get_policy())
    assert same(act(other), act(student))


@pytest.mark.parametrize("name", ["sb3-ppo", A2C])
def test_appraisal_is_in_the_students_units(name):
    student = make(name, reward_scale=0.5, reward_floor=-4, normalise_rewards=False, gamma=0.9)
    seen, rewards = SIGNS[[0, 1, 1]], np.array([2.0, -100.0])
    train(student, Signs(200))
    fell, timed_out = student.appraise([Trajectory(seen, rewards, end) for end in (True, False)])
    np.testing.assert_allclose(timed_out.values, 0.5 * student.critic(seen))
    np.testing.assert_equal(fell.values, [*timed_out.values[:2], 0])
    assert (fell.rewards.tolist(), fell.gamma) == ([1, -2], 0.9)


@every_student
def test_divergence_is_an_error(name):
    with pytest.raises(FloatingPointError, match="diverged"):
        train(make(name), Signs(400, pay=np.nan))


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        *((name, {"device": "cuda:99"}, "'cuda:99' is not available") for name in MAIN),
        ("sac", {"device": "abacus"}, "unknown device"),
        ("sac", {"device": "meta"}, "not available"),
        ("sac", {"actions": BUTTONS}, "continuous"),
        ("sac", {"actions": Box(-np.inf, np.inf, (1,))}, "bounded"),
        ("sac", {"log_std_range": "2,-5"}, "low to high"),
        ("sac", {"hidden": "64,0"}, "hidden"),
        ("sac", {"tau": 2}, "tau must be from 0 to 1"),
        ("sb3-sac", {"actions": BUTTONS}, "continuous"),
        ("sb3-sac", {"n_envs": 0}, "n_envs must be at least 1"),
        ("sb3-sac", {"ent_coef": "high"}, "ent_coef"),
        ("sb3-ppo", {"actions": MultiDiscrete([[2, 2]])}, "discrete"),
        ("sb3-ppo", {"observations": Box(0, 1, (5, 5))}, "flat observations"),
        ("sb3-ppo", {"batch_size": 1}, "PPO refuses its settings"),
        (DQN, {"actions": MOTOR}, "discrete"),
        (TD3, {"policy_delai": 3}, "did you mean policy_delay"),
        ("stable_baselines3:HerReplayBuffer", {}, "neither a Student nor"),
    ],
)
def test_bad_input_gets_one_line(name, given, message):
    with pytest.raises(InputError, match=message) as raised:
        make(name, **given)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("sac", 24 * 400 + 400 * 300 + 300 * 8),
        ("sb3-sac", 24 * 400 + 400 * 300 + 300 * 8 + 2 * (28 * 400 + 400 * 300 + 300)),
        ("sb3-ppo", 24 * 400 + 400 * 300 + 300 * 5),
    ],
)
def test_paper_presets_build_the_papers_networks(name, weights):
    cls = student_class(name)
    settings = resolve_settings(cls, {"preset": "paper"}, "student")
    assert cls.presets["paper"].items() <= settings.items()
    student = cls(Box(-1, 1, (24,)), Box(-1, 1, (4,)), **settings)
    network = student.networks["actor"] if name == "sac" else student.model.policy
    matrices = [w for key, w in network.named_parameters() if w.ndim == 2 and "target" not in key]
    assert sum(matrix.numel() for matrix in matrices) == weights
    assert (student.n_envs, student.action_repeat) == (1, 1)


def test_sac_gradients_are_autograds_for_the_papers_losses():
    student = make("sac", actions=Box(-1, 1, (3,)), ent_coef=0.3, log_std_range=(-3, 1), gamma=0.9)
    generator = torch.Generator().manual_seed(0)
    batch = [torch.rand(32, width, generator=generator) for width in (2, 3, 1, 1, 2)]
    states, played, rewards, alive, following = batch
    student.target.weight0.mul_(2)
    noise = torch.tensor(deepcopy(student.rng).standard_normal((32, 3), np.float32))
    networks = deepcopy(student.networks).requires_grad_()
    networks.zero_grad()
    student._set_gradients(*batch)

    actor, q1, q2, value = networks.values()
    mean, spread = actor(states).chunk(2, dim=1)
    std = (-3 + 2 * (spread.tanh() + 1)).exp()
    squash = torch.distributions.TanhTransform(cache_size=1)
    fresh = squash(mean + std * noise)
    gaussian = torch.distributions.Normal(mean, std)
    log_pi = torch.distributions.TransformedDistribution(gaussian, squash).log_prob(fresh)
    log_pi = log_pi.sum(1, keepdim=True)
    tried, replayed = torch.cat([states, fresh], 1), torch.cat([states, played], 1)
    (0.3 * log_pi - q1(tried)).mean().backward(inputs=list(actor.parameters()))
    q_target = rewards + 0.9 * alive * student.target(following)
    value_target = (torch.minimum(q1(tried), q2(tried)) - 0.3 * log_pi).detach()
    errors = q1(replayed) - q_target, q2(replayed) - q_target, value(states) - value_target
    sum(0.5 * error.square().mean() for error in errors).backward()
    for ours, autograds in zip(student.networks.parameters(), networks.parameters(), strict=True):
        assert autograds.grad.any()
        torch.testing.assert_close(ours.grad, autograds.grad)


def test_the_table_of_students_loads_no_torch():
    code = "import sys, teachbench.students; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
