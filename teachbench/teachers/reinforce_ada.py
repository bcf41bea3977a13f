"""Reinforce-Ada's stopping rule (Xiong et al., 2025; arXiv 2510.04996)."""

from collections import deque
from dataclasses import dataclass
from typing import Literal

from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.base import Teacher
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.outcomes import succeeded
from teachbench.teachers.common.ranges import require_at_least

_MOST_OPEN_VISITS = 5000


@dataclass
class Visit:
    """What has come back of one task so far."""

    rounds: int = 0
    successes: int = 0
    failures: int = 0


class ReinforceAda(Teacher):
    """Draws tasks uniformly, and plays each in rounds until it has both succeeded and failed.

    Args:
        rule: `balanced` leaves a task after 2 successes and 2 failures, and `positive` after 1
            success.
        attempts: The episodes of a round. A group of attempts is a round, whatever its size.
        rounds: The most rounds on one task.
    """

    requires = ("success_threshold",)
    state_fields = "rule attempts rounds drawn visits due playing"

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        *,
        rule: Literal["balanced", "positive"] = "balanced",
        attempts: int = 8,
        rounds: int = 4,
    ) -> None:
        super().__init__(space, seed)
        require_at_least(1, attempts=attempts, rounds=rounds)
        self.rule, self.attempts, self.rounds = rule, attempts, rounds
        self.drawn = 0
        self.visits: dict[int, Visit] = {}
        self.due: deque[Task] = deque()  # Tasks that are owed another round.
        self.playing: list[Task] = []  # What is left to issue of the present round.

    def sample(self) -> Task:
        if not self.playing:
            task = self.due.popleft() if self.due else self._open(self.space.sample(self.rng))
            self.playing = [task] * self.attempts
        return self.playing.pop()

    def _open(self, task: Task) -> Task:
        self.drawn += 1
        self.visits[self.drawn] = Visit()
        self.visits.pop(self.drawn - _MOST_OPEN_VISITS, None)  # It must have lost an episode.
        return Task(task.params, task.seed, self.drawn, task.names)

    def update(self, episode: Episode) -> None:
        visit = self._count(episode)
        if visit and (visit.successes + visit.failures) % self.attempts == 0:
            self._end_round(episode.task, visit)

    def _count(self, episode: Episode) -> Visit | None:
        won = succeeded(episode, self.knowledge)
        if visit := self.visits.get(episode.task.tag):
            visit.successes += won
            visit.failures += not won
        return visit

    def _end_round(self, task: Task, visit: Visit) -> None:
        visit.rounds += 1
        if self.rule == "balanced":
            has_signal = visit.successes >= 2 and visit.failures >= 2
        else:
            has_signal = visit.successes >= 1
        if has_signal or visit.rounds >= self.rounds:
            del self.visits[task.tag]
            self.log(rounds=visit.rounds)
        else:
            self.due.append(task)

    def _sample_besides(self, taken: Taken) -> Task:
        """A task that is owed a round, or else a new one. The caller makes the attempts."""
        for place, task in enumerate(self.due):
            if task not in taken:
                del self.due[place]
                return task
        return self._open(taken.other())

    def _update_group(self, attempts: list[Episode]) -> bool:
        task = attempts[0].task
        self.playing = [each for each in self.playing if each.tag != task.tag]
        for episode in attempts:
            visit = self._count(episode)
        if visit:
            self._end_round(task, visit)
        return True
