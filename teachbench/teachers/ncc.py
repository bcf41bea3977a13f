"""NCC (Monette et al., RLC 2025; arXiv 2505.20659): NCC-Learn and NCC-Reg."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from teachbench.errors import require
from teachbench.kernels.compiling import kernel
from teachbench.kernels.elementary import exp, log
from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.base import ReportingTeacher, services_of
from teachbench.teachers.common.outcomes import succeeded
from teachbench.teachers.common.probing import probe_visits
from teachbench.teachers.common.ranges import require_at_least, require_positive
from teachbench.teachers.common.regret.scores import NEEDS, exact_regret, learnability
from teachbench.teachers.common.sampling import choose_proportionally

_RATE_AND_ENTROPY = {"learnability": (0.1, 0.05), "exact-regret": (0.005, 0.032)}
_LEAST_ODDS = 1e-5
_LARGEST_BUFFER = 50_000  # Whose least odds already add up to one half.
_PAPER = {"capacity": 4000, "batch": 256, "attempts": 5, "period": 65_536, "scouting": None}


def project(point: np.ndarray) -> np.ndarray:
    """Π: the nearest point that adds up to 1 and is nowhere below the least odds."""
    falling = np.sort(point)[::-1]
    spare = 1 - _LEAST_ODDS * len(point)
    shift = ((falling.cumsum() - spare) / np.arange(1, len(point) + 1)).max()
    return np.maximum(point - shift, 0) + _LEAST_ODDS


@kernel
def _climb(
    point: np.ndarray, squares: np.ndarray, scores: np.ndarray, rate: float, entropy: float
) -> None:
    """NumPy's log and power vary by processor in the last digit, which the ascent magnifies."""
    for i in range(len(point)):
        gradient = scores[i] - entropy * (1 + log(point[i]))
        squares[i] += gradient * gradient
        point[i] += rate * gradient * exp(-0.4 * log(squares[i] + 1e-7))


class Ncc(ReportingTeacher):
    """Learns its odds y on a buffer of levels by gradient ascent on y·score + α·entropy(y).

    Args:
        score: `learnability` is NCC-Learn, and `exact-regret` NCC-Reg.
        capacity: The levels in the buffer.
        batch: New levels that compete for a place at each rescoring.
        attempts: Episodes behind a level's score.
        period: Trained steps between steps of the ascent.
        scouting: Rescoring waits until it has cost at most this many steps for each that is trained
            on. With none, it comes before every step of the ascent.
        learning_rate: η. With none, 0.1, or 0.005 for `exact-regret`.
        entropy: α. With none, 0.05, or 0.032 for `exact-regret`.
    """

    requires: tuple[str, ...] = ("probe",)
    presets: ClassVar = {
        "paper": _PAPER,
        "paper-regret": _PAPER | {"score": "exact-regret"},
        "laptop": {"capacity": 512, "batch": 256, "attempts": 2},
    }
    state_fields = """score batch attempts period scouting learning_rate entropy levels scores odds
        squares in_use trained ascents next_rescoring"""

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        *,
        score: Literal["learnability", "exact-regret"] = "learnability",
        capacity: int = 128,
        batch: int = 64,
        attempts: int = 4,
        period: int = 8192,
        scouting: float | None = 0.5,
        learning_rate: float | None = None,
        entropy: float | None = None,
    ) -> None:
        super().__init__(space, seed)
        require(
            1 <= capacity <= _LARGEST_BUFFER,
            f"capacity must be from 1 to {_LARGEST_BUFFER}, not {capacity}",
        )
        require_at_least(0, batch=batch, entropy=entropy)
        require_at_least(2 if score == "learnability" else 1, attempts=attempts)
        require_positive(period=period, scouting=scouting, learning_rate=learning_rate)
        self.score, self.batch, self.attempts = score, batch, attempts
        self.period, self.scouting = period, scouting
        usual_rate, usual_entropy = _RATE_AND_ENTROPY[score]
        self.learning_rate = learning_rate or usual_rate
        self.entropy = usual_entropy if entropy is None else entropy
        self.levels = [space.sample(self.rng) for _ in range(capacity)]
        self.scores = np.zeros(capacity)
        self.odds = np.full(capacity, 1 / capacity)
        self.squares = np.full(capacity, 0.1)
        self.in_use = self.levels, self.odds
        self.trained = self.ascents = self.next_rescoring = 0

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return (*cls.requires, *NEEDS[settings.get("score", "learnability")])

    def sample(self) -> Task:
        if self.trained >= self.ascents * self.period:
            self.ascents = self.trained // self.period + 1
            # Teacher and student step at once, so the student gets what was there before.
            self.in_use = self.levels.copy(), self.odds
            if self.trained >= self.next_rescoring:
                self._rescore()
            self._ascend()
        levels, odds = self.in_use
        return levels[choose_proportionally(odds, self.rng)]

    def update(self, episode: Episode) -> None:
        self.trained += episode.length

    def _ascend(self) -> None:
        point = self.odds.copy()
        _climb(point, self.squares, self.scores, self.learning_rate, self.entropy)
        self.odds = project(point)

    def _rescore(self) -> None:
        services = services_of(self)
        before = services.steps
        known = self._measure(self.levels)
        for place, level in enumerate(self.levels):
            self.scores[place] = known.get(level, self.scores[place])
        new = self._measure([self.space.sample(self.rng) for _ in range(self.batch)])
        admitted = 0
        for level in sorted(new, key=lambda level: -new[level]):
            if new[level] > self.scores[place := int(self.scores.argmin())]:
                self.levels[place], self.scores[place] = level, new[level]
                admitted += 1
        if self.scouting:
            self.next_rescoring = self.trained + round((services.steps - before) / self.scouting)
        self.news = {"kind": "buffer", "mean_score": float(self.scores.mean()), "new": admitted}

    def _measure(self, levels: Sequence[Task]) -> dict[Task, float]:
        visits = probe_visits(services_of(self), levels, self.attempts, self.rng)
        if self.score == "exact-regret":
            return {level: exact_regret(visit, self.knowledge) for level, visit in visits.items()}
        return {
            level: learnability([succeeded(episode, self.knowledge) for episode in visit])
            for level, visit in visits.items()
        }
