"""What differs between the families of Stable-Baselines3's algorithms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from torch import nn

from teachbench.interfaces import Trajectory
from teachbench.state import check_fields, export, restore
from teachbench.students.sb3.bridge import LearnableReplay, LearnableRollouts
from teachbench.students.sb3.student import Sb3Student
from teachbench.tasks import Estimates


class SharedTrunk(BaseFeaturesExtractor):
    """Tanh layers that the policy and the critic share."""

    def __init__(self, observation_space: Box, hidden: Sequence[int]) -> None:
        super().__init__(observation_space, hidden[-1])
        self.layers = nn.Sequential(*create_mlp(observation_space.shape[0], 0, [*hidden], nn.Tanh))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.layers(observations)


class OnPolicy(Sb3Student):
    """PPO, A2C and their kin.

    Args:
        shared_trunk: Whether policy and critic share the `hidden` layers.
        log_std_init: The log deviation of continuous actions at the start. The noise is learned
            from there.
        n_steps: Decisions per slot in a rollout.
        n_epochs: How many times PPO trains on each rollout.
        gae_lambda: λ of generalised advantage estimation.
        clip_range: PPO's clip of the probability ratio.
        clip_range_vf: PPO's clip of a value's change within an update; `none` for no clip.
        normalize_advantage: Whether to standardise the advantages of each minibatch.
        ent_coef: Weight of the entropy bonus.
        vf_coef: Weight of the critic's squared error, which is not halved.
        target_kl: PPO ends an update early once the policy has moved 1.5 times this KL divergence;
            `none` for no limit.
        use_rms_prop: Whether A2C uses RMSprop; if not, Adam.
        rms_prop_eps: The ε of A2C's RMSprop.
    """

    offers = ("critic", "values")
    actions = ("continuous", "discrete", "multi-discrete")
    state_fields = "shared_trunk log_std_init"

    def __init__(
        self, *given: Any, shared_trunk: bool = False, log_std_init: float = 0.0, **settings: Any
    ) -> None:
        self.shared_trunk, self.log_std_init = shared_trunk, log_std_init
        super().__init__(*given, **settings)

    def _arguments(self) -> dict[str, Any]:
        network: dict[str, Any] = {"log_std_init": self.log_std_init}
        if self.shared_trunk:
            network |= {
                "features_extractor_class": SharedTrunk,
                "features_extractor_kwargs": {"hidden": self.hidden or (64, 64)},
                "net_arch": [],
            }
        return self.options | {
            "policy_kwargs": network,
            "rollout_buffer_class": LearnableRollouts,
            "rollout_buffer_kwargs": {"source": self.source},
        }

    def _values(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.model.policy.predict_values(inputs)[:, 0]

    def appraise(self, trajectories: Sequence[Trajectory]) -> list[Estimates]:
        estimates, discounts = [], {"gamma": self.model.gamma, "gae_lambda": self.model.gae_lambda}
        for observations, rewards, terminated in trajectories:
            values = self._own_values(observations)
            if terminated:
                values[-1] = 0
            rewards = self.env.normalize_reward(self.source.shape_rewards(rewards))
            estimates.append(Estimates(values=values, rewards=rewards, **discounts))
        return estimates


class OffPolicy(Sb3Student):
    """Algorithms with a replay buffer.

    Args:
        buffer_size: Decisions that the replay buffer holds. Memory is taken as it fills.
        learning_starts: Uniformly random decisions before the first update.
        train_freq: Decisions in every slot, after which come `gradient_steps` updates.
        gradient_steps: Updates after each `train_freq` decisions in every slot.
        tau: How far the target moves each time that it is updated.
        target_update_interval: How often the target is updated: in gradient steps for SAC, and in
            decisions for DQN.
    """

    offers = ("critic",)

    def _arguments(self) -> dict[str, Any]:
        return self.options | {
            "policy_kwargs": {},
            "replay_buffer_class": LearnableReplay,
            "replay_buffer_kwargs": {"source": self.source},
        }

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"replay": export(self.model.replay_buffer.contents())}

    def set_state(self, state: dict[str, Any]) -> None:
        check_fields(type(self), state, ["replay"], known=state)
        super().set_state({name: data for name, data in state.items() if name != "replay"})
        self.model.replay_buffer.refill(restore(state["replay"]))


class ActorCritic(OffPolicy):
    """SAC, TD3 and their kin.

    Args:
        ent_coef: SAC's temperature α; `auto` learns it.
        target_entropy: The entropy that a learned temperature aims for; `auto` is minus the number
            of action dimensions.
        action_noise: The deviation of Gaussian exploration noise for TD3 and DDPG, since SB3 gives
            them none. Actions span -1 to 1 here.
        policy_delay: TD3's updates of the critics for each of the policy and the targets.
        target_policy_noise: The deviation of the noise that TD3 adds to the target policy's
            actions.
        target_noise_clip: The largest size of that noise.
    """

    actions = ("continuous",)

    def _arguments(self) -> dict[str, Any]:
        arguments = super()._arguments()
        if std := arguments.pop("action_noise", None):
            zeros = np.zeros(self.action_space.shape)
            arguments["action_noise"] = NormalActionNoise(zeros, zeros + std)
        return arguments

    def _explore(self, inputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        actions = super()._explore(inputs, rng)
        low, high = self.action_space.low, self.action_space.high
        std = self.options.get("action_noise", 0) * (high - low) / 2
        return np.clip(actions + std * rng.standard_normal(actions.shape, np.float32), low, high)

    def _values(self, inputs: torch.Tensor) -> torch.Tensor:
        policy = self.model.policy
        worths = policy.critic(inputs, policy(inputs, deterministic=True))
        if isinstance(worths, tuple):
            return torch.cat(worths, dim=1).amin(dim=1)
        return worths.flatten(1).mean(dim=1)  # Quantiles.


class QLearning(OffPolicy):
    """DQN and its kin.

    Args:
        exploration_fraction: The share of the budget over which the chance of a random action
            falls.
        exploration_initial_eps: The chance of a random action at the start.
        exploration_final_eps: The chance of a random action once it has fallen.
    """

    actions = ("discrete",)

    def _explore(self, inputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        at_random = rng.random(len(inputs)) < self.model.exploration_rate
        anything = rng.integers(self.action_space.n, size=len(inputs))
        return np.where(at_random, anything, super()._explore(inputs, rng))

    def _values(self, inputs: torch.Tensor) -> torch.Tensor:
        policy = self.model.policy
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(inputs).mean(dim=1).amax(dim=1)
        return policy.q_net(inputs).amax(dim=1)
