"""Teachers that order their pool from easy to hard."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from teachbench.knowledge import Knowledge, MissingKnowledge
from teachbench.tasks import TaskSpace
from teachbench.teachers.common.base import Services, Teacher, services_of
from teachbench.teachers.common.pool.catalogue import Catalogue
from teachbench.teachers.common.ranges import require_at_least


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
    state_fields = "catalogue probes probe_episodes probes_done arms"

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        knowledge: Knowledge | None = None,
        *,
        pool_size: int = 10_000,
        difficulty: Literal["expert", "probe"] = "expert",
        probes: int = 5,
        probe_arms: int = 16,
        probe_episodes: int = 4,
    ) -> None:
        super().__init__(space, seed, knowledge)
        require_at_least(1, probes=probes, probe_arms=probe_arms, probe_episodes=probe_episodes)
        self.catalogue = Catalogue(space, pool_size, self.rng)
        self.probes = probes if difficulty == "probe" else 0
        self.probe_episodes, self.probes_done = probe_episodes, 0
        self.arms = self.catalogue.arms(probe_arms) if self.probes else []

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
