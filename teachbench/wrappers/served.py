"""The layer of a Gymnasium vector environment that gives a teacher its services."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import vector
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import NormalizeObservation, NormalizeReward

from teachbench.environments.resetting import resetting_layers
from teachbench.errors import require
from teachbench.interfaces import Outcome
from teachbench.rollout.recorder import make_recorder
from teachbench.wrappers.links import LocalLink
from teachbench.wrappers.services import LearnerServices
from teachbench.wrappers.view import VectorView

_NORMALISERS = NormalizeObservation, NormalizeReward
_SPOILED_BY = {
    vector.VectorObservationWrapper: {"values", "critic", "probe", "preview"},
    vector.VectorRewardWrapper: {"values", "critic"},
    NormalizeReward: {"values", "critic"},
    vector.VectorActionWrapper: {"probe"},
}
"""The services that go wrong if such a wrapper lies between `share_teacher` and the learner."""


def autoreset_mode(envs: vector.VectorEnv) -> AutoresetMode:
    """Return the autoreset mode. An attribute comes first, since a class shares its metadata."""
    inner = envs.unwrapped
    usual = inner.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
    return AutoresetMode(getattr(inner, "autoreset_mode", usual))


def reset_mask(envs: vector.VectorEnv, options: dict[str, Any] | None) -> np.ndarray:
    return np.array((options or {}).get("reset_mask", [True] * envs.num_envs), bool)


def check_probes_see_alike(view: VectorView) -> None:
    for layer in view.layers:
        # By name, since importing it needs a library that Gymnasium leaves optional.
        converts = any(base.__name__ == "ArrayConversion" for base in type(layer).__mro__)
        require(
            isinstance(layer, _NORMALISERS) or not (converts or isinstance(layer, (*_SPOILED_BY,))),
            f"probes would not pass through the vector wrapper {type(layer).__name__}: wrap each "
            "environment in its like, probe_env too, or put a conversion outside share_teacher",
        )


class ServedVectorEnv(vector.VectorWrapper):
    """Counts the learner's steps, and completes each episode with what the learner saw of it."""

    def __init__(self, envs: vector.VectorEnv, link: LocalLink, services: LearnerServices) -> None:
        super().__init__(envs)
        assert isinstance(services.view, VectorView)
        self._link, self._services, self._view = link, services, services.view
        self._mode, self._first = autoreset_mode(envs), services.view.blank(envs.num_envs)
        self._recorder = make_recorder(self._first, envs.single_action_space, services.needs)
        # `_followed` is true where the episode in play has been watched from its start.
        self._followed, self._ended, self._terminated = np.zeros((3, envs.num_envs), bool)
        self._has_checked_outside = False

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        if not self._has_checked_outside:
            self._check_outer_wrappers()
        mask = reset_mask(self, options)
        observations, info = self.env.reset(seed=seed, options=options)
        self._report()
        self._followed &= ~mask | self._ended  # After a lost life, the episode goes on.
        self._ended = self._ended & ~mask
        self._begin(mask, observations)
        return observations, info

    def _check_outer_wrappers(self) -> None:
        teacher = self._services.teacher
        for layer in resetting_layers(self):
            for kind, services in _SPOILED_BY.items():
                require(
                    not isinstance(layer, kind) or services.isdisjoint(teacher.requires),
                    f"{type(teacher).__name__}'s calls of act and value would not pass through "
                    f"{type(layer).__name__}: give share_teacher the environment with it on",
                )
        self._has_checked_outside = True

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, info = result = self.env.step(actions)
        # In such a step, a slot only starts again.
        idle = self._ended & (self._mode is AutoresetMode.NEXT_STEP)
        self._ended = np.asarray(terminated) | np.asarray(truncated)
        self._terminated[~idle] = np.asarray(terminated)[~idle]
        restarted = self._ended if self._mode is AutoresetMode.SAME_STEP else idle
        if not self._link.is_paused:
            self._services.add_steps("trained", int((~idle).sum()))
            if self._recorder:
                outcome = Outcome(
                    np.asarray(rewards), terminated, truncated, ~idle & self._followed
                )
                self._recorder.add(outcome, self._reached(observations, info), np.asarray(actions))
        self._report()
        self._begin(restarted, observations)
        return result

    def _reached(self, observations: Any, info: Any) -> np.ndarray:
        rows = self._view.rows(observations)
        if self._mode is AutoresetMode.SAME_STEP and self._ended.any():
            rows = rows.copy()
            for slot in self._ended.nonzero()[0]:
                last = (
                    info[slot]["final_obs"] if isinstance(info, list) else info["final_obs"][slot]
                )
                rows[slot] = self._view.row(last)
        return rows

    def _begin(self, restarted: np.ndarray, observations: Any) -> None:
        if self._link.is_paused:
            self._followed[:] = False
        elif slots := (restarted & ~self._followed).nonzero()[0].tolist():
            rows = self._view.rows(observations)
            self._first[slots], self._followed[slots] = rows[slots], True
            if self._recorder:
                self._recorder.start(slots, rows)

    def _report(self) -> None:
        services, recorder = self._services, self._recorder
        held, services.held = services.held, []
        reports = []
        for slot, episode in held:
            was_followed, self._followed[slot] = self._followed[slot], False
            if not (episode and was_followed):
                continue
            episode = replace(episode, first_observation=self._first[slot].copy())
            if recorder:
                episode = recorder.finish(slot, episode, bool(self._terminated[slot]))
            reports.append(episode)
        if recorder and "values" in services.needs:
            reports = recorder.due(services.agent.appraise)
        for report in reports:
            services.teacher.update(report)

    def close(self, **options: Any) -> None:
        """Report the episodes that still wait for the critic, and close."""
        if self._recorder:
            for report in self._recorder.release(self._services.agent.appraise).values():
                self._services.teacher.update(report)
        super().close(**options)
