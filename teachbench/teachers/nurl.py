"""Hints for tasks that always fail, after NuRL (Chen et al., 2025; arXiv 2509.25666)."""

from dataclasses import replace
from typing import Annotated

from teachbench.declare import Smoke, configurable
from teachbench.tasks import Episode, Task
from teachbench.teachers import parts
from teachbench.teachers.bases.setting_types import SeveralAttempts
from teachbench.teachers.common.base import Teacher
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.outcomes import succeeded

_MOST_OPEN_GROUPS = 10_000


@configurable
class Nurl(Teacher):
    """Plays each task several times, and if all fail, as often again with a later start as a hint.

    Args:
        attempts: G, the plays of a task. Of the G further ones, all but one have the hint.
    """

    requires = ("start", "success_threshold")
    state_fields = "due visits groups"

    attempts: Annotated[SeveralAttempts, Smoke(2)] = 4

    def __post_init__(self) -> None:
        self.groups = 0
        self.due: dict[int, tuple[Task, int]] = {}
        """By the tag of each group, its task and the plays that are still to be issued."""
        self.visits = parts.Visits(self.attempts)
        """By tag, the failures of each first group that has had no success so far."""

    def sample(self) -> Task:
        return self._issue(next(iter(self.due), None) or self._open(self.space.sample(self.rng)))

    def _sample_besides(self, taken: Taken) -> Task:
        """A task's other plays wait for later batches, since its group needs them all."""
        waiting = (tag for tag, (task, _) in self.due.items() if task not in taken)
        return self._issue(next(waiting, None) or self._open(taken.other()))

    def _open(self, task: Task) -> int:
        tag = self._schedule(task, self.attempts)
        self.visits.returned[tag] = []
        self.visits.forget_beyond(_MOST_OPEN_GROUPS)  # The oldest has lost an episode.
        return tag

    def _schedule(self, task: Task, plays: int) -> int:
        self.groups += 1
        self.due[self.groups] = replace(task, tag=self.groups), plays
        return self.groups

    def _issue(self, tag: int, plays: int = 1) -> Task:
        task, left = self.due[tag]
        self.due[tag] = task, left - plays
        if left <= plays:
            del self.due[tag]
        return task

    def update(self, episode: Episode) -> None:
        task, is_solved = episode.task, succeeded(episode, self.knowledge)
        if is_solved:
            self.visits.returned.pop(task.tag, None)
        elif task.tag in self.visits.returned and self.visits.add(task.tag, False):
            self._schedule(replace(task, start=self.rng.random()), self.attempts - 1)
            self._schedule(task, 1)

    def _update_group(self, attempts: list[Episode]) -> bool:
        """Each attempt is a play. Successes come first, so that a group with one earns no hint."""
        if (tag := attempts[0].task.tag) in self.due:
            self._issue(tag, plays=len(attempts) - 1)
        return super()._update_group(sorted(attempts, key=lambda each: not each.success))
