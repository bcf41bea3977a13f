"""The services that a teacher may call, in a run or in a user's own loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Protocol

import numpy as np
from gymnasium import Space

from teachbench.capabilities import not_in_own_loop
from teachbench.errors import require
from teachbench.interfaces import Design, Policy, Trajectory
from teachbench.rollout.collector import Collector
from teachbench.state import Stateful
from teachbench.tasks import Episode, Estimates, Task


class Agent(Protocol):
    """The part of a Student that services use. A user's Learner is adapted to it."""

    action_repeat: int

    def policy(self, rng: np.random.Generator, explore: bool = False) -> Policy: ...

    def critic(self, observations: np.ndarray) -> np.ndarray: ...

    def appraise(self, trajectories: Sequence[Trajectory]) -> list[Estimates]: ...


class Services(Stateful, ABC):
    """What the harness does for a teacher that lists it in `requires`.

    Runs and users' own loops share this class. Only a run has a guide or a second student.
    """

    transient: ClassVar[tuple[str, ...]] = ("_teacher", "_student")
    _previews_at_once = 1  # Each of a user's probe environments may normalise in its own way.

    def __init__(self, teacher: Any, student: Agent, rng: np.random.Generator) -> None:
        self._teacher, self._student, self._rng = teacher, student, rng

    @property
    @abstractmethod
    def steps(self) -> int:
        """Environment steps so far, scouting included. Always available."""

    @property
    @abstractmethod
    def budget(self) -> int:
        """The steps that the run will take. Always available."""

    def critic(self, observations: np.ndarray) -> np.ndarray:
        """Return the student's present estimate of each observation's value.

        Args:
            observations: One in each row, such as episodes' `first_observation`.
        """
        self._require("critic")
        return self._student.critic(observations)

    def preview(self, tasks: Sequence[Task]) -> np.ndarray:
        """Return each task's first observation, a row each. It costs no steps.

        Args:
            tasks: At least one.
        """
        self._require("preview")
        require(len(tasks), "preview needs at least one task")
        collector, rows = self._make_collector(), []
        for first in range(0, len(tasks), self._previews_at_once):
            some = tasks[first : first + self._previews_at_once]
            collector.start(list(range(len(some))), some)
            rows.append(collector.batch.observations[: len(some)].copy())
        return np.concatenate(rows)

    @abstractmethod
    def spaces(self) -> tuple[Space, Space]:
        """Return the spaces of observations and of actions. Needs "trajectories".

        A maze's observations are a Dict. In an episode they are flat rows, the `image` first.
        """

    def probe(self, tasks: Sequence[Task]) -> list[Episode]:
        """Let the student play each task once without learning. The steps count as scouting.

        A call spends at most a tenth of the budget, and no more than is left. Episodes in play
        are then cut short, and tasks not yet begun are omitted. A probe is unaided: a task with
        `assistance` is played, and comes back, without it.

        Args:
            tasks: What to play. List a task several times to have it played several times.
        """
        return self._probe("probe", self._student, tasks)

    def probe_drafts(self, count: int, steps: int, design: Design) -> list[list[Episode]]:
        """Let the student play blank mazes, whose cells `design` decides as they come into view.

        Needs "drafts". Returns each maze's episodes, whose task is the finished level. The student
        does not learn, and the steps are counted and limited as those of `probe` are.

        Args:
            count: The number of mazes, if the limit allows it.
            steps: The steps on each. Episodes restart on the same maze, and the last is cut short.
            design: Takes a `teachbench.interfaces.Sight`, and returns a cell and its kind for each
                row. It is also called before each of the student's steps, to no effect.
        """
        raise not_in_own_loop(self._teacher, "drafts")

    def guide_values(self, tasks: Sequence[Task]) -> list[np.ndarray]:
        """Let the guide play each task, and give its value before each step. Needs "guide" too.

        A solver's value is minus the steps that are left. The steps count as scouting, and are
        limited as those of `probe` are. A task that the guide has not begun has no values.

        Args:
            tasks: What to play, each once.
        """
        raise not_in_own_loop(self._teacher, "guide_values")

    def freeze_student(self) -> None:
        """From now on, a copy of the student as it is plays the tasks' `guided_steps`.

        Needs "frozen_student", in place of "guide". Before the first call, the copy is untrained.
        """
        raise not_in_own_loop(self._teacher, "frozen_student")

    def train_rival(self, sample: Callable[[], Task]) -> list[Episode]:
        """Train a second student on tasks from `sample` until it has had the student's steps.

        Needs "rival". The steps count as scouting. Returns the episodes that ended, often none.

        Args:
            sample: Gives the second student's next task, each time that it needs one.
        """
        raise not_in_own_loop(self._teacher, "rival")

    def probe_rival(self, tasks: Sequence[Task]) -> list[Episode]:
        """Like `probe`, played by the second student. Needs "rival".

        Args:
            tasks: What to play, each once.
        """
        raise not_in_own_loop(self._teacher, "rival")

    def _probe(
        self, service: str, student: Agent, tasks: Sequence[Task], explore: bool = True
    ) -> list[Episode]:
        self._require(service)
        collector, limit = self._probe_collector(), self._probe_limit()
        policy = student.policy(self._rng, explore=explore)
        unaided = [replace(task, assistance=0.0) if task.assistance else task for task in tasks]
        episodes = collector.play(policy, unaided, student.action_repeat, limit)
        self._count_scouting(service, episodes, limit)
        if "values" in collector.needs:
            episodes = collector.with_estimates(episodes, student.appraise)
        return [self._for_teacher(episode) for episode in episodes]

    def _probe_collector(self) -> Collector:
        return self._make_collector()

    @abstractmethod
    def _make_collector(self) -> Collector:
        """Make a collector on environments that nothing trains on."""

    @abstractmethod
    def _require(self, service: str) -> None:
        """Raise an InputError if the teacher may not use this service."""

    @abstractmethod
    def _probe_limit(self) -> int:
        """Return the most steps that a probe may take now."""

    @abstractmethod
    def _count_scouting(self, role: str, episodes: list[Episode], limit: int) -> None:
        """Add the steps of a probe that was allowed `limit` steps."""

    @abstractmethod
    def _for_teacher(self, episode: Episode) -> Episode:
        """Return the episode with the `success` that this teacher may see."""
