"""Ways of measuring a task: by probes, or by training on it."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from teachbench.declare import Count, NonNegative
from teachbench.settings import convert
from teachbench.state import Stateful
from teachbench.tasks import Episode, Task
from teachbench.teachers.common.base import Services

QUORUM = 0.9
"""The share of a set's episodes that must be back before it is judged, since some are lost."""


class Visits(Stateful):
    """Collects several attempts at each task, which may come back late and in any order.

    `returned` maps the key of each incomplete visit to its outcomes so far.

    Args:
        attempts: Episodes in a visit.
    """

    state_fields = "attempts to_issue returned"

    def __init__(self, attempts: int) -> None:
        self.attempts = convert(attempts, Count, "attempts")
        self.to_issue: list[Task] = []
        self.returned: dict[Any, list[Any]] = {}

    def issue(self, choose: Callable[[], Task]) -> Task:
        """Return the next attempt of the present visit, or the first at the task `choose()`."""
        if not self.to_issue:
            self.to_issue = self.repeat([choose()])
        return self.to_issue.pop()

    def repeat(self, tasks: Iterable[Task]) -> list[Task]:
        """List each task once for each attempt, as `services.probe` takes them."""
        return [task for task in tasks for _ in range(self.attempts)]

    def add(self, key: Hashable, outcome: Any) -> list[Any]:
        """Add an outcome under a task or a tag. Return the visit if it is complete, or else []."""
        visit = self.returned.setdefault(key, [])
        visit.append(outcome)
        return self.returned.pop(key) if len(visit) == self.attempts else []

    def forget_beyond(self, count: int) -> None:
        """Keep the `count` incomplete visits with the highest keys, such as the newest tags."""
        while len(self.returned) > count:
            del self.returned[min(self.returned)]


def group_by_task(episodes: Iterable[Episode]) -> dict[Task, list[Episode]]:
    """Group episodes into visits, in the order of each task's first episode."""
    visits: dict[Task, list[Episode]] = {}
    for episode in episodes:
        visits.setdefault(episode.task, []).append(episode)
    return visits


def probe_visits(
    services: Services, tasks: Sequence[Task], attempts: int, rng: np.random.Generator | None = None
) -> dict[Task, list[Episode]]:
    """Play each task `attempts` times without learning, and return its episodes.

    A probe may be cut short, and the last tasks then have fewer episodes or no entry. With `rng`
    the tasks are shuffled first.
    """
    ordered = tasks if rng is None else [tasks[place] for place in rng.permutation(len(tasks))]
    return group_by_task(services.probe(Visits(attempts).repeat(ordered)))


class ProbeBudget(Stateful):
    """Keeps the steps that are probed in proportion to the steps that are trained on.

    Args:
        ratio: Steps of probing for each step of training.
    """

    state_fields = "ratio owed"

    def __init__(self, ratio: float) -> None:
        self.ratio = convert(ratio, NonNegative, "ratio")
        self.owed = 0.0

    def update(self, episode: Episode, probe: Callable[[], list[Episode]]) -> None:
        """Count a training episode. If steps are then due, call `probe` and count its episodes."""
        self.owed += episode.length * self.ratio
        if self.owed > 0:
            self.owed -= sum(each.length for each in probe())


class EvaluationRound(Stateful):
    """Measures a set of tasks by training on it. `outcomes[i]` lists the outcomes of `tasks[i]`.

    While it waits it issues the set again, first the tasks with the fewest outcomes. That makes up
    for lost episodes, and for tasks that a batch skipped as repeats.

    Args:
        plays: How many times in a row each task is issued, and the most outcomes kept of it.
    """

    state_fields = "plays number tasks outcomes order issued back"

    def __init__(self, plays: int) -> None:
        self.plays = convert(plays, Count, "plays")
        self.number = self.issued = self.back = 0
        self.tasks: list[Task] = []
        self.outcomes: list[list[Any]] = []
        self.order: list[int] = []

    def begin(self, tasks: Sequence[Task]) -> None:
        """Start a round on these tasks. Episodes of the earlier ones no longer count."""
        self.number += 1
        self.tasks = [
            Task(task.params, task.seed, (self.number, place), task.names, row=task.row)
            for place, task in enumerate(tasks)
        ]
        self.outcomes = [[] for _ in tasks]
        self.issued = self.back = 0

    @property
    def is_over(self) -> bool:
        """Whether nine in ten of the round's episodes are back, or no round has begun."""
        return self.back >= QUORUM * self.plays * len(self.tasks)

    def issue(self) -> Task:
        """Return the next task, tagged with its round and its place."""
        turn = self.issued % (self.plays * len(self.tasks))
        if turn == 0:
            self.order = sorted(range(len(self.tasks)), key=lambda at: len(self.outcomes[at]))
        self.issued += 1
        return self.tasks[self.order[turn // self.plays]]

    def skip_repeats(self) -> None:
        """Skip the remaining plays of the task last issued, which the caller will make."""
        self.issued += -self.issued % self.plays

    def record(self, task: Task, outcome: Any) -> None:
        """Keep an outcome, if its task is of this round and still lacks some."""
        if not (isinstance(task.tag, tuple) and task.tag[0] == self.number):
            return
        if len(outcomes := self.outcomes[task.tag[1]]) < self.plays:
            outcomes.append(outcome)
            self.back += 1
