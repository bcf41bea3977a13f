"""A user's spare environments as a Batch, for the harness's Collector to probe in."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, flatdim

from teachbench.environments.resetting import layers_of
from teachbench.errors import require
from teachbench.interfaces import Batch, Outcome
from teachbench.tasks import Episode, Task
from teachbench.wrappers.view import View


def curriculum_wrapper_in(env: Any) -> Any:
    return next((layer for layer in layers_of(env) if hasattr(layer, "_open_queue")), None)


class _OneTask:
    """The link of a probe's CurriculumWrapper. The batch reads the episode off the wrapper."""

    is_paused = False

    def __init__(self) -> None:
        self.task: Task | None = None
        self.is_begun = False

    def sample(self) -> Task | None:
        self.is_begun = True
        return self.task

    def put_back(self, task: Task) -> None:
        self.is_begun = False

    def note_step(self, *episode: Episode) -> None:
        pass

    update = cut = note_step


class ProbeBatch(Batch):
    transient: ClassVar[tuple[str, ...]] = ("envs", "wrappers", "links", "view", "infos")

    def __init__(self, given: Any, view: View) -> None:
        self.envs: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
        self.wrappers = [curriculum_wrapper_in(env) for env in self.envs]
        require(
            self.envs
            and all(isinstance(env, gymnasium.Env) for env in self.envs)
            and all(self.wrappers)
            and all(flatdim(env.observation_space) == flatdim(view.space) for env in self.envs),
            "probe_env is a single environment in a CurriculumWrapper, or a list of them, with the "
            "learner's observations: stack frames and the like in each environment",
        )
        self.size, self.view = len(self.envs), view
        self.observation_space, self.action_space = view.row_space, view.action_space
        self.observations = view.blank(self.size)
        self.links = [_OneTask() for _ in self.envs]
        self.infos: dict[int, dict[str, Any]] = {}
        for wrapper, link in zip(self.wrappers, self.links, strict=True):
            wrapper._link = link
        self.check_own()

    def check_own(self) -> None:
        are_own = [each._link is link for each, link in zip(self.wrappers, self.links, strict=True)]
        require(all(are_own), "each probe_env must be a new environment, on which nothing trains")

    def start(self, slots: Sequence[int], tasks: Sequence[Task]) -> None:
        for slot, task in zip(slots, tasks, strict=True):
            env, link, is_first = self.envs[slot], self.links[slot], not self.infos
            link.task, link.is_begun = task, False
            if env.has_wrapper_attr("was_real_done"):  # Or EpisodicLifeEnv would play on.
                env.set_wrapper_attr("was_real_done", True)
            self._observe(slot, *env.reset())
            require(link.is_begun, "a wrapper of probe_env swallows resets: leave it out there")
            if is_first:  # Idle slots are shown to the learner too.
                self.observations[:] = self.observations[slot]

    def _observe(self, slot: int, observation: Any, info: dict[str, Any]) -> None:
        self.observations[slot] = self.view.row(self.view.observed(observation))
        self.infos[slot] = info

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> Outcome:
        rewards, terminated, truncated, steps = Outcome.zeros(self.size)
        shape = self.action_space.shape or ()
        for slot in repeats.nonzero()[0].tolist():
            action = actions[slot].reshape(shape)
            played = int(action) if isinstance(self.action_space, Discrete) else action
            seen, rewards[slot], terminated[slot], truncated[slot], info = self.envs[slot].step(
                played
            )
            self._observe(slot, seen, info)
            steps[slot] = 1
        return Outcome(self.view.rewarded(rewards), terminated, truncated, steps)

    def judge(self, slot: int, episode: Episode) -> Episode:
        """Take the return and success from the CurriculumWrapper, as in training."""
        first = episode.first_observation
        return replace(self.wrappers[slot]._episode(), task=episode.task, first_observation=first)

    @property
    def has_masks(self) -> bool:
        return self.envs[0].has_wrapper_attr("action_masks")

    def masks(self) -> np.ndarray | None:
        """Return each slot's action mask. A slot that has not begun gets another's."""
        if self.has_masks:
            found = {at: self.envs[at].get_wrapper_attr("action_masks")() for at in self.infos}
        else:
            found = {at: info.get("action_mask") for at, info in self.infos.items()}
        known = [mask for mask in found.values() if mask is not None and np.any(mask)]
        if not known:
            return None
        rows = (found.get(slot) for slot in range(self.size))
        return np.array(
            [row if row is not None and np.any(row) else known[0] for row in rows], bool
        )
