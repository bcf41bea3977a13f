"""Prioritized Level Replay (Jiang et al., 2021; arXiv 2010.03934) and Robust PLR (2110.02439)."""

from typing import ClassVar

from teachbench.tasks import Episode, Task
from teachbench.teachers.bases.replay_settings import (
    LAPTOP,
    PAPER,
    PAPER_WALKER,
    ProbeSettings,
    ReplaySettings,
)
from teachbench.teachers.common.base import services_of


class Plr(ReplaySettings):
    """Trains on new levels, and replays those that score highest or have waited longest."""

    presets: ClassVar = {"paper": PAPER, "paper-walker": PAPER_WALKER, "laptop": LAPTOP}

    def sample(self) -> Task:
        return self.replay.issue(self._choose)

    def update(self, episode: Episode) -> None:
        self.replay.record([episode], self.knowledge)

    def _choose(self) -> Task:
        is_ready = len(self.replay.buffer) >= self.min_levels
        if is_ready and self.rng.random() < self.replay_probability:
            return self.replay.draw()
        return self.space.sample(self.rng)


class RobustPlr(ProbeSettings):
    """PLR that scores new levels by probing, so that the student trains on replayed ones alone."""

    presets: ClassVar = {
        "paper": PAPER | {"batch": 32},
        "paper-walker": PAPER_WALKER | {"batch": 16},
        "laptop": LAPTOP,
    }

    def sample(self) -> Task:
        while self.is_warming_up:
            self._scout()
        return self.replay.issue(self.replay.draw)

    def update(self, episode: Episode) -> None:
        self.replay.record([episode], self.knowledge)
        self.scouting.update(episode, self._scout)

    def _scout(self) -> list[Episode]:
        levels = [self.space.sample(self.rng) for _ in range(self.batch)]
        return self.replay.probe(services_of(self).probe, levels, self.knowledge)
