"""The one object that joins a teacher and an environment."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from teachbench.benchmarks.episodes import Player
from teachbench.errors import InputError
from teachbench.interfaces import Transition
from teachbench.state import Stateful
from teachbench.tasks import Episode, Task
from teachbench.teachers import Teacher


class Curriculum(Stateful):
    """Fills each finished slot with the teacher's next task, and reports the episode.

    `on_episode` hears of every training episode once the teacher has. `on_step` is called after
    every step.
    """

    transient = ("on_episode", "on_step")

    def __init__(
        self,
        teacher: Teacher,
        player: Player,
        *,
        budget: int,
        count_scouting: bool = True,
        action_repeat: int = 1,
        seed: int = 0,
        on_episode: Callable[[Episode], None] = lambda episode: None,
        on_step: Callable[[], None] = lambda: None,
    ) -> None:
        self.teacher, self.player = teacher, player
        self.budget, self.action_repeat = budget, action_repeat
        self.count_scouting = count_scouting
        self.rng = np.random.default_rng(seed)
        self.on_episode, self.on_step = on_episode, on_step
        self.trained_steps = self.scouting_steps = 0

    @property
    def steps(self) -> int:
        return self.trained_steps + self.scouting_steps

    @property
    def spent(self) -> int:
        """The steps that count toward the budget."""
        return self.steps if self.count_scouting else self.trained_steps

    @property
    def progress(self) -> float:
        return min(1.0, self.spent / self.budget)

    @property
    def observations(self) -> np.ndarray:
        return self.player.batch.observations

    def begin(self) -> None:
        self._fill(list(range(self.player.batch.size)))

    def step(self, actions: np.ndarray) -> Transition:
        size, left = self.player.batch.size, self.budget - self.spent
        repeats = np.full(size, self.action_repeat)
        if left < size * self.action_repeat:  # The last step spends the budget exactly.
            repeats = np.clip(left - self.action_repeat * np.arange(size), 0, self.action_repeat)
        outcome, ended = self.player.step(actions, repeats)
        self.trained_steps += int(outcome.steps.sum())
        reached = self.observations.copy()
        for episode in ended.values():
            self.teacher.update(self.censored(episode))
            self.on_episode(episode)
        if ended:
            self._fill(list(ended))
        self.on_step()
        return Transition(*outcome[:3], next_observations=reached, learnable=repeats > 0)

    def censored(self, episode: Episode) -> Episode:
        """Success would give away the threshold to a teacher that may not know it."""
        if self.teacher.knowledge.success_threshold is None:
            return replace(episode, success=None)
        return episode

    def _fill(self, slots: list[int]) -> None:
        self.player.start(slots, [self._next_task() for _ in slots])

    def _next_task(self) -> Task:
        task, space = self.teacher.sample(), self.teacher.space
        if not isinstance(task, Task):
            return space.task(task, self.rng)
        if not space.contains(task):
            name = type(self.teacher).__name__
            raise InputError(f"{name}.sample() gave {task.params!r}, which is outside {space!r}")
        return task
