"""Soft Actor-Critic (Haarnoja et al., 2018) over many environments.

This is the first form of SAC, which TeachMyAgent uses: it has a state-value network and a fixed
temperature.
"""

import math
from collections.abc import Mapping
from copy import deepcopy
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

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
from teachbench.interfaces import Loop, Policy
from teachbench.students.base import (
    BufferSize,
    Slots,
    Student,
    Widths,
    check_finite,
    check_spaces,
    read_device,
)
from teachbench.students.normaliser import Normaliser
from teachbench.students.sac.network import ReluNetwork
from teachbench.students.sac.replay import Replay
from teachbench.tasks import draw_seed

DECISIONS_PER_CALL = 256

PAPER = {
    "n_envs": 1,
    "action_repeat": 1,
    "hidden": (400, 300),
    "batch_size": 1000,
    "buffer_size": 2_000_000,
    "learning_starts": 10_000,
    "train_freq": 10,
    "gradient_steps": 1,
    "learning_rate": 1e-3,
    "gamma": 0.99,
    "tau": 0.005,
    "ent_coef": 0.005,
    "reward_scale": 1.0,
    "reward_floor": None,
    "normalise_observations": False,
}


class Draw(NamedTuple):
    """Actions from the tanh-squashed Gaussian, with what their gradients need."""

    actions: Tensor
    log_density: Tensor
    offset: Tensor
    """The noise added to the mean, before squashing."""
    log_std_gradient: Tensor
    """The derivative of the log deviation with respect to the actor's output."""


@configurable
class SAC(Student):
    """A lean SAC, which holds each action for a few steps.

    A decision is one action in one slot. Budgets count environment steps, and the settings count
    decisions.

    Args:
        n_envs: Slots: environments played side by side.
        action_repeat: Environment steps per decision.
        hidden: Widths of the ReLU layers of each network.
        batch_size: Decisions per minibatch.
        buffer_size: Decisions that the replay buffer holds. Memory is taken as it fills.
        learning_starts: Uniformly random decisions before the first update.
        train_freq: Decisions in every slot, after which come `gradient_steps` updates.
        gradient_steps: Updates after each `train_freq` decisions in every slot.
        learning_rate: Adam's.
        gamma: Discount per decision.
        tau: How far the target moves at each update.
        ent_coef: The temperature α.
        log_std_range: The lowest and highest log deviation of the policy, which starts in the
            middle.
        reward_scale: The learner sees scale × max(reward, floor). Teachers and scores see raw
            rewards.
        reward_floor: Lowest reward per decision, before scaling; `none` for no floor.
        normalise_observations: Whether to standardise observations by running mean and variance.
        device: Any torch device. Only `cpu` has been tested.
    """

    offers = ("critic",)
    actions = ("continuous",)
    presets: ClassVar[Mapping[str, dict[str, Any]]] = {
        "paper": PAPER | {"log_std_range": (-20.0, 2.0)}
    }
    state_fields = "normaliser rounds networks target optimiser replay"
    transient = ("device", "torch_device", "latest")

    n_envs: Slots = 32
    action_repeat: Count = 3
    hidden: Annotated[Widths, Smoke((32,))] = (128, 128)
    batch_size: BufferSize = 256
    buffer_size: BufferSize = 500_000
    learning_starts: Annotated[Whole, Limit(10**12), Smoke(800)] = 3000
    train_freq: Duration = 1
    gradient_steps: Annotated[Count, Smoke(1)] = 4
    learning_rate: Positive = 1e-3
    gamma: Share = 0.98
    tau: Share = 0.02
    ent_coef: NonNegative = 0.02
    log_std_range: tuple[float, float] = (-5.0, 2.0)
    reward_scale: Positive = 1.0
    reward_floor: float | None = -10.0
    normalise_observations: bool = True
    device: str = "cpu"

    def __post_init__(self) -> None:
        check_spaces("sac", self)
        require(self.hidden, "student setting hidden must have at least one width")
        require(
            self.log_std_range[0] <= self.log_std_range[1],
            f"student setting log_std_range must go from low to high, not {self.log_std_range}",
        )
        self.torch_device = read_device(self.device)
        self.latest: tuple[Tensor, ...] = ()
        """The last update's errors of the three critics, log-densities and first Q's values."""
        self.normaliser = Normaliser(self.observation_space.shape[0])
        self.rounds = 0  # Decisions taken in each slot.
        self.reset()

    def reset(self) -> None:
        """Reinitialise the networks. As in TeachMyAgent, the random warm-up is not repeated."""
        generator = torch.Generator().manual_seed(draw_seed(self.rng))
        (observed,), (motors,) = self.observation_space.shape, self.action_space.shape
        ends = {
            "actor": (observed, 2 * motors),
            "q1": (observed + motors, 1),
            "q2": (observed + motors, 1),
            "value": (observed, 1),
        }
        self.networks: Any = nn.ModuleDict()
        for name, (inputs, outputs) in ends.items():
            sizes = [inputs, *self.hidden, outputs]
            self.networks[name] = ReluNetwork(sizes, generator, self.torch_device)
        self.target = deepcopy(self.networks["value"])
        # Adam treats each weight alone, so one optimiser does the work of the paper's two.
        self.optimiser = torch.optim.Adam(
            self.networks.parameters(), self.learning_rate, fused=True
        )
        self.replay = Replay(self.buffer_size, 2 * observed + motors + 2)

    def learn(self, loop: Loop) -> None:
        self.latest = ()
        for _ in range(math.ceil(DECISIONS_PER_CALL / self.n_envs)):
            if loop.progress >= 1:
                break
            self._collect(loop)
            warm = self.rounds * self.n_envs > self.learning_starts
            if warm and self.rounds % self.train_freq == 0 and len(self.replay):
                for _ in range(self.gradient_steps):
                    self._update()
        check_finite(self.networks.parameters())

    def _collect(self, loop: Loop) -> None:
        observations = loop.observations.astype(np.float32)
        if self.rounds * self.n_envs < self.learning_starts:
            actions = self.rng.uniform(-1, 1, (len(observations), *self.action_space.shape))
        else:
            actions = self._act(observations, self.rng)
        step = loop.step(self._within_bounds(actions))
        self.rounds += 1
        rewards = self.reward_scale * np.clip(step.rewards, self.reward_floor, np.inf)
        rows = np.column_stack(
            [observations, step.next_observations, actions, rewards, ~step.terminated]
        )
        self.replay.add(rows[step.learnable])
        if self.normalise_observations and step.learnable.any():
            self.normaliser.update(observations[step.learnable])

    def _update(self) -> None:
        rows = self.replay.sample(self.batch_size, self.rng)
        size = self.observation_space.shape[0]
        states, following = self._inputs(rows[:, :size]), self._inputs(rows[:, size : 2 * size])
        rest = self._tensor(rows[:, 2 * size :])
        self._set_gradients(states, rest[:, :-2], rest[:, -2:-1], rest[:, -1:], following)
        self.optimiser.step()
        pairs = zip(self.target.parameters(), self.networks["value"].parameters(), strict=True)
        for slow, fast in pairs:
            slow.lerp_(fast, self.tau)

    @torch.inference_mode()
    def _set_gradients(
        self, states: Tensor, played: Tensor, rewards: Tensor, alive: Tensor, following: Tensor
    ) -> None:
        actor, q1, q2, value = self.networks.values()
        alpha, count = self.ent_coef, len(states)
        actor_trace = actor.trace(states)
        draw = self._draw(actor_trace[-1], self.rng)
        tried, replayed = torch.cat([states, draw.actions], 1), torch.cat([states, played], 1)
        q_trace = q1.trace(tried)

        # Each critic minimises half its mean squared error.
        q_target = rewards + self.gamma * alive * self.target(following)
        value_target = torch.minimum(q_trace[-1], q2(tried)) - alpha * draw.log_density
        errors = []
        for critic, inputs, target in (
            (q1, replayed, q_target),
            (q2, replayed, q_target),
            (value, states, value_target),
        ):
            trace = critic.trace(inputs)
            errors.append(trace[-1] - target)
            critic.set_gradients(trace, errors[-1] / count)
        self.latest = *errors, draw.log_density, q_trace[-1]

        # The actor minimises mean(α log π(a) − Q1(s, a)), where a = tanh(mean + offset).
        q_gradient = q1.input_gradient(q_trace)[:, states.shape[1] :]
        d_mean = 2 * alpha * draw.actions - q_gradient * (1 - draw.actions**2)
        d_spread = (d_mean * draw.offset - alpha) * draw.log_std_gradient
        actor.set_gradients(actor_trace, torch.cat([d_mean, d_spread], 1) / count)

    def diagnostics(self) -> dict[str, float]:
        if not self.latest:
            return {}
        first, second, value, log_density, q_values = (each.cpu().numpy() for each in self.latest)
        return {
            "policy_loss": (self.ent_coef * log_density - q_values).mean(),
            "value_loss": np.square(value).mean(),
            "q_loss": np.square([first, second]).mean(),
            "entropy": -log_density.mean(),
            "learning_rate": self.learning_rate,
        }

    def budget_use(self) -> str | None:
        return None

    def _draw(self, outputs: Tensor, rng: np.random.Generator) -> Draw:
        mean, spread = outputs.chunk(2, dim=1)
        (low, high), place = self.log_std_range, spread.contiguous().tanh()
        log_std = (high + low) / 2 + (high - low) / 2 * place
        noise = self._tensor(rng.standard_normal(mean.shape, np.float32))
        offset = log_std.exp() * noise
        raw = mean + offset
        gaussian = -0.5 * (noise**2 + math.log(2 * math.pi)) - log_std
        squashing = 2 * (math.log(2) - raw - softplus(-2 * raw))  # log(1 - tanh²), stably.
        log_density = (gaussian - squashing).sum(1, keepdim=True)
        return Draw(raw.tanh(), log_density, offset, (high - low) / 2 * (1 - place**2))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self.torch_device)

    def _inputs(self, observations: np.ndarray) -> Tensor:
        return self._tensor(
            self.normaliser(observations) if self.normalise_observations else observations
        )

    def _act(self, observations: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        """Return actions in [-1, 1]: sampled or, without a generator, the squashed mean."""
        outputs = self.networks["actor"](self._inputs(observations))
        actions = self._draw(outputs, rng).actions if rng else outputs.chunk(2, dim=1)[0].tanh()
        if actions.isnan().any():
            check_finite(self.networks.parameters())
        return actions.cpu().numpy()

    def _within_bounds(self, actions: np.ndarray) -> np.ndarray:
        low, high = self.action_space.low, self.action_space.high
        return ((high + low) / 2 + (high - low) / 2 * actions).astype(np.float32)

    def policy(self, rng: np.random.Generator, explore: bool = False) -> Policy:
        return lambda seen, starts: self._within_bounds(self._act(seen, rng if explore else None))

    def critic(self, observations: np.ndarray) -> np.ndarray:
        values = self.networks["value"](self._inputs(observations))
        return values[:, 0].cpu().numpy() / self.reward_scale

    def get_policy(self) -> dict[str, np.ndarray]:
        weights = self.networks["actor"].state_dict()
        arrays = {name: item.cpu().numpy().copy() for name, item in weights.items()}
        moments = self.normaliser
        return arrays | {"mean": moments.mean.copy(), "variance": moments.variance.copy()}

    def set_policy(self, arrays: Mapping[str, np.ndarray]) -> None:
        actor = self.networks["actor"]
        actor.load_state_dict({name: torch.tensor(arrays[name]) for name in actor.state_dict()})
        self.normaliser.mean = arrays["mean"].copy()
        self.normaliser.variance = arrays["variance"].copy()
