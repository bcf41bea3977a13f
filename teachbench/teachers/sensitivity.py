"""Our analogue of CASSL (Murali et al., 2017; arXiv 1708.01354), on a task's parameters."""

import math
from statistics import fmean
from typing import Annotated, Any

import numpy as np

from teachbench.declare import Duration, Range, Share, Smoke, configurable
from teachbench.errors import require
from teachbench.tasks import Episode, Task, draw_seed
from teachbench.teachers.common.base import ReportingTeacher
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.box import BoxTeacher
from teachbench.teachers.common.clock import Clock
from teachbench.teachers.common.outcomes import return_of
from teachbench.teachers.parts.measuring import EvaluationRound


@configurable
class Sensitivity(BoxTeacher, ReportingTeacher):
    """Opens the parameters one by one, beginning with the one that interacts least with the rest.

    Args:
        rows: The tasks in each of the matrices A and B. With d parameters, the analysis takes
            (d + 2) · `rows` training episodes.
        warm_up: The share of the run that is spent on the easy start before the analysis, so that
            the student's returns can tell tasks apart.
        duration: The share of the run after which every parameter is open.
        horizon: The number of episodes that counts as the whole run. With none, the budget's steps
            do.
    """

    requires = ("box", "easy_start")
    state_fields = "clock start survey opens_at"

    rows: Annotated[int, Range(2), Smoke(2)] = 64
    warm_up: Share = 0.1
    duration: Share = 0.5
    horizon: Duration | None = None

    def __post_init__(self) -> None:
        message = f"warm_up must be below duration, which is {self.duration}"
        require(self.warm_up < self.duration, message)
        self.clock = Clock(self.horizon)
        self.start = self.easiest()
        self.survey = EvaluationRound(plays=1)
        self.survey.begin(self._design())
        self.opens_at: np.ndarray | None = None  # For each parameter, a share of the run.

    def _design(self) -> list[Task]:
        """Return the Saltelli design, row by row: A, B and each C_i. A row's tasks share a seed.

        They are played in turn, so that they meet nearly the same student.
        """
        tasks, swaps = [], np.eye(self.space.dims, dtype=bool)[self.free]
        for _ in range(self.rows):
            a, b = (self.space.sample(self.rng).params for _ in range(2))
            points, seed = [a, b, *np.where(swaps, b, a)], draw_seed(self.rng)
            made = (self.space.task(point, self.rng) for point in points)
            tasks += [Task(task.params, seed, names=task.names) for task in made]
        return tasks

    def sample(self) -> Task:
        now = self.clock.elapsed(self.services)
        if now < self.warm_up:
            return self.space.task(self.start, self.rng)
        if not self.survey.is_over:
            return self.survey.issue()
        if self.opens_at is None:
            self.opens_at = self._schedule(now)
        drawn = self.space.low + self.space.widths * self.rng.random(self.space.dims)
        return self.space.task(np.where(self.opens_at <= now, drawn, self.start), self.rng)

    def _in_place_of(self, repeat: Task, taken: Taken) -> Task:
        return taken.near(repeat)

    def update(self, episode: Episode) -> None:
        self.clock.count_episode()
        self.survey.record(episode.task, return_of(episode))

    def _update_group(self, attempts: list[Episode]) -> bool:
        """Record a group's mean return, since the analysis keeps one return per task."""
        self.survey.record(attempts[0].task, fmean(map(return_of, attempts)))
        return super()._update_group(attempts)

    def _schedule(self, now: float) -> np.ndarray:
        returns = [each[0] if each else math.nan for each in self.survey.outcomes]
        first, total = sobol_indices(np.reshape(returns, (self.rows, -1)))
        order = self.free.nonzero()[0][np.argsort(total - first, kind="stable")]
        opens_at = np.zeros(self.space.dims)
        opens_at[order] = np.linspace(min(now, self.duration), self.duration, len(order))
        shown: dict[str, Any] = {"first": first.round(9).tolist(), "total": total.round(9).tolist()}
        self.news = {"kind": "sensitivity", "order": [self.space.names[i] for i in order], **shown}
        return opens_at


def sobol_indices(returns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first-order and total Sobol indices, S_i and T_i.

    The columns of `returns` are f(A), f(B), f(C_1), ... NaN stands for a lost episode.
    """
    centred = returns - np.nanmean(returns)  # An offset would only add noise to S.
    a, b, c = centred[:, :1], centred[:, 1:2], centred[:, 2:]
    variance = np.nanvar(returns) or 1
    return _means(b * (c - a)) / variance, _means((a - c) ** 2) / (2 * variance)


def _means(table: np.ndarray) -> np.ndarray:
    return np.nansum(table, axis=0) / np.maximum(np.isfinite(table).sum(axis=0), 1)
