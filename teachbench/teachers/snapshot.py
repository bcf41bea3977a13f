"""SnapshotRL with S3RL's clusters and truncation (Zhao et al., 2024; arXiv 2403.00673)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from teachbench.declare import Count, Share, Smoke, configurable
from teachbench.settings import File
from teachbench.tasks import Task, TaskSpace, draw_seed
from teachbench.teachers.bases.setting_types import Period
from teachbench.teachers.common.base import ReportingTeacher, Services, services_of
from teachbench.teachers.numerics.k_means import k_means
from teachbench.teachers.parts.tables import by_value


@configurable
class Snapshot(ReportingTeacher):
    """Begins training with short episodes from states that a guide passed through.

    Args:
        guide: The folder of a finished run, whose trained student is the guide and whose critic
            values the states. With none, the maze's solver.
        episodes: The number of drawn tasks that the guide plays.
        period: The steps between two snapshots.
        clusters: The number of clusters of the snapshots' values, which are drawn alike.
        share: The share of the budget, scouting included, after which episodes are ordinary.
        step_limit: The steps that the student plays from a snapshot.
    """

    requires = ("guide", "guide_values", "step_limit")
    state_fields = "is_solver snapshots"
    transient = ("guide",)

    guide: Annotated[str | None, File("guide")] = None
    episodes: Annotated[Count, Smoke(2)] = 10
    period: Annotated[Period, Smoke(2)] = 10
    clusters: Count = 6
    share: Annotated[Share, Smoke(0.3)] = 0.1
    step_limit: Annotated[Count, Smoke(10)] = 100

    def __post_init__(self) -> None:
        self.is_solver = not self.guide
        self.snapshots: list[list[Task]] | None = None  # By cluster.

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return cls.requires if settings.get("guide") else (*cls.requires, "start")

    @classmethod
    def load_kernels(cls, space: TaskSpace) -> None:
        """Compile or load its kernels now. A sweep asks for this before its workers fork."""
        k_means(np.zeros((1, 1)), 1, seed=0)

    def sample(self) -> Task:
        services = services_of(self)
        if services.steps < self.share * services.budget:
            if self.snapshots is None:
                self.snapshots = self._collect(services)
            if self.snapshots:
                cluster = self.snapshots[self.rng.integers(len(self.snapshots))]
                return cluster[self.rng.integers(len(cluster))]
        return self.space.sample(self.rng)

    def _collect(self, services: Services) -> list[list[Task]]:
        tasks = [self.space.sample(self.rng) for _ in range(self.episodes)]
        snapshots, values = [], []
        for task, along in zip(tasks, services.guide_values(tasks), strict=True):
            for step in range(0, len(along), self.period):
                snapshots.append(self._restored(task, step, along))
                values.append(along[step])
        if not snapshots:
            return []
        count = min(self.clusters, len(set(values)))
        clusters = by_value(k_means(np.array(values)[:, None], count, draw_seed(self.rng)))
        means = [float(np.mean(np.take(values, cluster))) for cluster in clusters]
        self.news = {"kind": "clusters", "values": means, "sizes": list(map(len, clusters))}
        return [[snapshots[at] for at in cluster] for cluster in clusters]

    def _restored(self, task: Task, step: int, values: np.ndarray) -> Task:
        """A maze can begin anywhere. A walker has its pose and speed only if the guide replays."""
        if self.is_solver:  # Its values are minus the steps that are left.
            start = float(1 - values[step] / values[0])
            return replace(task, tag="snapshot", start=start, step_limit=self.step_limit)
        return replace(task, tag="snapshot", guided_steps=step, step_limit=step + self.step_limit)
