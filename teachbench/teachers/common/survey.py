"""Measuring a set of tasks by training on it."""

from collections.abc import Sequence

from teachbench.state import Stateful
from teachbench.tasks import Task

_QUORUM = 0.9


class Survey(Stateful):
    """Issues each task `plays` times in a row, and keeps that many outcomes of it.

    It starts over while it waits, with the tasks that have the fewest outcomes. That makes up for
    lost episodes, and for tasks that a batch passed over as repeats.
    """

    state_fields = "plays number tasks outcomes order issued back"

    def __init__(self, plays: int) -> None:
        self.plays = plays
        self.number = self.issued = self.back = 0
        self.tasks: list[Task] = []
        self.outcomes: list[list[float]] = []
        self.order: list[int] = []

    def begin(self, tasks: Sequence[Task]) -> None:
        """Turn to these tasks. Episodes of the earlier ones no longer count."""
        self.number += 1
        self.tasks = [
            Task(task.params, task.seed, (self.number, place), task.names)
            for place, task in enumerate(tasks)
        ]
        self.outcomes = [[] for _ in tasks]
        self.issued = self.back = 0

    @property
    def is_over(self) -> bool:
        """Whether a quorum of its episodes is back, as it is before there are any tasks."""
        return self.back >= _QUORUM * self.plays * len(self.tasks)

    def issue(self) -> Task:
        turn = self.issued % (self.plays * len(self.tasks))
        if turn == 0:
            self.order = sorted(range(len(self.tasks)), key=lambda at: len(self.outcomes[at]))
        self.issued += 1
        return self.tasks[self.order[turn // self.plays]]

    def skip_repeats(self) -> None:
        """Leave the task that was last issued, whose other plays are the caller's to make."""
        self.issued += -self.issued % self.plays

    def record(self, task: Task, outcome: float) -> None:
        if not (isinstance(task.tag, tuple) and task.tag[0] == self.number):
            return
        if len(outcomes := self.outcomes[task.tag[1]]) < self.plays:
            outcomes.append(outcome)
            self.back += 1
