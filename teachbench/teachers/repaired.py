"""REPAIRED (Jiang et al., 2021; arXiv 2110.02439)."""

from copy import deepcopy
from typing import Any, ClassVar

import numpy as np

from teachbench.tasks import Episode, Task, TaskSpace, draw_seed
from teachbench.teachers.common.base import services_of
from teachbench.teachers.common.ranges import require_at_least
from teachbench.teachers.common.regret.adversary import PAPER_DESIGNER, Designing
from teachbench.teachers.common.regret.scores import regret
from teachbench.teachers.plr import PAPER, RobustPlr


class Repaired(RobustPlr, Designing):
    """Robust PLR on the levels of PAIRED's designer, with a buffer for each of the two students.

    Args:
        replay_probability: New levels are probed for 1 − `replay_probability` steps for every
            `replay_probability` that are replayed.
        **settings: Those of `RobustPlr` and of `Designing`.
    """

    requires: tuple[str, ...] = ("probe", "rival")
    presets: ClassVar = {
        "paper": PAPER | PAPER_DESIGNER | {"replay_probability": 0.95},
        "laptop": {"temperature": 1.0, "entropy": 0.05},
    }
    state_fields = "rival_replay"

    def __init__(
        self, space: TaskSpace, seed: int = 0, *, replay_probability: float = 0.8, **settings: Any
    ) -> None:
        super().__init__(space, seed, replay_probability=replay_probability, **settings)
        require_at_least(2, batch=self.batch)
        self.rival_replay = deepcopy(self.replay)
        self.rival_replay.rng = np.random.default_rng(draw_seed(self.rng))

    def update(self, episode: Episode) -> None:
        super().update(episode)
        replay = self.rival_replay
        episodes = services_of(self).train_rival(lambda: replay.issue(replay.draw))
        replay.note(episodes, self.knowledge)

    def _scout(self) -> list[Episode]:
        levels = self.designer.propose(self.batch)
        probes = self._probe(levels)
        episodes = services_of(self).probe_rival(self.rival_replay.visits(levels))
        self.rival_replay.note_probes(episodes, self.knowledge)
        student, rival = _returns(probes), _returns(episodes)
        self._reward_designer(
            {
                number: regret(rival[level], student[level])
                for number, level in enumerate(levels)
                if level in rival and level in student
            }
        )
        return probes


def _returns(episodes: list[Episode]) -> dict[Task, list[float]]:
    returns: dict[Task, list[float]] = {}
    for episode in episodes:
        returns.setdefault(episode.task, []).append(episode.total_reward)
    return returns
