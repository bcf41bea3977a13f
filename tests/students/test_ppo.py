from functools import partial

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from teachbench.environments.maze.batch import Mazes
from teachbench.errors import InputError
from teachbench.interfaces import Trajectory, Transition
from teachbench.settings import resolve_settings
from teachbench.state import Stateful
from teachbench.students.ppo import PPO
from teachbench.students.ppo.autograd import Autograd
from teachbench.students.ppo.network import LSTM, ImageEncoder
from teachbench.students.ppo.objective import find_gradient
from teachbench.students.ppo.optimiser import Adam
from teachbench.students.ppo.preprocessing import Inputs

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
    "minimal gru": (VECTORS, BUTTONS, {"memory": 6, "cell": "mingru", "hidden": (4,)}),
    "soap": (VECTORS, FORCES, {"hidden": (12, 10), "optimiser": "soap", "average": 0.5}),
    "discrete": (IMAGES, BUTTONS, {"hidden": (8,)}),
    "planes": (IMAGES, BUTTONS, {"planes": ("wall", "unseen"), "memory": 4, "hidden": ()}),
    "planes, no memory": (IMAGES, BUTTONS, {"planes": ("wall",), "hidden": (4,)}),
    "image and memory": (
        IMAGES,
        BUTTONS,
        {"filters": 2, "shared": (7,), "memory": 8, "hidden": (4,), "value_clip": 0.05},
    ),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


class Noise(Stateful):
    """A Loop of random observations and endings, whose rewards depend on the actions."""

    cut = np.False_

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

    cut = np.False_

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
    observations, actions, own = KINDS[kind]
    return PPO(observations, actions, seed, **SMALL | {"entropy_weight": 0.1} | own | changes)


def trained(kind, **changes):
    student = make(kind, **changes)
    loop = Noise(student)
    for _ in range(3):
        student.learn(loop)
    return student, loop


def same(one, other):
    return all(np.array_equal(one[name], other[name]) for name in one)


def in_torch(student):
    autograd = Autograd(student.layout.shape, student.distribution.is_discrete, torch.device("cpu"))
    autograd.weights.copy_(torch.from_numpy(student.weights))
    return autograd


# Around the widths of a vector and of a panel of a matrix product.
WIDTHS = st.sampled_from([1, 3, 15, 16, 17, 40, 64, 70, 150])


@st.composite
def students(draw):
    view = draw(st.sampled_from([None, 3, 5]))
    seen = Box(0, 10, (3 * view**2 + 1,), np.uint8) if view else Box(-9, 9, (draw(WIDTHS),))
    count = draw(st.sampled_from([2, 7, 19]))
    build = partial(
        PPO,
        seen,
        draw(st.sampled_from([Discrete(count), Box(-1, 1, (count - 1,))])),
        draw(st.integers(0, 9)),
        n_envs=draw(st.sampled_from([1, 5, 20, 110])),
        rollout_length=draw(st.integers(2, 9)),
        sequence_length=draw(st.integers(1, 6)),
        batch_size=draw(st.sampled_from([50, 400])),
        filters=draw(st.sampled_from([0, 2, 17])) if view else 0,
        shared=tuple(draw(st.lists(WIDTHS, max_size=2))),
        memory=draw(st.sampled_from([0, 0, 1, 5, 16, 35])),
        cell=draw(st.sampled_from(["lstm", "mingru"])),
        hidden=tuple(draw(st.lists(WIDTHS, max_size=2))),
        activation=draw(st.sampled_from(["relu", "tanh"])),
        value_clip=draw(st.sampled_from([None, 0.05])),
        noise=draw(st.sampled_from([None, (0.5, 0.3)])),
        normalise_observations=draw(st.booleans()),
    )
    return partial(build, clip=0.05, entropy_weight=0.1, epochs=2)


@settings(max_examples=60)
@given(students())
def test_the_kernels_gradient_is_pytorchs(build):
    student = build()
    loop = Noise(student, learnable=0.9)
    student.learn(loop)
    sequences = student._sequences(student._collect(loop))
    # Far enough from the acting policy for the clips to bite.
    student.weights += student.rng.normal(0, 0.02, len(student.weights))
    autograd, scaling = in_torch(student), student.inputs.scaling()
    for batch in sequences.minibatches(student.batch_size, student.rng):
        problem = student.objective, sequences.experience, batch
        expected = autograd(student.weights, scaling, *problem)
        find_gradient(student.network, scaling, student.distribution, *problem)
        assert abs(expected).max() > 1e-3
        tolerance = 1e-5 * abs(expected).max()
        np.testing.assert_allclose(student.network.gradient, expected, 1e-3, tolerance)


@pytest.mark.parametrize(("scale", "is_standardised"), [(1e-3, False), (1e3, True)])
def test_the_floor_leaves_only_faint_advantages_faint(scale, is_standardised):
    student = make("minimal gru", advantage_floor=0.2, reward_scale=scale, batch_size=1000)
    student.weights[:] = 0  # So that the advantages are the rewards' alone.
    sequences = student._sequences(student._collect(Noise(student, learnable=1.0)))
    (batch,) = sequences.minibatches(student.batch_size, student.rng)
    deviation = np.sqrt((batch.shares * batch.advantages**2).sum())
    expected = 1 if is_standardised else sequences.advantages.std() / 0.2
    assert deviation == pytest.approx(expected, rel=1e-3)
    assert is_standardised or deviation < 0.1


class TorchsAdam:
    def __init__(self, student):
        self.weights, self.limit = torch.from_numpy(student.weights), student.max_grad_norm
        self.adam = torch.optim.Adam([self.weights], eps=1e-5)

    def step(self, weights, gradient, learning_rate):
        self.weights.grad, self.adam.param_groups[0]["lr"] = torch.tensor(gradient), learning_rate
        torch.nn.utils.clip_grad_norm_(self.weights, self.limit)
        self.adam.step()


@settings(max_examples=25)
@given(students())
def test_an_update_gives_the_weights_that_pytorch_does(build):
    ours, theirs = build(clip=9, value_clip=None), build(clip=9, value_clip=None)
    theirs.autograd, theirs.update_rule = in_torch(theirs), TorchsAdam(theirs)
    before = ours.weights.copy()
    for student in ours, theirs:
        student.learn(Noise(student, learnable=1.0))
    moved = np.linalg.norm(theirs.weights - before)
    assert np.linalg.norm(ours.weights - theirs.weights) < 1e-3 * moved


@given(st.integers(1, 70), st.sampled_from([1e-6, 0.01, 30]))
@settings(max_examples=20)
def test_adam_is_pytorchs(size, scale):
    rng, student = np.random.default_rng(size), make("separate")
    student.weights, weights = np.zeros((2, size), np.float32)
    ours, theirs = Adam(size, student.max_grad_norm), TorchsAdam(student)
    for gradient in rng.normal(0, scale, (20, size)).astype(np.float32):
        for adam in ours, theirs:
            adam.step(weights, gradient, 0.1)
    np.testing.assert_allclose(weights, student.weights, 1e-4, 1e-6)


@every_kind
def test_a_policy_has_the_names_of_the_pytorch_network(kind):
    student, _ = trained(kind, normalise_observations=False, average=0)
    ours, theirs = student.get_policy(), in_torch(student).model.state_dict()
    assert list(ours) == list(theirs)
    assert same(ours, theirs)


def test_planes_show_what_stands_where_and_the_last_turn():
    batch = Mazes(1, view=3)
    batch.start([0], [batch.read_task("#DG/.^K/.L.", None)])
    inputs = Inputs(batch.observation_space, False, ("wall", "goal", "lava", "key", "door"))
    headings, turns = np.full(1, -1), []
    for action in 0, 1, 6, 1, 1:
        floats = inputs.floats(batch.observations, headings)[0]
        if not turns:
            planes = [np.argwhere(plane).tolist() for plane in floats[:-3].reshape(5, 3, 3)]
            assert planes == [[[0, 0], [0, 1], [1, 0], [2, 0]], [[2, 1]], [], [[2, 2]], [[1, 1]]]
        turns.append(floats[-3:].tolist())
        batch.step(np.array([action]), np.ones(1, int))
    assert turns == [[0, 0, 0], [1, 0, 0], [0, 0, 1], [0, 1, 0], [0, 0, 1]]


def test_the_normaliser_has_the_moments_of_the_learnable_observations():
    student = make("separate")
    loop, collect, seen = Noise(student), student._collect, []
    student._collect = lambda loop: seen.append(collect(loop)) or seen[-1]
    for _ in range(3):
        student.learn(loop)
    floats, policy = np.vstack([each.floats[each.learnable] for each in seen]), student.get_policy()
    np.testing.assert_allclose(policy["mean"], floats.mean(axis=0), 1e-5)
    np.testing.assert_allclose(policy["variance"], floats.var(axis=0), 1e-5)


def test_weights_begin_orthogonal():
    policy = make("shared", shared=(40, 6)).get_policy()
    wide, tall, last = (policy[f"{name}.weight"] for name in ("encoder.0", "encoder.2", "actor.0"))
    np.testing.assert_allclose(wide @ wide.T, 2 * np.eye(3), atol=1e-6)
    np.testing.assert_allclose(tall.T @ tall, 2 * np.eye(6), atol=1e-6)
    np.testing.assert_allclose(last.T @ last, 1e-4 * np.eye(2), atol=1e-10)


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
    sequences, autograd, counted = student._sequences(rollout), in_torch(student), 0
    known = sequences.experience
    for batch in sequences.minibatches(24, student.rng):
        with torch.no_grad():
            log_probs, _, values = autograd.assess(student.inputs.scaling(), known, batch)
        moments = [(batch.shares * batch.advantages**power).sum() for power in range(3)]
        np.testing.assert_allclose(moments, [1, 0, 1], atol=1e-5)
        used = batch.shares.ravel() > 0
        places = batch.places.ravel()[used]
        np.testing.assert_allclose(log_probs[used], known.log_probs[places], atol=1e-5)
        np.testing.assert_allclose(values[used], known.values[places], atol=1e-5)
        counted += used.sum()
    assert counted == rollout.learnable.sum()


@every_kind
@pytest.mark.parametrize("bootstrap", [True, False])
def test_appraising_an_episode_gives_the_advantages_that_training_uses(kind, bootstrap):
    student, loop = trained(kind, bootstrap_timeouts=bootstrap)
    student.rollout_length, loop.learnable = 40, 1.0
    step, log = loop.step, []
    loop.step = lambda actions: log.append((loop.observations, step(actions))) or log[-1][1]
    advantages = student._sequences(student._collect(loop)).advantages.reshape(40, -1)
    observations, transitions = zip(*log, strict=True)
    observations = np.array(observations)
    after = Transition(*map(np.array, zip(*transitions, strict=True)))
    episodes, expected = [], []
    for slot in range(student.n_envs):
        ends = np.flatnonzero((after.terminated | after.truncated)[:, slot])
        for first, last in zip(ends[:-1] + 1, ends[1:], strict=True):
            span = slice(first, last + 1), slot
            seen = np.vstack([observations[span], after.next_observations[last, slot]])
            episodes.append(Trajectory(seen, after.rewards[span], after.terminated[last, slot]))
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
    small = {"n_envs": 32, "rollout_length": 12, "batch_size": 128, "learning_rate": 0.01}
    return PPO(VECTORS, actions, memory=memory, hidden=(16,), reward_scale=1.0, **small)


@pytest.mark.parametrize("actions", [FORCES, BUTTONS])
@pytest.mark.parametrize(("delay", "memory", "learns"), [(0, 0, True), (3, 8, True), (3, 0, False)])
def test_it_follows_a_cue_and_needs_memory_for_a_late_one(actions, delay, memory, learns):
    student, loop = cue_learner(actions, memory), Cue(32, delay, budget=360)
    while loop.progress < 1:
        student.learn(loop)
    paid = np.mean(loop.paid[-10:])
    assert paid > 0.95 if learns else paid < 0.6


def test_tests_play_the_average_and_training_does_not_notice():
    plain, student, history = make("separate"), make("separate", average=0.25), []
    loops = Noise(plain), Noise(student)
    for update in range(1, 9):
        plain.learn(loops[0])
        student.learn(loops[1])
        share = min(1, 4 / update)
        history.append(share * plain.weights + (1 - share) * (history[-1] if history else 0))
    assert np.array_equal(student.weights, plain.weights)

    def act(student, explore):
        return student.policy(np.random.default_rng(0), explore)(loops[0].observations, True)

    assert np.array_equal(act(student, True), act(plain, True))
    assert not np.allclose(act(student, False), act(plain, False), atol=1e-5)
    heir = make("separate", seed=1, average=0.25)
    heir.set_policy(student.get_policy())
    assert all(np.array_equal(act(heir, each), act(student, each)) for each in (False, True))
    plain.weights[:] = history[-1]
    np.testing.assert_allclose(act(student, False), act(plain, False), atol=1e-6)


@pytest.mark.parametrize("budget", [100, 1000])
def test_schedules_in_steps_ignore_the_budget(budget):
    rollout = 6 * 10 * 4
    steps = {"halving_steps": 2 * rollout, "noise_steps": 4 * rollout}
    student = make("separate", anneal=False, learning_rate=0.01, noise=(0.5, 0.1), **steps)
    loop, rates, noises = Noise(student, budget), [], []
    for _ in range(7):
        student.learn(loop)
        rates.append(student.diagnostics()["learning_rate"])
        noises.append(np.exp(student.weights[0]))
    assert rates[::2] == pytest.approx([0.01, 0.01 / 2, 0.01 / 3, 0.01 / 4])
    assert noises == pytest.approx([0.5, 0.4, 0.3, 0.2, 0.1, 0.1, 0.1])
    assert student.budget_use() is None


def test_schedules_in_steps_count_a_runs_scouting_and_start_again_at_a_reset():
    student = make("separate", anneal=False, learning_rate=0.01, halving_steps=1000)
    loop, rates = Noise(student), []
    for loop.spent in 3000, 4000, 5000, 6000:
        student.learn(loop)
        rates.append(student.diagnostics()["learning_rate"])
        if loop.spent == 4000:
            student.reset()
    assert rates == pytest.approx([0.01, 0.01 / 4, 0.01, 0.01 / 2])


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
    assert np.isfinite(student.weights).all()


def test_sampled_actions_follow_the_softmax():
    student = make("discrete", sample_at_test=True, hidden=())
    student.set_policy(student.get_policy() | {"actor.0.bias": np.log([0.2, 0.5, 0.3])})
    act = student.policy(np.random.default_rng(0))
    actions = act(np.zeros((20_000, 76), np.uint8), np.ones(20_000, bool))
    np.testing.assert_allclose(np.bincount(actions) / 20_000, [0.2, 0.5, 0.3], atol=0.015)


def test_sampled_forces_are_normal_and_stay_within_bounds():
    student = PPO(VECTORS, Box(-9, np.float32([9, 0.25])), noise=(0.5, 0.5), sample_at_test=True)
    act = student.policy(np.random.default_rng(0))
    free, bounded = act(np.zeros((40_000, 3)), np.ones(40_000, bool)).T
    assert stats.kstest(free, stats.norm(0, 0.5).cdf).pvalue > 0.01
    assert abs(np.corrcoef(free, bounded)[0, 1]) < 0.02
    assert (bounded == 0.25).mean() == pytest.approx(stats.norm.sf(0.5), abs=0.01)


def test_arrays_of_the_wrong_shape_never_reach_a_kernel():
    student = make("bare memory")
    for wrong in np.zeros(3), np.zeros((2, 4)), np.zeros((2, 2)):
        with pytest.raises(InputError, match="rows of 3 numbers"):
            student.critic(wrong)
    with pytest.raises(InputError, match="built for 6 slots"):
        student.learn(Noise(make("bare memory", n_envs=7)))
    with pytest.raises(InputError, match="another shape"):
        student.set_state(make("bare memory", memory=4).get_state())
    with pytest.raises(InputError, match="another shape"):
        student.set_state(student.get_state() | {"weights": student.weights.astype(float)})
    assert same(student.get_policy(), make("bare memory").get_policy())


def test_sequences_may_be_lengthened_during_a_run():
    changed, built = (make("bare memory", sequence_length=n, batch_size=60) for n in (2, 10))
    changed.sequence_length = 10
    for student in changed, built:
        student.learn(Noise(student))
    assert same(changed.get_policy(), built.get_policy())


def test_actions_in_double_precision_stay_in_their_space():
    space = Box(-0.1, 0.1, (2,), np.float64)
    act = PPO(VECTORS, space).policy(np.random.default_rng(0), explore=True)
    actions = act(np.zeros((20, 3)), np.ones(20, bool))
    assert 0.1 in actions and all(map(space.contains, actions))


@every_kind
def test_it_says_when_it_has_diverged(kind):
    student = make(kind)
    student.weights[-1] = np.nan
    with pytest.raises(FloatingPointError, match="diverged"):
        student.learn(Noise(student))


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
        ("planes", ("wall",)),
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
