"""SnapshotRL with S3RL's clusters and truncation (Zhao et al., 2024; arXiv 2403.00673)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from teachbench.settings import File
from teachbench.tasks import Task, TaskSpace, draw_seed
from teachbench.teachers.common.base import ReportingTeacher, Services, services_of
from teachbench.teachers.common.k_means import k_means
from teachbench.teachers.common.pool.catalogue import by_value
from teachbench.teachers.common.ranges import require_at_least, require_share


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
    state_fields = "is_solver episodes period cluster_count share step_limit clusters"

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        *,
        guide: Annotated[str | None, File("guide")] = None,
        episodes: int = 10,
        period: int = 10,
        clusters: int = 6,
        share: float = 0.1,
        step_limit: int = 100,
    ) -> None:
        super().__init__(space, seed)
        require_at_least(1, episodes=episodes, period=period, clusters=clusters)
        require_at_least(1, step_limit=step_limit)
        require_share(share=share)
        self.is_solver, self.episodes, self.period = not guide, episodes, period
        self.cluster_count, self.share, self.step_limit = clusters, share, step_limit
        self.clusters: list[list[Task]] | None = None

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
            if self.clusters is None:
                self.clusters = self._collect(services)
            if self.clusters:
                cluster = self.clusters[self.rng.integers(len(self.clusters))]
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
        count = min(self.cluster_count, len(set(values)))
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
