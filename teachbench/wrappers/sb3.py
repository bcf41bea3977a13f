"""Stable-Baselines3: its vector environments, and a stock on-policy model as a Learner."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.preprocessing import maybe_transpose
from stable_baselines3.common.vec_env import SubprocVecEnv

from teachbench.capabilities import OBSERVATIONS
from teachbench.errors import require
from teachbench.introspection import hook_vec_env, is_in_rollout
from teachbench.own_code.annotations import signature
from teachbench.rollout.collector import probe_limit
from teachbench.rollout.recorder import is_categorical
from teachbench.tasks import Episode
from teachbench.teachers import Teacher
from teachbench.wrappers.dispatch import UNWRAPPED, Dispatcher, TaskMessage
from teachbench.wrappers.learner import Learner
from teachbench.wrappers.links import LocalLink
from teachbench.wrappers.services import LearnerServices
from teachbench.wrappers.view import View

_MISMATCH = (
    "TeacherCallback must be passed to `learn`, and its teacher must serve that model's "
    "environment alone (with worker processes, through teachbench.share_teacher)"
)


def teach_in_place(envs: Any, teacher: Teacher) -> None:
    """Share a teacher among a VecEnv's workers, without adding a wrapper."""
    require(envs.has_attr("_open_queue"), UNWRAPPED)

    def collect(slots: list[int]) -> Any:
        return zip(slots, envs.env_method("_collect_episodes", indices=slots), strict=True)

    def deliver(messages: list[TaskMessage | None]) -> None:
        for worker, message in enumerate(messages):
            if message:
                envs.env_method("_queue_task", message, indices=worker)

    def after_step(dones: np.ndarray) -> None:
        dispatcher.link.note_step()
        dispatcher.after_step(dones, restarted=True)

    dispatcher = Dispatcher(teacher, envs.num_envs, collect, deliver, True)
    envs.env_method("_open_queue")
    envs._teaching = dispatcher
    hook_vec_env(envs, dispatcher.before_reset, dispatcher.after_reset, after_step)


class _ModelView(View):
    """A view through the model's VecNormalize and VecTransposeImage, where it has them."""

    def __init__(self, model: Any) -> None:
        super().__init__(model.observation_space, model.action_space)
        self.model = model

    def _scaled(self, method: str, value: Any) -> Any:
        normaliser = self.model.get_vec_normalize_env()
        return value if normaliser is None else getattr(normaliser, method)(value)

    def observed(self, observation: Any) -> Any:
        seen, space = self._scaled("normalize_obs", observation), cast(Any, self.space)
        if isinstance(seen, dict):
            return {key: maybe_transpose(np.asarray(seen[key]), space[key]) for key in space}
        return maybe_transpose(np.asarray(seen), space)

    def rewarded(self, rewards: np.ndarray) -> np.ndarray:
        return self._scaled("normalize_reward", rewards)

    def unscaled(self, values: np.ndarray) -> np.ndarray:
        return self._scaled("unnormalize_reward", values)


def _as_learner(model: Any) -> Learner:
    is_masked = "action_masks" in signature(model.predict).parameters

    def act(observations: Any, state: Any, starts: np.ndarray, masks: Any) -> Any:
        more = {"action_masks": masks} if is_masked else {}
        return model.predict(observations, state, starts, **more)

    @torch.no_grad()
    def value(observations: Any, state: Any, starts: np.ndarray) -> Any:
        policy = model.policy
        inputs = policy.obs_to_tensor(observations)[0]
        if not is_recurrent:
            return policy.predict_values(inputs), None
        layers, _, units = policy.lstm_hidden_state_shape
        blank = (torch.zeros(layers, len(starts), units, device=policy.device),) * 2
        state = state or type(model._last_lstm_states)(blank, blank)
        begun = torch.as_tensor(starts, dtype=torch.float32, device=policy.device)
        _, values, _, state = policy(inputs, state, begun, deterministic=True)
        return values, state

    if is_recurrent := hasattr(model.policy, "lstm_actor"):
        return Learner(act, value, model.gamma, model.gae_lambda, recurrent=True)
    return Learner(
        lambda observations, masks: act(observations, None, np.empty(0), masks)[0],
        lambda observations: value(observations, None, np.empty(0))[0],
        model.gamma,
        model.gae_lambda,
    )


@dataclass
class _Trail:
    """A slot's episode so far. It has only the first observation, unless all are wanted."""

    observations: list[np.ndarray] = field(default_factory=list)
    actions: list[Any] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)


class _ModelServices(LearnerServices):
    """Services for a stock model. Training episodes get the values that it computed as it acted."""

    def __init__(self, model: Any, teacher: Teacher, probe_env: Any, budget: Any) -> None:
        super().__init__(
            teacher, _as_learner(model), _ModelView(model), probe_env, budget, ["values"]
        )
        self.model = model
        self.steps_before = 0
        """The teacher's steps from before `learn` last reset the model's count."""
        self.trails: dict[int, _Trail] = {}
        self.spoiled: set[int] = set()
        """Slots whose episode was partly played outside the model's rollout."""
        self.expected: int | None = None
        """The model's count at its next step, while a `learn` has the callback."""
        self.is_own_step = self.is_disturbed = False

    @property
    def steps(self) -> int:
        trained = self.count("trained")
        if not trained and self.expected is None:  # `begin` is yet to take over the model's count.
            trained = self.model.num_timesteps
        return trained + self.count("scouting")

    def _end(self) -> int:
        """Return the declared budget, or else the count at which this call of `learn` ends."""
        before = self.steps_before if self.model.num_timesteps else self.count("trained")
        return self.total or before + self.model._total_timesteps

    @property
    def budget(self) -> int:
        if self.expected is not None:
            self._check_pace()
            self.set_count("budget", self._end())
        return self._end()

    def _check_pace(self) -> None:
        """Refuse an undeclared budget that differs from the one that the teacher has read."""
        require(
            self.total or self.count("budget") in (0, self._end()),
            f"{type(self.teacher).__name__} paced itself by {self.count('budget'):,} steps, and "
            "this is another call of `learn`: give TeacherCallback the total as its budget",
        )

    @cached_property
    def _keeps_trails(self) -> bool:
        is_used = OBSERVATIONS in self.needs and is_categorical(self.view.blank(1)[0])
        return is_used or "trajectories" in self.needs

    def _probe_limit(self) -> int:
        return probe_limit(self._end())  # A limit on probes is no schedule.

    def find_links(self) -> bool:
        """Find the links, and return whether the teacher teaches on the model's environment."""
        envs, links = self.model.env, []
        if shared := envs and getattr(envs.unwrapped, "_teaching", None):
            links = [shared.link]
        elif envs and not isinstance(envs.unwrapped, SubprocVecEnv) and envs.has_attr("_link"):
            links = envs.get_attr("_link")
        if not all(isinstance(link, LocalLink) and link.teacher is self.teacher for link in links):
            return False
        for slot, link in enumerate(links):
            link.first_slot = slot
        self.links = links
        return bool(links)

    def begin(self) -> None:
        if self.batch:
            self.batch.check_own()
        require(self.find_links(), _MISMATCH)
        self.set_count("trained", self.count("trained") or self.model.num_timesteps)
        self.steps_before = 0 if self.model.num_timesteps else self.count("trained")
        self._check_pace()
        self.expected, self.held = self.model.num_timesteps, []
        if not self.expected:  # `learn` has reset the environment.
            self.spoiled, self.is_disturbed = set(), False
        for slot, has_begun in enumerate(self.model._last_episode_starts):
            if has_begun:
                self.trails.pop(slot, None)
            elif slot not in self.trails:
                self.spoiled.add(slot)

    def note_step(self, is_paused: bool) -> None:
        self.is_own_step = is_in_rollout()
        if not self.is_own_step:  # Such as an evaluation, during `learn` or after it.
            self.is_disturbed = True
            return
        require(self.expected == self.model.num_timesteps, _MISMATCH)
        if self.is_disturbed:
            self.spoiled, self.is_disturbed = set(range(self.model.n_envs)), False

    def hold(self, slot: int, episode: Episode | None) -> None:
        if is_in_rollout():
            super().hold(slot, episode)

    def follow(self, step: dict[str, Any]) -> None:
        """Take in the model's latest step, given the variables of its rollout."""
        model = self.model
        require(self.is_own_step or self.is_disturbed, _MISMATCH)
        self.expected, self.is_own_step = model.num_timesteps, False
        self.add_steps("trained", 0 if self.links[0].is_paused else model.n_envs)
        pairs = zip(step["values"].flatten().tolist(), step["rewards"].tolist(), strict=True)
        for slot, (value, reward) in enumerate(pairs):
            trail = self.trails.get(slot) or self.trails.setdefault(slot, _Trail())
            if self._keeps_trails or not trail.values:
                trail.observations.append(self.view.row(_take(model._last_obs, slot)))
                trail.actions.append(step.get("clipped_actions", step["actions"])[slot])
            trail.values.append(value)
            trail.rewards.append(reward)
        held, self.held = self.held, []
        for slot, episode in held:
            ended = self.trails.pop(slot, None)
            if episode and ended and step["dones"][slot] and slot not in self.spoiled:
                self.teacher.update(self._completed(episode, ended, step, slot))
            self.spoiled.discard(slot)

    def _completed(self, episode: Episode, trail: _Trail, step: Any, slot: int) -> Episode:
        info, last = step["infos"][slot], 0.0
        reached = self.view.row(info["terminal_observation"])
        if info.get("TimeLimit.truncated"):
            if state := step.get("lstm_states"):
                state = type(state)(*(tuple(x[:, [slot]] for x in pair) for pair in state))
            last = self.agent.values([reached], state, is_first=False)[0][0]
        if self._keeps_trails:
            seen, taken = np.array([*trail.observations, reached]), np.array(trail.actions)
            episode = replace(episode, observations=seen, actions=taken)
        estimates = self.agent.estimates([*trail.values, last], trail.rewards)
        return replace(episode, first_observation=trail.observations[0], estimates=estimates)


class TeacherCallback(BaseCallback):
    """Gives a teacher the services of a stock on-policy learner, as `share_teacher` does of yours.

    Estimates are the values that the policy had as it acted, with time-outs bootstrapped, also for
    episodes that span rollouts. The teacher gets only the episodes that `learn` plays itself.

    Args:
        model: An on-policy learner of Stable-Baselines3, to whose `learn` this callback is passed.
            It may be recurrent, or use action masks.
        teacher: The teacher of the model's environment, and of no other. It gets "values" and
            "critic".
        probe_env: For teachers that require "probe", to play tasks without learning: one more
            environment made like those that the model trains on, CurriculumWrapper included, or a
            list of them. Its steps come on top of those given to `learn`.
        budget: The steps of all calls of `learn` together, those before the teacher was saved
            included. Without it, training ends with the present call, and a teacher that has
            paced itself by that refuses a further one.
    """

    def __init__(
        self,
        model: OnPolicyAlgorithm,
        teacher: Teacher,
        probe_env: Any = None,
        *,
        budget: int | str | None = None,
    ) -> None:
        super().__init__()
        require(
            isinstance(model, OnPolicyAlgorithm),
            f"TeacherCallback needs an on-policy learner, not {type(model).__name__}",
        )
        self._services = services = _ModelServices(model, teacher, probe_env, budget)
        earlier = teacher.services
        if isinstance(earlier, _ModelServices) and earlier.model is model:  # One for each chunk.
            for name in ("steps_before", "trails", "spoiled", "is_disturbed"):
                setattr(services, name, getattr(earlier, name))
        # Here, since `learn` resets the environment before it starts its callbacks.
        teacher.services = services
        services.find_links()

    def _on_training_start(self) -> None:
        services = self._services
        require(self.model is services.model, _MISMATCH)
        services.teacher.services = services
        services.begin()

    def _on_step(self) -> bool:
        self._services.follow(self.locals)
        return True

    def _on_training_end(self) -> None:
        self._services.expected = None


def _take(observations: Any, slot: int) -> Any:
    if isinstance(observations, dict):
        return {key: part[slot] for key, part in observations.items()}
    return observations[slot]
