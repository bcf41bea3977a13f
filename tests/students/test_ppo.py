from functools import partial

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete

from teachbench.errors import InputError
from teachbench.interfaces import Trajectory, Transition
from teachbench.settings import resolve_settings
from teachbench.state import Stateful
from teachbench.students.ppo import PPO
from teachbench.students.ppo.network import LSTM, ImageEncoder
from teachbench.students.ppo.objective import Autograd

VECTORS, IMAGES = Box(-9, 9, (3,), np.float32), Box(0, 10, (76,), np.uint8)
FORCES, BUTTONS = Box(-1, 1, (2,), np.float32), Discrete(3)
SMALL = {"n_envs": 6, "rollout_length": 10, "batch_size": 24, "sequence_length": 4, "epochs": 2}
KINDS = {
    "separate": (VECTORS, FORCES, {"hidden": (8, 8)}),
    "shared": (
        VECTORS,
        FORCES,
        {"shared": (8, 6), "hidden": (), "noise": None, "reward_scale": None, "value_clip": 0.05},
    ),
    "tanh": (VECTORS, FORCES, {"shared": (6,), "hidden": (8,), "activation": "tanh"}),
    "bare memory": (VECTORS, FORCES, {"memory": 5, "hidden": (), "noise": None}),
    "discrete": (IMAGES, BUTTONS, {"hidden": (8,)}),
    "image and memory": (
        IMAGES,
        BUTTONS,
        {"filters": 2, "shared": (7,), "memory": 8, "hidden": (4,), "value_clip": 0.05},
    ),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


class Noise(Stateful):
    """A Loop of random observations and endings, whose rewards depend on the actions."""

    def __init__(self, student, budget=1000, learnable=0.8):
        self.rng, self.budget, self.learnable = np.random.default_rng(1), budget, learnable
        self.shape = (student.n_envs, *student.observation_space.shape)
        self.dtype = student.observation_space.dtype.name
        self.observations, self.steps = self.draw(), 0

    @property
    def progress(self):
        return self.steps / self.budget

    def draw(self):
        return self.rng.uniform(0, 4, self.shape).astype(self.dtype)

    def step(self, actions):
        assert self.progress < 1
        self.steps += 1
        ending, learning = self.rng.random((2, len(actions)))
        reached = self.draw()
        self.observations = np.where(ending[:, None] < 0.2, self.draw(), reached)
        rewards = actions.reshape(len(actions), -1).sum(axis=1, dtype=float)
        truncated = (ending >= 0.1) & (ending < 0.2)
        return Transition(rewards, ending < 0.1, truncated, reached, learning < self.learnable)


class Cue:
    """A Loop that shows a sign, and `delay` steps later pays for an action that matches it."""

    def __init__(self, slots, delay, budget):
        self.rng, self.slots = np.random.default_rng(0), slots
        self.delay, self.budget, self.steps, self.paid = delay, budget, 0, []
        self.show()

    @property
    def progress(self):
        return self.steps / self.budget

    def show(self):
        self.signs = self.rng.choice([-1, 1], self.slots)
        self.observations = np.outer(self.signs, [1, 0, 0]).astype(np.float32)

    def step(self, actions):
        self.steps += 1
        over = self.steps % (self.delay + 1) == 0
        answers = actions - 1 if actions.ndim == 1 else np.sign(actions[:, 0])
        rewards = over * 1.0 * (answers == self.signs)
        self.observations = reached = np.zeros_like(self.observations)
        if over:
            self.paid.append(rewards.mean())
            self.show()
        yes = np.ones(self.slots, bool)
        return Transition(rewards, yes & over, ~yes, reached, yes)


def make(kind, seed=0, **changes):
    observations, actions, settings = KINDS[kind]
    return PPO(observations, actions, seed, **SMALL | {"entropy_weight": 0.1} | settings | changes)


def trained(kind, **changes):
    student = make(kind, **changes)
    loop = Noise(student)
    for _ in range(3):
        student.learn(loop)
    return student, loop


def same(one, other):
    return all(np.array_equal(one[name], other[name]) for name in one)


@every_kind
def test_the_written_out_gradient_is_autograds(kind):
    student, loop = trained(kind, clip=0.05)
    sequences = student._sequences(student._collect(loop))
    # Far enough from the acting policy for the clips to bite.
    student.weights += 0.1 * torch.randn(len(student.weights), generator=torch.Generator())
    autograd = Autograd(student.network, torch.device("cpu"))
    for batch in sequences.minibatches(32, student.rng):
        expected = autograd(student.objective, student.weights, batch)
        student.objective.backpropagate(student.numpy_network, batch)
        assert expected.abs().max() > 0.01
        np.testing.assert_allclose(student.gradient, expected, rtol=1e-3, atol=2e-6)


@every_kind
def test_training_through_autograd_as_on_a_gpu_gives_the_same_weights(kind):
    by_hand, other = make(kind), make(kind)
    other.autograd = Autograd(other.network, torch.device("cpu"))
    for student in by_hand, other:
        student.learn(Noise(student))
    assert not torch.allclose(by_hand.weights, make(kind).weights, atol=1e-3)
    np.testing.assert_allclose(by_hand.weights, other.weights, atol=1e-5)


def test_the_image_encoder_is_a_convolution():
    generator, encoder = torch.Generator(), ImageEncoder(view=5, filters=16)
    weight = encoder.convolution.weight.data.normal_(generator=generator)
    inputs = torch.rand(2, 79, generator=generator)
    images = inputs[:, :75].view(2, 5, 5, 3).permute(0, 3, 1, 2)
    expected = torch.conv2d(images, weight.T.reshape(16, 3, 3, 3)).relu().permute(0, 2, 3, 1)
    torch.testing.assert_close(encoder(inputs)[:, :144], expected.flatten(1))


def test_the_lstm_is_torchs_between_starts():
    ours, theirs = LSTM(3, 4), torch.nn.LSTM(3, 4, bias=False)
    order = torch.arange(16).view(4, 4)[[0, 1, 3, 2]].flatten()
    ours.from_input.weight.data = theirs.weight_ih_l0.data[order].T
    ours.from_hidden.weight.data = theirs.weight_hh_l0.data[order].T
    inputs = torch.rand(9, 3, generator=torch.Generator())
    outputs = ours(inputs, (torch.arange(9) % 5 == 0)[:, None], torch.ones(2, 1, 4))
    torch.testing.assert_close(outputs, torch.cat([theirs(part)[0] for part in inputs.split(5)]))


@every_kind
def test_an_update_begins_from_what_was_seen_while_acting(kind):
    student, loop = trained(kind)
    rollout = student._collect(loop)
    counted = 0
    for batch in student._sequences(rollout).minibatches(24, student.rng):
        inputs = map(torch.from_numpy, (batch.inputs, batch.starts, batch.memory))
        with torch.no_grad():
            outputs, values = student.network(*inputs)
            policy = student.distribution.in_torch(outputs, student.network.log_std)
            log_probs = policy.log_prob(torch.from_numpy(batch.actions))
        used = batch.shares > 0
        np.testing.assert_allclose(log_probs[used], batch.log_probs[used], atol=1e-5)
        np.testing.assert_allclose(values[used], batch.values[used], atol=1e-5)
        counted += used.sum()
    assert counted == rollout.learnable.sum()


@every_kind
@pytest.mark.parametrize("bootstrap", [True, False])
def test_appraising_an_episode_gives_the_advantages_that_training_uses(kind, bootstrap):
    student, loop = trained(kind, bootstrap_timeouts=bootstrap)
    student.rollout_length, loop.learnable = 40, 1.0
    rollout = student._collect(loop)
    advantages = student._sequences(rollout).columns[0].reshape(40, -1)
    episodes, expected = [], []
    for slot in range(student.n_envs):
        ends = np.flatnonzero((rollout.terminated | rollout.truncated)[:, slot])
        for first, last in zip(ends[:-1] + 1, ends[1:], strict=True):
            span = slice(first, last + 1), slot
            seen = np.vstack([rollout.observations[span], rollout.next_observations[last, slot]])
            episodes.append(Trajectory(seen, rollout.rewards[span], rollout.terminated[last, slot]))
            expected.append(advantages[span])
    assert {episode.terminated for episode in episodes} == {True, False}
    for episode, estimates, wanted in zip(
        episodes, student.appraise(episodes), expected, strict=True
    ):
        np.testing.assert_allclose(estimates.advantages, wanted, atol=1e-5)
        assert (estimates.values[-1] == 0) == (episode.terminated or not bootstrap)
        first_value = student.critic(episode.observations[:1]) * student.rewards.scale
        np.testing.assert_allclose(first_value, estimates.values[0], atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_a_slot_acts_alike_alone_and_in_a_batch(kind):
    student, loop = trained(kind)
    together, *alone = (student.policy(np.random.default_rng(0)) for _ in range(7))
    for _ in range(8):
        seen, starts = loop.draw(), loop.rng.random(6) < 0.3
        actions = [act(seen[[i]], starts[[i]])[0] for i, act in enumerate(alone)]
        np.testing.assert_allclose(together(seen, starts), actions, atol=1e-5)
        values = [student.critic(row[None])[0] for row in seen]
        np.testing.assert_allclose(student.critic(seen), values, atol=1e-4)


@every_kind
def test_a_restored_student_continues_identically(kind):
    student, loop = trained(kind)
    student.reset()
    student.learn(loop)
    fresh = make(kind, seed=5)
    twin = Noise(fresh)
    fresh.set_state(student.get_state())
    twin.set_state(loop.get_state())
    for _ in range(2):
        student.learn(loop)
        fresh.learn(twin)
    assert same(student.get_policy(), fresh.get_policy())


@every_kind
def test_the_seed_alone_decides_and_playing_changes_nothing(kind):
    before = torch.get_rng_state()
    plain, _ = trained(kind)
    played = make(kind)
    loop = Noise(played)
    for _ in range(3):
        played.learn(loop)
        played.policy(np.random.default_rng(0), explore=True)(loop.observations, np.zeros(6, bool))
        played.critic(loop.observations)
    assert same(plain.get_policy(), played.get_policy())
    assert not same(make(kind).get_policy(), make(kind, seed=1).get_policy())
    assert torch.equal(before, torch.get_rng_state())


@every_kind
def test_a_saved_policy_acts_the_same(kind):
    student, loop = trained(kind)
    fresh = make(kind, seed=5)
    fresh.set_policy(student.get_policy())
    seen = loop.observations, np.ones(6, bool)
    one, other = (each.policy(np.random.default_rng(0), True)(*seen) for each in (student, fresh))
    np.testing.assert_array_equal(one, other)
    with pytest.raises(InputError, match="another shape"):
        make(kind, hidden=(3,)).set_policy(student.get_policy())


@every_kind
def test_steps_that_are_not_learnable_teach_nothing(kind):
    class Bribing(Noise):
        def step(self, actions):
            transition = super().step(actions)
            return transition._replace(rewards=transition.rewards + 50 * ~transition.learnable)

    student, bribed, idle = make(kind), make(kind), make(kind)
    student.learn(Noise(student))
    bribed.learn(Bribing(bribed))
    assert same(student.get_policy(), bribed.get_policy())
    idle.learn(Noise(idle, learnable=0.0))
    assert same(idle.get_policy(), make(kind).get_policy())


def cue_learner(actions, memory):
    settings = {"n_envs": 32, "rollout_length": 12, "batch_size": 128, "learning_rate": 0.01}
    return PPO(VECTORS, actions, memory=memory, hidden=(16,), reward_scale=1.0, **settings)


@pytest.mark.parametrize("actions", [FORCES, BUTTONS])
@pytest.mark.parametrize(("delay", "memory", "learns"), [(0, 0, True), (3, 8, True), (3, 0, False)])
def test_it_follows_a_cue_and_needs_memory_for_a_late_one(actions, delay, memory, learns):
    student, loop = cue_learner(actions, memory), Cue(32, delay, budget=360)
    while loop.progress < 1:
        student.learn(loop)
    paid = np.mean(loop.paid[-10:])
    assert paid > 0.95 if learns else paid < 0.6


def test_a_student_reset_late_forgets_and_learns_again_on_fresh_schedules():
    student, loop = cue_learner(FORCES, 0), Cue(32, 0, budget=1200)
    while loop.progress < 0.9:
        student.learn(loop)
    student.reset()
    student.learn(loop)
    assert np.mean(loop.paid[-12:]) < 0.6
    assert np.exp(student.get_policy()["log_std"]) == pytest.approx(student.noise[0])
    while loop.progress < 1:
        student.learn(loop)
    assert np.mean(loop.paid[-12:]) > 0.95


@pytest.mark.parametrize("budget", [1, 13])
@every_kind
def test_it_stops_when_the_budget_is_spent(kind, budget):
    student = make(kind, n_envs=1)
    loop = Noise(student, budget, learnable=1.0)
    for _ in range(3):
        student.learn(loop)
    assert loop.steps == budget
    assert student.weights.isfinite().all()


def test_sampled_actions_follow_the_softmax():
    student = make("discrete", sample_at_test=True, hidden=())
    student.network.actor[0].bias.data[:] = torch.tensor([0.2, 0.5, 0.3]).log()
    act = student.policy(np.random.default_rng(0))
    actions = act(np.zeros((20_000, 76), np.uint8), np.ones(20_000, bool))
    np.testing.assert_allclose(np.bincount(actions) / 20_000, [0.2, 0.5, 0.3], atol=0.015)


def test_the_papers_maze_network_has_the_papers_size():
    student = PPO(IMAGES, Discrete(7), **resolve_settings(PPO, {"preset": "maze-paper"}, "student"))
    assert round(len(student.weights), -3) == 434_000


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, 0) for name in ("n_envs", "rollout_length", "sequence_length", "epochs", "clip")),
        *((name, -1) for name in ("memory", "filters", "entropy_weight", "value_clip", "gamma")),
        *((name, 0) for name in ("action_repeat", "learning_rate", "reward_scale")),
        *((name, -1) for name in ("value_weight", "gae_lambda", "max_grad_norm")),
        *((name, (8, 0)) for name in ("hidden", "shared", "noise")),
        ("batch_size", 1),
        ("filters", 4),
        ("device", "abacus"),
        ("device", "cuda:99"),
    ],
)
def test_a_bad_setting_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=name):
        PPO(VECTORS, FORCES, **{name: value})


@pytest.mark.parametrize(
    "build", [partial(PPO, Dict({"x": VECTORS}), FORCES), partial(PPO, VECTORS, Box(0, 1, (2, 2)))]
)
def test_spaces_that_it_cannot_handle_are_refused(build):
    with pytest.raises(InputError, match="ppo needs"):
        build()
