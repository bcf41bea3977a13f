"""Hints for tasks that always fail, after NuRL (Chen et al., 2025; arXiv 2509.25666)."""

from collections import deque
from dataclasses import replace

from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.base import Teacher
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.outcomes import succeeded
from teachbench.teachers.common.ranges import require_at_least

_MOST_OPEN_GROUPS = 10_000


class Nurl(Teacher):
    """Plays each task several times, and if all fail, as often again with a later start as a hint.

    Args:
        attempts: G, the plays of a task. Of the G further ones, all but one have the hint.
    """

    requires = ("start", "success_threshold")
    state_fields = "attempts queue failures groups"

    def __init__(self, space: TaskSpace, seed: int = 0, *, attempts: int = 4) -> None:
        super().__init__(space, seed)
        require_at_least(2, attempts=attempts)
        self.attempts, self.groups = attempts, 0
        self.queue: deque[Task] = deque()
        self.failures: dict[int, int] = {}
        """By the tag of each group that has had no success so far."""

    def sample(self) -> Task:
        return self.queue.popleft() if self.queue else self._open(self.space.sample(self.rng))

    def _open(self, task: Task) -> Task:
        self.groups += 1
        self.failures[self.groups] = 0
        self.failures.pop(self.groups - _MOST_OPEN_GROUPS, None)  # It has lost an episode.
        task = replace(task, tag=self.groups)
        self.queue += [task] * (self.attempts - 1)
        return task

    def _sample_besides(self, taken: Taken) -> Task:
        """A task's other plays wait for later batches, since its group needs them all."""
        for at, task in enumerate(self.queue):
            if task not in taken:
                del self.queue[at]
                return task
        return self._open(taken.other())

    def update(self, episode: Episode) -> None:
        task, is_solved = episode.task, succeeded(episode, self.knowledge)
        if (failures := self.failures.pop(task.tag, None)) is None or is_solved:
            return
        if failures + 1 < self.attempts:
            self.failures[task.tag] = failures + 1
        else:
            hinted = replace(task, tag="hint", start=self.rng.random())
            self.queue += [*[hinted] * (self.attempts - 1), replace(task, tag="retry")]

    def _update_group(self, attempts: list[Episode]) -> bool:
        """Successes come first, so that a group that has one earns no hint."""
        return super()._update_group(sorted(attempts, key=lambda each: not each.success))
