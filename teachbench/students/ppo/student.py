"""The PPO student: its settings, one rollout and one update."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from gymnasium.spaces import flatdim

import teachbench.students.ppo.acting as acting
from teachbench.declare import (
    Count,
    Duration,
    Limit,
    NonNegative,
    Positive,
    Share,
    Smoke,
    Whole,
    configurable,
)
from teachbench.errors import require
from teachbench.extras import TORCH
from teachbench.interfaces import (
    CompiledLoop,
    Loop,
    Policy,
    Segment,
    Trajectory,
    Transition,
)
from teachbench.kernels.routines import bind
from teachbench.knowledge import SOLVER
from teachbench.settings import File
from teachbench.students.base import (
    BufferSize,
    Slots,
    Student,
    Widths,
    check_finite,
    check_spaces,
    read_device,
)
from teachbench.students.ppo.acting import Agent, Decisions
from teachbench.students.ppo.diagnostics import Update, assess
from teachbench.students.ppo.distributions import Distribution, set_deviation
from teachbench.students.ppo.imitation import Imitation
from teachbench.students.ppo.layout import SEQUENCES_AT_ONCE, Activation, Cell, Layout, Shape
from teachbench.students.ppo.objective import Objective, find_gradient
from teachbench.students.ppo.optimiser import Adam
from teachbench.students.ppo.preprocessing import Inputs, Plane, Rewards, Scaling
from teachbench.students.ppo.presets import PRESETS
from teachbench.students.ppo.rollout import Rollout, Sequences, generalised_advantages, rows
from teachbench.students.ppo.soap import Soap
from teachbench.tasks import Episode, Estimates

_EPISODES_AT_ONCE = 18


@configurable
class PPO(Student):
    """Proximal Policy Optimization, tuned to learn in minutes on one core.

    The network is: convolution → `shared` → `memory` → two stacks of `hidden`, for the actor and
    the critic. A decision is one action in one slot. Holding an action, and scaling or flooring
    rewards, stay inside the student: budgets count environment steps, and teachers and scores see
    the environment's own returns.

    Args:
        n_envs: Environments played side by side.
        rollout_length: Decisions per environment between updates.
        action_repeat: Environment steps for which an action is held.
        give_up_after: A walker's training episode ends as a time-out once it has gained under half
            a metre in this many steps; 0 for never.
        planes: What a maze's view shows, as a binary image each: any of `wall`, `goal`, `lava`,
            `key`, `door` (a shut one) and `unseen`. The student is then told its last turn in place
            of its heading. With none, it gets MiniGrid's codes.
        filters: Filters of a 3 × 3 convolution over a maze's view; 0 for none.
        convolutions: Filters of each 3 × 3 convolution, of stride 2, over the pictures of a
            `gym_profile`. Their pixels are scaled to 0–1, and not standardised.
        shared: Widths of the layers that actor and critic share.
        memory: Recurrent units; 0 for none.
        cell: Their kind. `mingru` has gates that read only the input, and is the cheaper.
        hidden: Widths of the actor's own layers, and of the critic's.
        activation: The activation of the dense layers.
        sequence_length: With memory, the decisions that a gradient reaches back over, up to
            `rollout_length`. Unused without memory.
        epochs: How many times each rollout is trained on.
        batch_size: Decisions per minibatch, at most.
        optimiser: `adam`, or `soap`, which takes Adam's steps in each layer's own eigenbases.
        learning_rate: The optimiser's, with ε = 1e-5.
        anneal: Whether the learning rate falls linearly to 0 over the budget.
        halving_steps: The learning rate is divided by 1 + steps spent / this; `none` for no such
            decay. Unlike `anneal`, it lets a run be continued to a larger budget.
        average: Tests play a running average of the weights, over about this share of the updates
            so far; 0 for the latest weights.
        gamma: Discount per decision.
        gae_lambda: λ of generalised advantage estimation.
        advantage_floor: Advantages are divided by their deviation, or by this if it is larger.
            Where rewards are rare, it keeps the critic's noise from passing for a signal.
        clip: Clip of the probability ratio.
        value_clip: Clip of a value's change within an update; `none` for no clip.
        value_weight: Weight of the critic's squared error, which is not halved.
        entropy_weight: Weight of the entropy bonus.
        max_grad_norm: Clip of the gradient's norm.
        noise: Standard deviation of continuous actions at the start and the end; `none` learns it,
            from 1. Unused with discrete actions.
        noise_steps: The steps spent by which `noise` reaches its end; `none` for the budget.
        normalise_observations: Whether to standardise observations by running moments, clipped to
            ±10.
        reward_scale: Factor on rewards; `none` divides by the running deviation of discounted
            returns, and clips to ±10.
        reward_floor: Lowest reward per decision, before scaling; it makes a fall cheaper. `none`
            for no floor.
        bootstrap_timeouts: Whether a time-out takes the critic's value; if not, it is terminal.
        sample_at_test: Whether test actions are sampled; if not, the likeliest is taken.
        device: The torch device where gradients are found. Acting and optimising stay on the CPU.
        imitate: Whose demonstrations to imitate: `solver`, or an earlier run's folder. It counts as
            knowledge `high`.
        imitation_buffer: Decisions to be demonstrated, in whole episodes. They count as scouting.
        imitation_before: Gradient steps of imitation before PPO begins.
        imitation_during: Gradient steps of imitation after each of PPO's updates.
        imitation_batch: Decisions in each of those steps.
        imitation_rate: Their learning rate, which `anneal` lowers too.
        subgoals: Whose subgoals earn a bonus in training, on `maze-keys`: `solver`, or a file's. It
            counts as knowledge `high`.
        subgoal_reward: The bonus for a subgoal that is reached at once.
        subgoal_accuracy: The chance that each of the solver's subgoals is kept, and not replaced by
            another object.
    """

    offers = ("critic", "values")
    actions = ("continuous", "discrete", "multi-discrete")
    warm_up_settings: ClassVar = {"n_envs": 1, "hidden": (), "shared": (), "imitate": None}
    """Settings under which a sweep trains it for a moment, to compile its kernels once."""
    presets = PRESETS
    state_fields = """weights progress update_rule inputs rewards hidden_state starts born_at
        headings _imitation updates averaged spent spent_at_birth"""
    transient = (
        *("layout", "network", "objective", "distribution", "autograd", "eager", "latest"),
        # The device and the aids' paths belong to the machine that resumes the run.
        *("device", "imitate", "subgoals", "subgoal_reward", "subgoal_accuracy"),
        *(f"imitation_{name}" for name in ("buffer", "before", "during", "batch", "rate")),
    )
    _imitation: Imitation | None = None

    n_envs: Slots = 64
    rollout_length: Annotated[Count, Smoke(16)] = 64
    action_repeat: Count = 4
    give_up_after: Whole = 0
    planes: tuple[Plane, ...] = ()
    filters: Annotated[Whole, Limit(1000)] = 0
    convolutions: tuple[Annotated[Count, Limit(1000)], ...] = ()
    shared: Widths = ()
    memory: Annotated[Whole, Limit(4096)] = 0
    cell: Cell = "lstm"
    hidden: Widths = (128, 128)
    activation: Activation = "relu"
    sequence_length: Count = 16
    epochs: Annotated[Count, Smoke(1)] = 3
    batch_size: BufferSize = 1024
    optimiser: Literal["adam", "soap"] = "adam"
    learning_rate: Positive = 2e-3
    anneal: bool = True
    halving_steps: Duration | None = None
    average: Share = 0.0
    gamma: Share = 0.985
    gae_lambda: Share = 0.85
    advantage_floor: NonNegative = 0.0
    clip: Positive = 0.2
    value_clip: Positive | None = None
    value_weight: NonNegative = 0.5
    entropy_weight: NonNegative = 0.0
    max_grad_norm: Positive = 0.5
    noise: tuple[Positive, Positive] | None = (0.55, 0.2)
    noise_steps: Duration | None = None
    normalise_observations: bool = True
    reward_scale: Positive | None = 0.1
    reward_floor: float | None = -30.0
    bootstrap_timeouts: bool = True
    sample_at_test: bool = False
    device: str = "cpu"
    imitate: Annotated[str | None, File("guide", (SOLVER,))] = None
    imitation_buffer: Count = 10_000
    imitation_before: Whole = 3000
    imitation_during: Whole = 5
    imitation_batch: Annotated[Count, Limit(65_536)] = 256
    imitation_rate: Positive = 1e-4
    subgoals: Annotated[str | None, File("subgoals", (SOLVER,))] = None
    subgoal_reward: Positive = 0.2
    subgoal_accuracy: Share = 1.0

    def __post_init__(self) -> None:
        check_spaces("ppo", self)
        is_stored = self.subgoals and self.subgoals != SOLVER
        message = "subgoal_accuracy is for the solver alone"
        require(self.subgoal_accuracy == 1 or not is_stored, message)
        self.sequence_length = min(self.sequence_length, self.rollout_length) if self.memory else 1
        least = max(2, self.sequence_length)
        require(self.batch_size >= least, f"student setting batch_size must be at least {least}")
        self.latest: Update | None = None
        self.distribution = Distribution.over(self.action_space)
        value_clip = self.value_clip or math.inf
        self.objective = Objective(self.clip, value_clip, self.value_weight, self.entropy_weight)
        inputs = Inputs(self.observation_space, normalise=False, planes=self.planes)
        require(
            not (self.planes and self.filters), "give student setting planes or filters, not both"
        )
        require(inputs.view or not self.filters, "student setting filters needs a maze's images")
        images = getattr(self.observation_space, "images", ()) if self.convolutions else ()
        require(images or not self.convolutions, "student setting convolutions needs pictures")
        shape = Shape(
            inputs=inputs.size,
            outputs=flatdim(self.action_space),
            view=inputs.view,
            filters=self.filters,
            shared=self.shared,
            memory=self.memory,
            hidden=self.hidden,
            activation=self.activation,
            cell=self.cell,
            images=images,
            convolutions=self.convolutions,
            choices=tuple(map(int, getattr(self.action_space, "nvec", ()))),
        )
        self.layout = Layout(shape)
        self.network = self.layout.network(1)
        self.weights = self.network.weights
        self.autograd = self.eager = None
        if not shape.has_kernels:
            TORCH.require("ppo with convolutions or multi-discrete actions")
            from teachbench.students.ppo.eager import Eager

            self.eager = Eager(shape, self.distribution.is_discrete)
            self.autograd = self.eager.autograd
        if self.device != "cpu" and (place := read_device(self.device)).type != "cpu":
            from teachbench.students.ppo.autograd import Autograd

            self.autograd = Autograd(shape, self.distribution.is_discrete, place)
        if self.imitate:
            require(shape.has_kernels, "imitate takes no convolutions or multi-discrete actions")
            self._imitation = Imitation(
                self.layout,
                self.distribution,
                self.max_grad_norm,
                before=self.imitation_before,
                during=self.imitation_during,
                batch_size=self.imitation_batch,
                rate=self.imitation_rate,
            )
        self.progress, self.spent = 0.0, 0
        self.reset()

    def reset(self) -> None:
        """Reinitialise the network. Schedules restart, and run over the remaining budget."""
        self.layout.initialise(self.weights, self.rng)
        self.update_rule = Adam(len(self.weights), self.max_grad_norm)
        if self.optimiser == "soap":
            self.update_rule = Soap(len(self.weights), self.max_grad_norm, self.layout.blocks())
        self.inputs = Inputs(self.observation_space, self.normalise_observations, self.planes)
        self.rewards = Rewards(self.n_envs, self.gamma, self.reward_scale, self.reward_floor)
        self.hidden_state, self.starts = self._zero_memory(self.n_envs), np.ones(self.n_envs, bool)
        self.headings = np.full(self.n_envs, -1)
        self.born_at, self.spent_at_birth = self.progress, self.spent
        self._schedule_noise(0.0)
        self._warm_up()

    def study(self, demonstrations: Sequence[Episode]) -> None:
        """Imitate demonstrations, now and after each update. It needs the setting `imitate`.

        Args:
            demonstrations: Episodes with their observations and actions.
        """
        assert self._imitation
        self._imitation.keep(demonstrations, self.inputs)
        self._warm_up()

    def _warm_up(self) -> None:
        """Imitate any demonstrations, and start the average from the weights that result."""
        if (imitation := self._imitation) and len(imitation.floats):
            self.inputs.update(imitation.floats, np.ones(len(imitation.floats), bool))
            imitation.optimiser = Adam(len(self.weights), self.max_grad_norm)
            imitation.train(self.weights, self._scaling(), self.rng, imitation.before)
        self.updates, self.averaged = 0, self.weights.copy() if self.average else None

    def set_state(self, state: dict[str, Any]) -> None:
        if "memory_size" in state:  # Up to 0.2.0, two fields had the names of settings.
            renamed = {"memory": "hidden_state", "optimiser": "update_rule"}
            renamed["memory_size"] = "memory"
            state = {renamed.get(name, name): data for name, data in state.items()}
        before, shapes = self.get_state(), self._shapes()
        later_fields: dict[str, Any] = {"headings": self.headings, "averaged": None}
        later_fields |= dict.fromkeys(("updates", "spent", "spent_at_birth"), 0)
        super().set_state(later_fields | state)
        if not (fits := self._shapes() == shapes):
            super().set_state(before)
        self.hidden_state = np.ascontiguousarray(self.hidden_state)
        self.network = self.network._replace(weights=self.weights)
        require(fits, "the state was saved from a network of another shape")

    def _shapes(self) -> list[Any]:
        """Return the shapes and types that the kernels rely on without checking."""
        kept = vars(self.update_rule).values()
        arrays = [self.weights, self._tested_weights, self.hidden_state, self.headings]
        arrays += [each for each in kept if isinstance(each, np.ndarray) and each.ndim]
        return [self.inputs.size, *((array.shape, array.dtype) for array in arrays)]

    def _zero_memory(self, slots: int) -> np.ndarray:
        return np.zeros((2, slots, self.memory), np.float32)

    def _schedule_noise(self, age: float) -> None:
        if self.noise:
            first, last = self.noise
            set_deviation(self.weights[: self.layout.shape.outputs], first + (last - first) * age)

    def learn(self, loop: Loop) -> None:
        if loop.progress >= 1:
            return
        age = (loop.progress - self.born_at) / (1 - self.born_at)
        steps = self.spent - self.spent_at_birth
        self._schedule_noise(min(1, steps / self.noise_steps) if self.noise_steps else age)
        self.latest = None
        rollout = self._collect(loop)
        self.progress = loop.progress
        # A run's own count includes scouting, as `progress` does.
        self.spent = getattr(loop, "spent", self.spent + rollout.ended.size * self.action_repeat)
        if rollout.learnable.any():
            fade = 1 - age if self.anneal else 1.0
            fade /= 1 + steps / (self.halving_steps or math.inf)
            self._update(self._sequences(rollout), self.learning_rate * fade)
            if imitation := self._imitation:
                require(len(imitation.floats), "student setting imitate works only within a run")
                imitation.train(self.weights, self._scaling(), self.rng, imitation.during, fade)
            check_finite([self.weights])
            self.updates += 1
            if self.averaged is not None:
                share = np.float32(min(1, 1 / (self.average * self.updates)))
                self.averaged += share * (self.weights - self.averaged)
            # Only now, so that acting and learning saw the same inputs.
            self.inputs.update(rows(rollout.floats), rollout.learnable.ravel())

    def _scaling(self) -> Scaling:
        scaling = self.inputs.scaling()
        for image in self.layout.shape.images:  # A filter needs all its pixels on one scale.
            scaling.mean[:, image.columns], scaling.factor[:, image.columns] = 0, 1 / 255
        return scaling

    def _agent(self, weights: np.ndarray) -> Agent:
        network = self.network._replace(weights=weights)
        return Agent(self.inputs.planes, self._scaling(), network, self.distribution)

    @property
    def _tested_weights(self) -> np.ndarray:
        return self.weights if self.averaged is None else self.averaged

    @property
    def _acting(self) -> Any:
        return self.eager or acting

    def _record(self, uniforms: np.ndarray) -> tuple[Decisions, np.ndarray]:
        """Allocate a decision for each row of draws, and an array for the actions played."""
        size = len(self.distribution.low)
        sizes = self.inputs.size, size, self.sequence_length, self.memory
        floats = np.result_type(np.float32, self.action_space.dtype)
        kind = int if self.distribution.is_discrete else floats
        return Decisions.blank(uniforms, *sizes), np.zeros((uniforms.shape[1], size), kind)

    def _stepper(
        self, loop: Loop, record: Decisions, actions: np.ndarray
    ) -> Callable[[Segment], tuple[int, Transition]]:
        """Return a function that plays a rollout segment, or one decision if it is not compiled."""
        arguments = self._agent(self.weights), record, True, self.hidden_state, self.headings

        def observations() -> np.ndarray:
            seen, slots = self.inputs.read(loop.observations), len(self.headings)
            require(len(seen) == len(actions) == slots, f"ppo was built for {slots} slots")
            return seen

        def step(segment: Segment) -> tuple[int, Transition]:
            self._acting.decide(*arguments, observations(), actions)
            return 1, loop.step(segment.actions.copy())

        spaces = self.observation_space, self.action_space
        if isinstance(loop, CompiledLoop) and loop.can_play(*spaces) and not self.eager:
            return partial(loop.play, bind(acting.decide, *arguments, observations(), actions))
        return step

    def _collect(self, loop: Loop) -> Rollout:
        shape = self.rollout_length, self.n_envs
        record, actions = self._record(self.rng.random((*shape, self.distribution.uniforms)))
        rewards, final_values = np.zeros(shape), np.zeros(shape, np.float32)
        ended, learnable = np.zeros(shape, bool), np.ones(shape, bool)
        play, done, is_over = self._stepper(loop, record, actions), 0, False
        played = actions.reshape(self.n_envs, *self.action_space.shape)
        while not is_over:
            record.starts[done] = self.starts
            ahead = rewards[done:], record.starts[done:]
            count, transition = play(Segment(played, *ahead, self.bootstrap_timeouts))
            ended[done : done + count - 1] = record.starts[done + 1 : done + count]
            done += count
            t, is_over = done - 1, done == self.rollout_length or loop.progress >= 1
            self.starts = ended[t] = transition.terminated | transition.truncated
            rewards[t], learnable[t] = transition.rewards, transition.learnable
            # The critic stands in for what follows a time-out, or the end of the rollout.
            terminal = transition.terminated if self.bootstrap_timeouts else ended[t] & ~loop.cut
            if len(cut := ((ended[t] | is_over) & ~terminal).nonzero()[0]):
                carried = self.hidden_state.take(cut, axis=1), self.headings[cut]
                final_values[t, cut] = self._values(transition.next_observations[cut], *carried)
        own = record.floats, record.starts, record.actions, record.log_probs, record.values
        columns = *own, rewards, ended, learnable, final_values
        return Rollout._make((*(column[:done] for column in columns), record.memories))

    def _sequences(self, rollout: Rollout) -> Sequences:
        self.rewards.update(rollout.rewards, rollout.ended, rollout.learnable)
        rewards = self.rewards(rollout.rewards)
        advantages = generalised_advantages(rollout, rewards, self.gamma, self.gae_lambda)
        return Sequences(rollout, self.sequence_length, advantages, self.advantage_floor)

    def _update(self, sequences: Sequences, learning_rate: float) -> None:
        if len(self.network.table) < SEQUENCES_AT_ONCE * self.sequence_length:
            self.network = self.layout.network(self.sequence_length)._replace(weights=self.weights)
        network, scaling = self.network, self._scaling()
        for _ in range(self.epochs):
            for batch in sequences.minibatches(self.batch_size, self.rng):
                problem = self.objective, sequences.experience, batch
                if self.autograd:
                    network.gradient[:] = self.autograd(self.weights, scaling, *problem)
                else:
                    find_gradient(network, scaling, self.distribution, *problem)
                if self.noise:
                    network.gradient[: self.layout.shape.outputs] = 0
                self.update_rule.step(self.weights, network.gradient, learning_rate)
        self.latest = Update(sequences, scaling, learning_rate)

    def diagnostics(self) -> dict[str, float]:
        about = self.distribution.is_discrete, self.objective.clip, self.eager
        return assess(self.network, self.latest, *about) if self.latest else {}

    def budget_use(self) -> str | None:
        if self.anneal:
            return "the student's learning rate falls over the budget (student.anneal)"
        is_scheduled = self.noise and self.noise[0] != self.noise[1] and not self.noise_steps
        if is_scheduled and not self.distribution.is_discrete:
            return "the student's noise changes over the budget (student.noise)"
        return None

    def policy(self, rng: np.random.Generator, explore: bool = False) -> Policy:
        draws = self.distribution.uniforms if explore or self.sample_at_test else 0
        memory, headings = self._zero_memory(0), np.full(0, -1)

        def act(observations: np.ndarray, starts: np.ndarray) -> np.ndarray:
            nonlocal memory, headings
            slots, observations = len(observations), self.inputs.read(observations)
            if memory.shape[1] != slots:
                memory, headings = self._zero_memory(slots), np.full(slots, -1)
            record, actions = self._record(rng.random((1, slots, draws)))
            record.starts[0] = starts
            agent = self._agent(self.weights if explore else self._tested_weights)
            self._acting.decide(agent, record, False, memory, headings, observations, actions)
            return actions.reshape(slots, *self.action_space.shape)

        return act

    def _values(
        self, observations: np.ndarray, memory: np.ndarray, headings: np.ndarray
    ) -> np.ndarray:
        """Return the values along one sequence per memory and heading, with rows interleaved."""
        floats = self.inputs.floats(observations, headings)
        values = np.zeros(len(floats), np.float32)
        if len(floats):
            shape = -1, memory.shape[1]
            floats, starts = floats.reshape(*shape, self.inputs.size), np.zeros((1, shape[1]), bool)
            by_time = values.reshape(shape)
            self._acting.estimate(self.network, self._scaling(), floats, starts, memory, by_time)
        return values

    def critic(self, observations: np.ndarray) -> np.ndarray:
        """Return each observation's value, taking it as the first of its episode."""
        blanks = self._zero_memory(len(observations)), np.full(len(observations), -1)
        return self._values(observations, *blanks) / self.rewards.scale

    def appraise(self, trajectories: Sequence[Trajectory]) -> list[Estimates]:
        # With memory, episodes of like length are replayed side by side.
        width = _EPISODES_AT_ONCE if self.memory else 1
        order = sorted(range(len(trajectories)), key=lambda i: len(trajectories[i].rewards))
        estimates = {}
        for start in range(0, len(order), width):
            group = {i: trajectories[i] for i in order[start : start + width]}
            times = np.arange(max(len(each.observations) for each in group.values()))
            padded = [each.observations.take(times, axis=0, mode="clip") for each in group.values()]
            memory = self._zero_memory(len(group) if self.memory else len(times))
            values = self._values(rows(np.stack(padded, axis=1)), memory, np.full(len(group), -1))
            for index, column in zip(group, values.reshape(len(times), -1).T, strict=True):
                estimates[index] = self._estimates(group[index], column)
        return [estimates[index] for index in range(len(trajectories))]

    def _estimates(self, trajectory: Trajectory, values: np.ndarray) -> Estimates:
        values = values[: len(trajectory.observations)].astype(float)
        bootstraps = self.bootstrap_timeouts or trajectory.cut
        if trajectory.terminated or not bootstraps:
            values[-1] = 0
        rewards = self.rewards(trajectory.rewards)
        return Estimates(
            values=values, rewards=rewards, gamma=self.gamma, gae_lambda=self.gae_lambda
        )

    def get_policy(self) -> dict[str, np.ndarray]:
        arrays = self.layout.named(self._tested_weights.copy())
        if self.averaged is not None:
            arrays["latest"] = self.weights.copy()
        if normaliser := self.inputs.normaliser:
            arrays |= {"mean": normaliser.mean.copy(), "variance": normaliser.variance.copy()}
        return arrays

    def set_policy(self, arrays: Mapping[str, np.ndarray]) -> None:
        shapes = {name: array.shape for name, array in self.get_policy().items()}
        fits = shapes == {name: array.shape for name, array in arrays.items()}
        require(fits, "the policy was saved from a network of another shape")
        for name, view in self.layout.named(self._tested_weights).items():
            view[:] = arrays[name]
        if self.averaged is not None:
            self.weights[:] = arrays["latest"]
        if normaliser := self.inputs.normaliser:
            normaliser.mean, normaliser.variance = arrays["mean"], arrays["variance"]
