"""Teachers that order their pool from easy to hard."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np

from teachbench.declare import Count, Smoke, configurable
from teachbench.knowledge import MissingKnowledge
from teachbench.teachers import parts
from teachbench.teachers.bases.setting_types import Attempts, Batch
from teachbench.teachers.common.base import Services, Teacher, services_of


@configurable
class RankingTeacher(Teacher):
    """Takes each item's difficulty from an expert, or estimates it by probing the student.

    Args:
        pool_size: The number of draws that become the pool, where the space is not one already.
        difficulty: `expert` takes `Knowledge.difficulty`, which needs knowledge `high`. `probe`
            needs only `low`: an item is as hard as the student's mean return on its arm is low.
        probes: With `difficulty=probe`, how many times in a run the student is probed.
        probe_arms: The number of arms that are probed, where the pool has no groups.
        probe_episodes: Tasks that the student plays of each arm in a probe.
    """

    requires = ("difficulty", "success_threshold")
    state_fields = "catalogue probes_done arms"

    pool_size: Annotated[Batch, Smoke(200)] = 10_000
    difficulty: Literal["expert", "probe"] = "expert"
    probes: Count = 5
    probe_arms: Count = 16
    probe_episodes: Attempts = 4

    def __post_init__(self) -> None:
        self.catalogue = parts.TaskTable(self.space, self.pool_size, self.rng)
        if self.difficulty == "expert":
            self.probes = 0
        self.probes_done = 0
        self.arms = self.catalogue.arms(self.probe_arms) if self.probes else []

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        is_probed = settings.get("difficulty") == "probe"
        return ("probe", "success_threshold") if is_probed else cls.requires

    @abstractmethod
    def rank(self, difficulties: np.ndarray) -> None:
        """Take these as the items' difficulties from now on."""

    def known_difficulties(self) -> np.ndarray:
        catalogue = self.catalogue
        if self.probes:
            return np.zeros(catalogue.size)
        if (known := catalogue.difficulties(self.knowledge.difficulty)) is not None:
            return known
        raise MissingKnowledge(
            f"{type(self).__name__} needs to know which tasks are easy: give a pool difficulties "
            "(range(len(items)) if it lists the easiest first), or make the teacher with "
            "knowledge=teachbench.Knowledge(easy_start=...) or Knowledge(difficulty=...)"
        )

    def probe_if_due(self) -> None:
        if self.probes_done < self.probes:
            services = services_of(self)
            if services.steps * self.probes >= services.budget * self.probes_done:
                self.probes_done += 1
                self._probe(services)

    def _probe(self, services: Services) -> None:
        """An item is as hard as its arm's mean return is low. An unplayed arm is the hardest."""
        order = np.tile(self.rng.permutation(len(self.arms)), self.probe_episodes).tolist()
        tasks = [self.catalogue.draw(self.arms[arm], self.rng, arm) for arm in order]
        returns: dict[int, list[float]] = {}
        for episode in services.probe(tasks):
            returns.setdefault(episode.task.tag, []).append(episode.total_reward)
        if returns:
            means = {arm: float(np.mean(each)) for arm, each in returns.items()}
            difficulties = np.full(self.catalogue.size, -min(means.values()))
            for arm, mean in means.items():
                difficulties[self.arms[arm]] = -mean
            self.rank(difficulties)
