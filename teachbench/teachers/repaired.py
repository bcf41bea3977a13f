"""REPAIRED (Jiang et al., 2021; arXiv 2110.02439)."""

from copy import deepcopy
from typing import Annotated, ClassVar

import numpy as np

from teachbench.declare import Limit, Range, Smoke, configurable
from teachbench.tasks import Episode, Task, draw_seed
from teachbench.teachers import parts
from teachbench.teachers.bases.replay_settings import PAPER, ProbeSettings
from teachbench.teachers.common.base import services_of
from teachbench.teachers.common.regret.adversary import PAPER_DESIGNER, Designing
from teachbench.teachers.parts.scores import regret


@configurable
class Repaired(ProbeSettings, Designing):
    """Robust PLR on the levels of PAIRED's designer, with a buffer for each of the two students."""

    requires: tuple[str, ...] = ("probe", "rival")
    presets: ClassVar = {
        "paper": PAPER | PAPER_DESIGNER | {"replay_probability": 0.95},
        "laptop": {"temperature": 1.0, "entropy": 0.05},
    }
    state_fields = "rival_replay"

    replay_probability = 0.8
    batch: Annotated[int, Range(2), Limit(10**6), Smoke(4)] = 64

    def __post_init__(self) -> None:
        Designing.__post_init__(self)
        ProbeSettings.__post_init__(self)
        self.rival_replay = deepcopy(self.replay)
        self.rival_replay.rng = np.random.default_rng(draw_seed(self.rng))

    def sample(self) -> Task:
        while self.is_warming_up:
            self._scout()
        return self.replay.issue(self.replay.draw)

    def update(self, episode: Episode) -> None:
        self.replay.record([episode], self.knowledge)
        self.scouting.update(episode, self._scout)
        replay = self.rival_replay
        episodes = services_of(self).train_rival(lambda: replay.issue(replay.draw))
        replay.record(episodes, self.knowledge)

    def _scout(self) -> list[Episode]:
        """Probe a batch of designs with both students, and reward the designer with the regret."""
        services, levels = services_of(self), self.designer.propose(self.batch)
        probes = self.replay.probe(services.probe, levels, self.knowledge)
        student = _returns(probes)
        antagonist = _returns(self.rival_replay.probe(services.probe_rival, levels, self.knowledge))
        self._reward_designer(
            {
                number: regret(antagonist[level], student[level])
                for number, level in enumerate(levels)
                if level in antagonist and level in student
            }
        )
        return probes


def _returns(episodes: list[Episode]) -> dict[Task, list[float]]:
    visits = parts.group_by_task(episodes)
    return {task: [each.total_reward for each in visit] for task, visit in visits.items()}
