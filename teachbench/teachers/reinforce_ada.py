"""Reinforce-Ada's stopping rule (Xiong et al., 2025; arXiv 2510.04996)."""

from collections import deque
from dataclasses import dataclass
from typing import Annotated, Literal

from teachbench.declare import Count, Smoke, configurable
from teachbench.state import record
from teachbench.tasks import Episode, Task
from teachbench.teachers import parts
from teachbench.teachers.bases.setting_types import Attempts
from teachbench.teachers.common.base import Teacher
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.outcomes import succeeded

_MOST_OPEN_VISITS = 5000


@record("visit")
@dataclass
class Visit:
    """What has come back of one task so far."""

    rounds: int = 0
    successes: int = 0
    failures: int = 0


@configurable
class ReinforceAda(Teacher):
    """Draws tasks uniformly, and plays each in rounds until it has both succeeded and failed.

    Args:
        rule: `balanced` leaves a task after 2 successes and 2 failures, and `positive` after 1
            success.
        attempts: The episodes of a round. A group of attempts is a round, whatever its size.
        rounds: The most rounds on one task.
    """

    requires = ("success_threshold",)
    state_fields = "drawn visits due round"
    _counts_issued_only = True

    rule: Literal["balanced", "positive"] = "balanced"
    attempts: Annotated[Attempts, Smoke(4)] = 8
    rounds: Annotated[Count, Smoke(2)] = 4

    def __post_init__(self) -> None:
        self.drawn = 0
        self.visits: dict[int, Visit] = {}
        self.due: deque[Task] = deque()  # Tasks that are due another round.
        self.round = parts.Visits(self.attempts)

    def sample(self) -> Task:
        return self.round.issue(
            lambda: self.due.popleft() if self.due else self._open(self.space.sample(self.rng))
        )

    def _open(self, task: Task) -> Task:
        self.drawn += 1
        self.visits[self.drawn] = Visit()
        self.visits.pop(self.drawn - _MOST_OPEN_VISITS, None)  # It must have lost an episode.
        return Task(task.params, task.seed, self.drawn, task.names, row=task.row)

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
        """Return a task that is due a round, or a new one. The caller makes the attempts."""
        for place, task in enumerate(self.due):
            if task not in taken:
                del self.due[place]
                return task
        return self._open(taken.other())

    def _update_group(self, attempts: list[Episode]) -> bool:
        task = attempts[0].task
        self.round.to_issue = [each for each in self.round.to_issue if each.tag != task.tag]
        for episode in attempts:
            visit = self._count(episode)
        if visit:
            self._end_round(task, visit)
        return True
