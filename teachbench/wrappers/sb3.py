"""Stable-Baselines3: its vector environments, and a teacher's services from a stock learner."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Dict, flatdim, flatten, unflatten
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from teachbench.errors import require
from teachbench.tasks import Episode, Estimates, Task
from teachbench.teachers import Teacher
from teachbench.wrappers.links import UNWRAPPED, Round, check_services, judged

_PROBES_PER_BUDGET = 10
_MISMATCH = (
    "TeacherCallback must be passed to `learn`, and its teacher must serve that model's "
    "environment alone (with worker processes, through teachbench.share_teacher)"
)


class SharedVecEnv(VecEnvWrapper):
    def __init__(self, envs: VecEnv, teacher: Teacher) -> None:
        super().__init__(envs)
        require(envs.has_attr("_open_mailbox"), UNWRAPPED)
        self._round = Round(
            teacher, envs.num_envs, lambda: envs.env_method("_collect_mail"), self._deliver
        )
        envs.env_method("_open_mailbox")

    def _deliver(self, tasks: list[Task | None]) -> None:
        for worker, task in enumerate(tasks):
            if task is not None:
                self.venv.env_method("_leave_task", task, indices=worker)

    def reset(self) -> Any:
        self._round.make()
        observations = self.venv.reset()
        self._round.make()
        return observations

    def step_wait(self) -> Any:
        result = self.venv.step_wait()
        if result[2].any():
            self._round.make()
        return result


class _LearnerServices:
    """A teacher's Services. Observations are as the policy sees them, with a Dict flattened."""

    def __init__(self, model: Any, teacher: Teacher, probe_env: gymnasium.Env | None) -> None:
        self.model, self.teacher, self.probe_env = model, teacher, probe_env
        self.scouting_steps = 0
        self.held: list[Episode] = []

    @property
    def steps(self) -> int:
        return self.model.num_timesteps + self.scouting_steps

    @property
    def budget(self) -> int:
        return self.model._total_timesteps

    def hold(self, episode: Episode) -> None:
        require(len(self.held) < self.model.n_envs, _MISMATCH)
        self.held.append(episode)

    def row(self, observation: Any) -> np.ndarray:
        space = self.model.observation_space
        return np.array(flatten(space, observation) if isinstance(space, Dict) else observation)

    def values(self, rows: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """In the learner's own units."""
        space, policy = self.model.observation_space, self.model.policy
        batch: Any = np.array(rows)
        if isinstance(space, Dict):
            parts: list[Any] = [unflatten(space, row) for row in rows]
            batch = {key: np.array([part[key] for part in parts]) for key in space.spaces}
        with torch.no_grad():
            return policy.predict_values(policy.obs_to_tensor(batch)[0]).cpu().numpy().ravel()

    def estimates(self, values: Any, rewards: Any) -> Estimates:
        return Estimates(
            values=np.array(values, float),
            rewards=np.array(rewards, float),
            gamma=self.model.gamma,
            gae_lambda=self.model.gae_lambda,
        )

    def _scaled(self, method: str, value: Any) -> Any:
        normaliser = self.model.get_vec_normalize_env()
        return value if normaliser is None else getattr(normaliser, method)(value)

    def critic(self, observations: np.ndarray) -> np.ndarray:
        return self._scaled("unnormalize_reward", self.values(observations))

    def probe(self, tasks: Sequence[Task]) -> list[Episode]:
        """Whole episodes, until a tenth of the budget is spent."""
        end = self.scouting_steps + max(1, self.budget // _PROBES_PER_BUDGET)
        return [self._play(task) for task in tasks if self.scouting_steps < end]

    def _play(self, task: Task) -> Episode:
        env: Any = self.probe_env
        require(env is not None, "to play tasks without learning, give TeacherCallback a probe_env")
        env.get_wrapper_attr("_leave_task")(task)
        seen = [self._scaled("normalize_obs", env.reset()[0])]
        rewards, terminated, truncated = [], False, False
        while not (terminated or truncated):
            action = self.model.predict(seen[-1])[0]
            observation, reward, terminated, truncated, _ = env.step(action[()])
            seen.append(self._scaled("normalize_obs", observation))
            rewards.append(reward)
        collect = env.get_wrapper_attr("_collect_mail")
        if not (finished := collect()[0]):  # A TimeLimit outside makes itself known at a reset.
            env.reset()
            finished = collect()[0]
        require(finished, "whatever ends probe_env's episodes must lie beneath CurriculumWrapper")
        rows = [self.row(observation) for observation in seen]
        values = self.values(rows)
        values[-1] *= not terminated
        episode = judged(finished[-1][1], self.teacher)
        self.scouting_steps += episode.length
        estimates = self.estimates(values, self._scaled("normalize_reward", np.array(rewards)))
        return replace(episode, task=task, first_observation=rows[0], estimates=estimates)


class TeacherCallback(BaseCallback):
    """Gives a teacher the critic and the estimates of a stock on-policy learner.

    Estimates are the values that the policy had as it acted, with time-outs bootstrapped, also for
    episodes that span rollouts.

    Args:
        model: An on-policy learner of Stable-Baselines3, to whose `learn` this callback is passed.
            Recurrent policies are refused.
        teacher: The teacher of the model's environment, and of no other. It gets "values" and
            "critic".
        probe_env: For teachers that require "probe", to play tasks without learning: one more
            environment made like those that the model trains on, CurriculumWrapper included. It
            plays one task at a time, and its steps come on top of those given to `learn`.
    """

    def __init__(
        self, model: OnPolicyAlgorithm, teacher: Teacher, probe_env: gymnasium.Env | None = None
    ) -> None:
        super().__init__()
        require(
            isinstance(model, OnPolicyAlgorithm) and not hasattr(model.policy, "lstm_actor"),
            f"TeacherCallback needs a memoryless on-policy learner, not {type(model).__name__}",
        )
        require(isinstance(teacher, Teacher), f"TeacherCallback needs a teacher, not {teacher!r}")
        check_services(teacher, ("critic", "values", *(() if probe_env is None else ("probe",))))
        if probe_env is not None:
            require(
                isinstance(probe_env, gymnasium.Env)
                and probe_env.has_wrapper_attr("_open_mailbox")
                and flatdim(probe_env.observation_space) == flatdim(model.observation_space),
                "probe_env is a single environment in a CurriculumWrapper, with the model's "
                "observations",
            )
            probe_env.get_wrapper_attr("_open_mailbox")()
        self._teacher = teacher
        # Here, since `learn` resets the environment before it starts its callbacks.
        self._services = _LearnerServices(model, teacher, probe_env)
        teacher.services = self._services  # type: ignore[assignment]
        self._episodes: dict[int, tuple[np.ndarray, list[float], list[float]]] = {}

    def _on_step(self) -> bool:
        model, step, services = self._services.model, self.locals, self._services
        estimated = step["values"].flatten().tolist()
        for slot, has_begun in enumerate(model._last_episode_starts):
            if has_begun or slot not in self._episodes:
                self._episodes[slot] = services.row(_take(model._last_obs, slot)), [], []
            _, values, rewards = self._episodes[slot]
            values.append(estimated[slot])
            rewards.append(float(step["rewards"][slot]))
        # Environments end in the order of their slots, and so their episodes are held.
        ended, episodes, services.held = step["dones"].nonzero()[0], services.held, []
        require(len(episodes) == len(ended), _MISMATCH)
        for slot, episode in zip(ended, episodes, strict=True):
            (first, values, rewards), info, last = self._episodes[slot], step["infos"][slot], 0.0
            if info.get("TimeLimit.truncated"):
                last = services.values([services.row(info["terminal_observation"])])[0]
            estimates = services.estimates([*values, last], rewards)
            self._teacher.update(replace(episode, first_observation=first, estimates=estimates))
        return True


def _take(observations: Any, slot: int) -> Any:
    if isinstance(observations, dict):
        return {key: part[slot] for key, part in observations.items()}
    return observations[slot]
