"""The minimax adversary: the baseline of Dennis et al. (2020)."""

from collections.abc import Sequence
from typing import ClassVar

from teachbench.teachers.common.regret.adversary import PAPER_ROUNDS, Adversary


class Minimax(Adversary):
    """A designer that is rewarded for levels on which the student does badly."""

    presets: ClassVar = {"paper": PAPER_ROUNDS | {"entropy": 0.01}}

    def _reward(self, *returns: Sequence[float]) -> float:
        (student,) = returns
        return -max(student)
