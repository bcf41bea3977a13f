"""A Stable-Baselines3 algorithm as a student."""

from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import Space
from gymnasium.spaces import Box, Discrete
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecNormalize

from teachbench.declare import Count, Positive
from teachbench.errors import InputError, require
from teachbench.interfaces import Loop, Policy
from teachbench.state import check_fields, export, restore
from teachbench.students.base import Slots, Student, Widths, check_finite, check_spaces, read_device
from teachbench.students.sac.student import DECISIONS_PER_CALL
from teachbench.students.sb3.bridge import BudgetSpent, LoopEnv, PrivateRandomness, paced
from teachbench.tasks import draw_seed

# The model's numbers without which it would train on differently.
_COUNTERS = {"num_timesteps", "_n_updates", "_n_calls", "exploration_rate"}


class Sb3Student(Student):
    """A stock algorithm of Stable-Baselines3 behind VecNormalize.

    Each numeric or boolean argument of the algorithm is a setting too, under SB3's name. The
    exceptions are logging, state-dependent exploration (`use_sde`), `optimize_memory_usage` and the
    off-policy `n_steps`. A decision is one action in one slot. Budgets count environment steps, and
    the settings count decisions.

    Args:
        n_envs: Slots: environments played side by side.
        action_repeat: Environment steps per decision; `none` is 3, or 1 if actions are discrete.
        hidden: Widths of the layers of each network, which are tanh if on-policy and ReLU if
            off-policy; `none` keeps SB3's.
        anneal: Whether the learning rate falls linearly to 0 over the budget.
        reward_scale: The learner sees scale × max(reward, floor). Teachers and scores see raw
            rewards.
        reward_floor: Lowest reward per decision, before scaling; `none` for no floor.
        normalise_observations: Whether SB3's `VecNormalize` standardises observations by running
            mean and variance.
        normalise_rewards: Whether `VecNormalize` divides rewards by the running deviation of
            discounted returns.
        sample_at_test: Whether test actions are sampled; if not, the likeliest is taken. `none`
            samples only if the algorithm is on-policy and actions are discrete.
        device: Any torch device. Only `cpu` has been tested.
        learning_rate: The optimiser's.
        gamma: Discount per decision.
        batch_size: Decisions per minibatch.
        max_grad_norm: Clip of the gradient's norm.
        **options: The algorithm's own arguments, such as the three above.
    """

    algorithm: ClassVar[type]
    state_fields = "n_envs action_repeat hidden anneal sample_at_test"
    transient = ("device", "options", "source", "env", "model")

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        seed: int = 0,
        *,
        n_envs: Slots = 16,
        action_repeat: Count | None = None,
        hidden: Widths | None = None,
        anneal: bool = False,
        reward_scale: Positive = 1.0,
        reward_floor: float | None = None,
        normalise_observations: bool = True,
        normalise_rewards: bool = False,
        sample_at_test: bool | None = None,
        device: str = "cpu",
        **options: Any,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        discrete = isinstance(action_space, Discrete)
        if action_repeat is None:
            action_repeat = 1 if discrete else 3
        if sample_at_test is None:  # A maze traps the likeliest action in circles.
            sample_at_test = discrete and issubclass(self.algorithm, OnPolicyAlgorithm)
        self.n_envs, self.action_repeat, self.hidden = n_envs, action_repeat, hidden
        self.anneal, self.sample_at_test, self.options = anneal, sample_at_test, options
        check_spaces(f"Stable-Baselines3's {self.algorithm.__name__}", self)
        require(hidden != (), "student setting hidden must have at least one width")
        self.device = read_device(device)
        # Buffers take the type of the space, and SB3 seeds the action space that it is given.
        seen = Box(-np.inf, np.inf, observation_space.shape, np.float32)
        self.source = LoopEnv(n_envs, seen, deepcopy(action_space), reward_scale, reward_floor)
        self.env: Any = VecNormalize(
            self.source, norm_obs=normalise_observations, norm_reward=normalise_rewards
        )
        self.model = self._build()
        self.env.gamma = self.model.gamma

    @abstractmethod
    def _arguments(self) -> dict[str, Any]:
        """Return the keywords for the algorithm's constructor."""

    @abstractmethod
    def _values(self, inputs: torch.Tensor) -> torch.Tensor: ...

    def _build(self) -> Any:
        arguments = self._arguments()
        if self.hidden:
            arguments["policy_kwargs"].setdefault("net_arch", list(self.hidden))
        if self.anneal:
            arguments["learning_rate"] = LinearSchedule(arguments["learning_rate"], 0, 1)
        algorithm = paced(self.algorithm, self.source)
        try:
            with PrivateRandomness(self.rng, self.device).swapped():
                model = algorithm("MlpPolicy", self.env, device=self.device, **arguments)
        except (AssertionError, ValueError, MemoryError) as error:  # How SB3 refuses a setting.
            reason = " ".join(str(error).split())
            raise InputError(f"{self.algorithm.__name__} refuses its settings: {reason}") from None
        model.set_logger(Logger(folder=None, output_formats=[]))
        return model

    def reset(self) -> None:
        """Rebuild the model. As in TeachMyAgent, normalisers stay and warm-up is not repeated."""
        old, self.model = self.model, self._build()
        for name in ("num_timesteps", "exploration_rate"):
            if hasattr(old, name):
                setattr(self.model, name, getattr(old, name))

    def learn(self, loop: Loop) -> None:
        model, source = self.model, self.source
        model.logger.name_to_value.clear()
        # Seeding afresh at each call leaves no random state to save but `rng`.
        source.loop, source.randomness = loop, PrivateRandomness(self.rng, self.device)
        model.action_space.seed(draw_seed(self.rng))
        model._last_original_obs = source.reset()
        model._last_obs = self.env.normalize_obs(model._last_original_obs)
        model._last_episode_starts = np.zeros(self.n_envs, bool)
        try:
            with source.randomness.swapped(), suppress(BudgetSpent):
                model.learn(DECISIONS_PER_CALL, log_interval=None, reset_num_timesteps=False)
        finally:  # A divergence is the cause of whatever else went wrong.
            check_finite(model.policy.parameters())

    def diagnostics(self) -> dict[str, float]:
        """Return what the algorithm logs under `train/`, by its own names."""
        return {
            name.removeprefix("train/"): float(value)
            for name, value in self.model.logger.name_to_value.items()
            if name.startswith("train/") and isinstance(value, int | float | np.number)
        }

    def budget_use(self) -> str | None:
        if self.anneal:
            return "the student's learning rate falls over the budget (student.anneal)"
        if hasattr(self.model, "exploration_schedule"):
            return "the student's exploration falls over the budget"
        is_stock = self.algorithm.__module__.startswith("stable_baselines3.")
        return None if is_stock else "the student's algorithm may have a schedule"

    def policy(self, rng: np.random.Generator, explore: bool = False) -> Policy:
        check_finite(self.model.policy.parameters())

        def act(observations: np.ndarray, starts: np.ndarray) -> np.ndarray:
            inputs = self.env.normalize_obs(observations.astype(np.float32))
            if not (explore or self.sample_at_test):
                return self.model.predict(inputs, deterministic=True)[0]
            with PrivateRandomness(rng, self.device).swapped():
                return self._explore(inputs, rng)

        return act

    def _explore(self, inputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.model.policy.predict(inputs, deterministic=False)[0]

    @torch.no_grad()
    def _own_values(self, observations: np.ndarray) -> np.ndarray:
        """Return values in the units of the scaled rewards that the algorithm is given."""
        self.model.policy.set_training_mode(False)
        inputs = self.env.normalize_obs(observations.astype(np.float32))
        return self._values(torch.as_tensor(inputs, device=self.device)).cpu().numpy()

    def critic(self, observations: np.ndarray) -> np.ndarray:
        values = self._own_values(observations)
        return self.env.unnormalize_reward(values) / self.source.reward_scale

    def get_policy(self) -> dict[str, np.ndarray]:
        weights = self.model.policy.state_dict()
        arrays = {name: item.cpu().numpy().copy() for name, item in weights.items()}
        if self.env.norm_obs:
            moments = self.env.obs_rms
            arrays |= {"mean": moments.mean.copy(), "variance": moments.var.copy()}
        return arrays

    def set_policy(self, arrays: Mapping[str, np.ndarray]) -> None:
        policy = self.model.policy
        policy.load_state_dict({name: torch.tensor(arrays[name]) for name in policy.state_dict()})
        if self.env.norm_obs:
            self.env.obs_rms.mean = arrays["mean"].copy()
            self.env.obs_rms.var = arrays["variance"].copy()

    def _parts(self) -> dict[str, Any]:
        """Return the learned state of the model and VecNormalize, without copying it."""
        model, env = vars(self.model), vars(self.env)
        numbers = {name: item for name, item in model.items() if isinstance(item, int | float)}
        numbers.pop("start_time", None)
        # Those outside any network, such as SAC's temperature.
        loose = self.model._get_torch_save_params()[1]
        return {
            "parameters": self.model.get_parameters(),
            "tensors": {name: getattr(self.model, name) for name in loose},
            "numbers": numbers,
            "moments": {name: vars(item) for name, item in env.items() if name.endswith("_rms")},
            "returns": self.env.returns,
        }

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"model": export(self._parts())}

    def set_state(self, state: dict[str, Any]) -> None:
        cls, own = type(self), self._parts()
        check_fields(cls, state, ["model"], known=state)  # The base class checks the rest.
        super().set_state({name: data for name, data in state.items() if name != "model"})
        parts = restore(state["model"], {"tensors": own["tensors"]})  # These in place.
        check_fields(cls, parts, own)
        for name in ("parameters", "tensors", "moments"):
            check_fields(cls, parts[name], own[name])
        # A number that a later SB3 adds keeps its first value. One that SB3 no longer has may be
        # a renamed counter, and is refused. Only a user's algorithm makes new ones as it trains.
        is_stock = self.algorithm.__module__.startswith(("stable_baselines3.", "sb3_contrib."))
        known = vars(self.model) if is_stock else parts["numbers"]
        check_fields(cls, parts["numbers"], _COUNTERS & own["numbers"].keys(), known)
        vars(self.model).update(parts["numbers"])
        self.model.set_parameters(parts["parameters"], device=self.device)
        for name, moments in own["moments"].items():
            check_fields(cls, parts["moments"][name], moments)
            moments.update(parts["moments"][name])
        self.env.returns = parts["returns"]
