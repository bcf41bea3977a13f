"""WebRL's self-evolving curriculum (Qi et al., 2024; arXiv 2411.02337)."""

from statistics import fmean
from typing import Annotated

from teachbench.declare import Share, Smoke, configurable
from teachbench.errors import require
from teachbench.tasks import Episode, Task
from teachbench.teachers import parts
from teachbench.teachers.bases.evolving import EvolvingTeacher
from teachbench.teachers.bases.setting_types import Attempts
from teachbench.teachers.common.base import services_of
from teachbench.teachers.common.outcomes import succeeded


@configurable
class WebRl(EvolvingTeacher):
    """Trains on a set of tasks, and then on those variants of its failures that are within reach.

    Args:
        size: The tasks in a set, and the variants that are tried for the next.
        attempts: Probes of each variant.
        lowest_rate: A variant is kept if its probes succeed at least this often.
        highest_rate: A variant is dropped if they succeed more often than this.
    """

    requires = ("probe", "success_threshold")

    attempts: Annotated[Attempts, Smoke(2)] = 4
    lowest_rate: Share = 0.05
    highest_rate: Share = 0.75

    def __post_init__(self) -> None:
        super().__post_init__()
        attempts, lowest, highest = self.attempts, self.lowest_rate, self.highest_rate
        require(
            any(lowest <= wins / attempts <= highest for wins in range(attempts + 1)),
            f"no rate of {attempts} attempts lies from {lowest} to {highest}",
        )

    def sample(self) -> Task:
        services_of(self)  # Or else their lack would show only after a round of training.
        return super().sample()

    def update(self, episode: Episode) -> None:
        self.survey.record(episode.task, succeeded(episode, self.knowledge))

    def evolve(self, tasks: list[Task], outcomes: list[list[float]]) -> list[Task]:
        failed = [
            task for task, won in zip(tasks, outcomes, strict=True) for each in won if not each
        ]
        if not failed:
            return []
        parents = self.rng.integers(len(failed), size=self.size)
        variants = [self.space.mutate(failed[parent], self.rng) for parent in parents]
        visits = parts.probe_visits(services_of(self), variants, self.attempts, self.rng)
        return [variant for variant, visit in visits.items() if self._is_within_reach(visit)]

    def _is_within_reach(self, visit: list[Episode]) -> bool:
        rate = fmean([succeeded(episode, self.knowledge) for episode in visit])
        return len(visit) >= self.attempts and self.lowest_rate <= rate <= self.highest_rate
