"""PAIRED (Dennis et al., 2020)."""

from collections.abc import Sequence
from typing import ClassVar

from teachbench.declare import configurable
from teachbench.tasks import Episode, Task
from teachbench.teachers.common.base import services_of
from teachbench.teachers.common.regret.adversary import PAPER_ROUNDS, RIVAL, Adversary
from teachbench.teachers.parts.scores import flexible_regret, regret


@configurable
class Paired(Adversary):
    """A designer rewarded for regret: levels on which an antagonist beats the student.

    Args:
        flexible: On each level, the student with the higher best return is the antagonist.
            Otherwise the rival always is.
    """

    requires = ("rival",)
    presets: ClassVar = {
        "paper": PAPER_ROUNDS,
        "high-entropy": {"entropy": 0.01},
        "laptop": {"entropy": 0.05, "flexible": True, "level_steps": 128},
    }
    students = 2
    paper_has_memory = True

    flexible: bool = False

    def sample(self) -> Task:
        services_of(self)
        return super().sample()

    def update(self, episode: Episode) -> None:
        for played in services_of(self).train_rival(lambda: self._next_level(RIVAL)):
            self._note(RIVAL, played)
        super().update(episode)

    def _reward(self, *returns: Sequence[float]) -> float:
        student, rival = returns
        return flexible_regret(student, rival) if self.flexible else regret(rival, student)
