"""The PPO student: its settings, one rollout and one update."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from gymnasium import Space
from gymnasium.spaces import Discrete

from teachbench.errors import require
from teachbench.interfaces import Loop, Policy, Trajectory
from teachbench.students.base import Student
from teachbench.students.checks import check_finite, check_ranges, check_spaces, read_device
from teachbench.students.ppo.distributions import Categorical, Distribution, Gaussian
from teachbench.students.ppo.gradients import ActorCritic as NumpyActorCritic
from teachbench.students.ppo.network import Activation, ActorCritic, ImageEncoder, flatten
from teachbench.students.ppo.objective import Autograd, Objective
from teachbench.students.ppo.optimiser import Adam
from teachbench.students.ppo.preprocessing import Inputs, Rewards
from teachbench.students.ppo.presets import PRESETS
from teachbench.students.ppo.rollout import Rollout, Sequences, generalised_advantages, rows
from teachbench.tasks import Estimates, draw_seed

_APPRAISED_AT_ONCE = 32


class PPO(Student):
    """Proximal Policy Optimization, tuned to learn in minutes on one core.

    The network is: convolution → `shared` → LSTM → two stacks of `hidden`, for the actor and the
    critic. A decision is one action in one slot. Holding an action, and scaling or flooring
    rewards, stay inside the student: budgets count environment steps, and teachers and scores see
    the environment's own returns.

    Args:
        n_envs: Environments played side by side.
        rollout_length: Decisions per environment between updates.
        action_repeat: Environment steps for which an action is held.
        filters: Filters of a 3 × 3 convolution over a maze's view; 0 for none.
        shared: Widths of the layers that actor and critic share.
        memory: Units of an LSTM; 0 for none.
        hidden: Widths of the actor's own layers, and of the critic's.
        activation: The activation of the dense layers.
        sequence_length: With memory, the decisions that a gradient reaches back over, up to
            `rollout_length`. Unused without memory.
        epochs: How many times each rollout is trained on.
        batch_size: Decisions per minibatch, at most.
        learning_rate: Adam's, with ε = 1e-5.
        anneal: Whether the learning rate falls linearly to 0 over the budget.
        gamma: Discount per decision.
        gae_lambda: λ of generalised advantage estimation.
        clip: Clip of the probability ratio.
        value_clip: Clip of a value's change within an update; `none` for no clip.
        value_weight: Weight of the critic's squared error, which is not halved.
        entropy_weight: Weight of the entropy bonus.
        max_grad_norm: Clip of the gradient's norm.
        noise: Standard deviation of continuous actions at the start and the end; `none` learns it,
            from 1. Unused with discrete actions.
        normalise_observations: Whether to standardise observations by running moments, clipped to
            ±10.
        reward_scale: Factor on rewards; `none` divides by the running deviation of discounted
            returns, and clips to ±10.
        reward_floor: Lowest reward per decision, before scaling; it makes a fall cheaper. `none`
            for no floor.
        bootstrap_timeouts: Whether a time-out takes the critic's value; if not, it is terminal.
        sample_at_test: Whether test actions are sampled; if not, the likeliest is taken.
        device: The torch device where gradients are found. Acting and Adam stay on the CPU.
    """

    offers = ("critic", "values")
    presets = PRESETS
    state_fields = """n_envs rollout_length action_repeat sequence_length epochs batch_size
        learning_rate anneal max_grad_norm gamma gae_lambda bootstrap_timeouts noise sample_at_test
        normalise_observations reward_scale reward_floor weights memory_size progress optimiser
        inputs rewards memory starts born_at"""
    transient = ("network", "numpy_network", "gradient", "objective", "distribution", "autograd")

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        seed: int = 0,
        *,
        n_envs: int = 64,
        rollout_length: int = 64,
        action_repeat: int = 4,
        filters: int = 0,
        shared: tuple[int, ...] = (),
        memory: int = 0,
        hidden: tuple[int, ...] = (128, 128),
        activation: Activation = "relu",
        sequence_length: int = 16,
        epochs: int = 3,
        batch_size: int = 1024,
        learning_rate: float = 2e-3,
        anneal: bool = True,
        gamma: float = 0.985,
        gae_lambda: float = 0.85,
        clip: float = 0.2,
        value_clip: float | None = None,
        value_weight: float = 0.5,
        entropy_weight: float = 0.0,
        max_grad_norm: float = 0.5,
        noise: tuple[float, float] | None = (0.55, 0.2),
        normalise_observations: bool = True,
        reward_scale: float | None = 0.1,
        reward_floor: float | None = -30.0,
        bootstrap_timeouts: bool = True,
        sample_at_test: bool = False,
        device: str = "cpu",
    ) -> None:
        check_ranges(n_envs=n_envs, action_repeat=action_repeat, batch_size=batch_size)
        check_ranges(rollout_length=rollout_length, sequence_length=sequence_length, epochs=epochs)
        check_ranges(learning_rate=learning_rate, reward_scale=reward_scale)
        check_ranges(max_grad_norm=max_grad_norm, clip=clip, value_clip=value_clip)
        check_ranges(filters=filters, memory=memory, value_weight=value_weight)
        check_ranges(entropy_weight=entropy_weight, gamma=gamma, gae_lambda=gae_lambda)
        check_ranges(hidden=hidden or None, shared=shared or None, noise=noise)
        super().__init__(observation_space, action_space, seed)
        check_spaces("ppo", self)
        self.n_envs, self.rollout_length, self.action_repeat = n_envs, rollout_length, action_repeat
        self.sequence_length = min(sequence_length, rollout_length) if memory else 1
        least = max(2, self.sequence_length)
        require(batch_size >= least, f"student setting batch_size must be at least {least}")
        self.epochs, self.batch_size = epochs, batch_size
        self.learning_rate, self.anneal, self.max_grad_norm = learning_rate, anneal, max_grad_norm
        self.gamma, self.gae_lambda, self.bootstrap_timeouts = gamma, gae_lambda, bootstrap_timeouts
        self.noise, self.sample_at_test = noise, sample_at_test
        self.normalise_observations = normalise_observations
        self.reward_scale, self.reward_floor = reward_scale, reward_floor
        kind = Categorical if isinstance(action_space, Discrete) else Gaussian
        self.distribution: Distribution = kind(self.action_space)
        self.objective = Objective(
            self.distribution, clip, value_clip, value_weight, entropy_weight
        )

        inputs = Inputs(self.observation_space, normalise=False)
        require(inputs.view or not filters, "student setting filters needs a maze's images")
        self.network = ActorCritic(
            inputs.size,
            self.distribution.size,
            image=ImageEncoder(inputs.view, filters) if inputs.view and filters else None,
            shared=shared,
            memory=memory,
            hidden=hidden,
            activation=activation,
        )
        self.weights, self.gradient = flatten(self.network)
        self.numpy_network = NumpyActorCritic(self.network)
        place = read_device(device)
        self.autograd = None if place.type == "cpu" else Autograd(self.network, place)
        self.memory_size = memory
        self.progress = 0.0
        self.reset()

    def reset(self) -> None:
        """The schedules start again too, and run over what is left of the budget."""
        self.network.initialise(torch.Generator().manual_seed(draw_seed(self.rng)))
        self.optimiser = Adam(len(self.weights), self.max_grad_norm)
        self.inputs = Inputs(self.observation_space, self.normalise_observations)
        self.rewards = Rewards(self.n_envs, self.gamma, self.reward_scale, self.reward_floor)
        self.memory, self.starts = self._blank(self.n_envs), np.ones(self.n_envs, bool)
        self.born_at = self.progress
        self._schedule_noise(0.0)

    def _blank(self, slots: int) -> np.ndarray:
        return np.zeros((2, slots, self.memory_size), np.float32)

    def _schedule_noise(self, age: float) -> None:
        if self.noise:
            self.numpy_network.log_std[:] = np.log(np.interp(age, (0, 1), self.noise))

    def learn(self, loop: Loop) -> None:
        if loop.progress >= 1:
            return
        age = (loop.progress - self.born_at) / (1 - self.born_at)
        self._schedule_noise(age)
        rollout = self._collect(loop)
        self.progress = loop.progress
        if rollout.learnable.any():
            rate = self.learning_rate * (1 - age if self.anneal else 1)
            self._update(self._sequences(rollout), rate)
            check_finite(self.network)
            # Only now, so that acting and learning saw the same inputs.
            self.inputs.update(rollout.observations[rollout.learnable])

    def _collect(self, loop: Loop) -> Rollout:
        model, distribution = self.numpy_network, self.distribution
        decisions: list[tuple[np.ndarray, ...]] = []
        for _ in range(self.rollout_length):
            observations, starts, before = loop.observations.copy(), self.starts, self.memory
            inputs = self.inputs(observations)
            features, self.memory = model.features(inputs, starts[None], before)
            outputs = model.actor.forward(features)
            actions = distribution.sample(outputs, model.log_std, self.rng)
            transition = loop.step(distribution.for_environment(actions))
            self.starts = transition.terminated | transition.truncated
            seen = observations, inputs, starts, before, self.memory
            decisions.append((*seen, features, outputs, actions, *transition))
            if loop.progress >= 1:
                break
        return Rollout(*map(np.array, zip(*decisions, strict=True)))

    def _sequences(self, rollout: Rollout) -> Sequences:
        """The rollout with its advantages, its returns, and what the old policy made of it."""
        ended = rollout.terminated | rollout.truncated
        cut = ended.copy()
        cut[:-1] |= ~rollout.learnable[1:]
        cut[-1] = True
        model = self.numpy_network
        values = model.values(rows(rollout.features)).reshape(cut.shape)
        following = np.roll(values, -1, axis=0)
        memory = rollout.memory_after.swapaxes(0, 1)[:, cut]
        following[cut] = self._values(rollout.next_observations[cut], memory)
        following[rollout.terminated if self.bootstrap_timeouts else ended] = 0

        self.rewards.update(rollout.rewards, ended, rollout.learnable)
        errors = self.rewards(rollout.rewards) + self.gamma * following - values
        advantages = generalised_advantages(errors, self.gamma * self.gae_lambda, cut)
        advantages, values = advantages.astype(np.float32).ravel(), values.ravel()
        actions = rows(rollout.actions)
        log_probs, _ = self.distribution.assess(rows(rollout.outputs), model.log_std, actions)
        columns = advantages, rows(rollout.inputs), actions, log_probs, values, advantages + values
        return Sequences(rollout, self.sequence_length, *columns)

    def _update(self, sequences: Sequences, learning_rate: float) -> None:
        for _ in range(self.epochs):
            for batch in sequences.minibatches(self.batch_size, self.rng):
                if self.autograd:
                    self.gradient.copy_(self.autograd(self.objective, self.weights, batch))
                else:
                    self.objective.backpropagate(self.numpy_network, batch)
                if self.noise:
                    self.numpy_network.log_std_gradient[:] = 0
                self.optimiser.step(self.weights, self.gradient, learning_rate)

    def policy(self, rng: np.random.Generator, explore: bool = False) -> Policy:
        model, distribution, memory = self.numpy_network, self.distribution, self._blank(0)

        def act(observations: np.ndarray, starts: np.ndarray) -> np.ndarray:
            nonlocal memory
            if memory.shape[1] != len(observations):
                memory = self._blank(len(observations))
            features, memory = model.features(self.inputs(observations), starts[None], memory)
            outputs = model.actor.forward(features)
            if explore or self.sample_at_test:
                actions = distribution.sample(outputs, model.log_std, rng)
            else:
                actions = distribution.mode(outputs)
            return distribution.for_environment(actions)

        return act

    def _values(self, observations: np.ndarray, memory: np.ndarray) -> np.ndarray:
        """The values along one sequence per memory, whose rows are interleaved."""
        starts = np.zeros(len(observations), bool).reshape(-1, memory.shape[1])
        features, _ = self.numpy_network.features(self.inputs(observations), starts, memory)
        return self.numpy_network.values(features)

    def critic(self, observations: np.ndarray) -> np.ndarray:
        """With memory, each observation is taken as the first of its episode."""
        return self._values(observations, self._blank(len(observations))) / self.rewards.scale

    def appraise(self, trajectories: Sequence[Trajectory]) -> list[Estimates]:
        # With memory, episodes of like length are replayed side by side.
        width = _APPRAISED_AT_ONCE if self.memory_size else 1
        order = sorted(range(len(trajectories)), key=lambda i: len(trajectories[i].rewards))
        estimates = {}
        for start in range(0, len(order), width):
            group = {i: trajectories[i] for i in order[start : start + width]}
            times = np.arange(max(len(each.observations) for each in group.values()))
            padded = [each.observations.take(times, axis=0, mode="clip") for each in group.values()]
            values = self._values(rows(np.stack(padded, axis=1)), self._blank(len(group)))
            for index, column in zip(group, values.reshape(len(times), -1).T, strict=True):
                estimates[index] = self._estimates(group[index], column)
        return [estimates[index] for index in range(len(trajectories))]

    def _estimates(self, trajectory: Trajectory, values: np.ndarray) -> Estimates:
        values = values[: len(trajectory.observations)].astype(float)
        if trajectory.terminated or not self.bootstrap_timeouts:
            values[-1] = 0
        rewards = self.rewards(trajectory.rewards)
        return Estimates(
            values=values, rewards=rewards, gamma=self.gamma, gae_lambda=self.gae_lambda
        )

    def get_policy(self) -> dict[str, np.ndarray]:
        arrays = {name: item.numpy().copy() for name, item in self.network.state_dict().items()}
        if normaliser := self.inputs.normaliser:
            arrays |= {"mean": normaliser.mean.copy(), "variance": normaliser.variance.copy()}
        return arrays

    def set_policy(self, arrays: Mapping[str, np.ndarray]) -> None:
        shapes = {name: array.shape for name, array in self.get_policy().items()}
        fits = shapes == {name: array.shape for name, array in arrays.items()}
        require(fits, "the policy was saved from a network of another shape")
        names = self.network.state_dict()
        self.network.load_state_dict({name: torch.tensor(arrays[name]) for name in names})
        if normaliser := self.inputs.normaliser:
            normaliser.mean, normaliser.variance = arrays["mean"], arrays["variance"]
