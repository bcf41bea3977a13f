"""ACCEL (Parker-Holder et al., 2022; arXiv 2203.01302)."""

from typing import ClassVar

from teachbench.tasks import Episode, Task
from teachbench.teachers.bases.replay_settings import ACCEL_PRESETS, EditSettings
from teachbench.teachers.common.base import services_of


class Accel(EditSettings):
    """Robust PLR that starts from simple levels, and probes mutants for as long as it replays."""

    presets: ClassVar = ACCEL_PRESETS

    def sample(self) -> Task:
        while self.is_warming_up:
            self._probe(self.new_levels())
        return self.replay.issue(self.replay.draw)

    def update(self, episode: Episode) -> None:
        self.replay.record([episode], self.knowledge)
        self.scouting.update(episode, lambda: self._probe(self.new_levels()))
        self.editor.update(episode, self._probe, self.space, self.rng)

    def _probe(self, tasks: list[Task]) -> list[Episode]:
        return self.replay.probe(services_of(self).probe, tasks, self.knowledge)
