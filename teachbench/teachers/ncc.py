"""NCC (Monette et al., RLC 2025; arXiv 2505.20659): NCC-Learn and NCC-Reg."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from teachbench.declare import Limit, NonNegative, Positive, Range, Smoke, Whole, configurable
from teachbench.kernels.compiling import kernel
from teachbench.kernels.elementary import exp, log
from teachbench.tasks import Episode, Task
from teachbench.teachers import parts
from teachbench.teachers.bases.setting_types import Attempts, Period
from teachbench.teachers.common.base import ReportingTeacher, services_of
from teachbench.teachers.parts.scores import ScoreFunction, attempts_for, score_requirements

_FLOOR = 1e-5
_LARGEST_BUFFER = 50_000  # Its floors already add up to one half.
_PAPER = {"capacity": 4000, "batch": 256, "attempts": 5, "period": 65_536, "scouting": None}


def project(point: np.ndarray) -> np.ndarray:
    """Return Π(point), the nearest distribution with no probability below the floor."""
    falling = np.sort(point)[::-1]
    spare = 1 - _FLOOR * len(point)
    shift = ((falling.cumsum() - spare) / np.arange(1, len(point) + 1)).max()
    return np.maximum(point - shift, 0) + _FLOOR


@kernel
def _climb(
    point: np.ndarray, squares: np.ndarray, scores: np.ndarray, rate: float, entropy: float
) -> None:
    """NumPy's log and power vary by processor in the last digit, which the ascent magnifies."""
    for i in range(len(point)):
        gradient = scores[i] - entropy * (1 + log(point[i]))
        squares[i] += gradient * gradient
        point[i] += rate * gradient * exp(-0.4 * log(squares[i] + 1e-7))


@configurable
class Ncc(ReportingTeacher):
    """Learns a distribution y on a level buffer by gradient ascent on y·score + α·entropy(y).

    Args:
        score: `learnability` is NCC-Learn, and `exact-regret` NCC-Reg. It may also be a function
            of one visit's episodes.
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
    state_fields = "levels scores odds squares in_use trained ascents next_rescoring"
    transient = ("score",)

    score: ScoreFunction | Literal["learnability", "exact-regret"] = "learnability"
    capacity: Annotated[int, Range(1, _LARGEST_BUFFER), Smoke(4)] = 128
    batch: Annotated[Whole, Limit(10**6), Smoke(2)] = 64
    attempts: Annotated[Attempts, Smoke(2)] = 4
    period: Annotated[Period, Smoke(256)] = 8192
    scouting: Positive | None = 0.5
    learning_rate: Positive | None = None
    entropy: NonNegative | None = None

    def __post_init__(self) -> None:
        self.attempts = attempts_for(self.score, self.attempts)
        rate, entropy = (0.005, 0.032) if self.score == "exact-regret" else (0.1, 0.05)
        self.learning_rate = self.learning_rate or rate
        self.entropy = entropy if self.entropy is None else self.entropy
        capacity = self.capacity
        self.levels = [self.space.sample(self.rng) for _ in range(capacity)]
        self.scores = np.zeros(capacity)
        self.odds = np.full(capacity, 1 / capacity)
        self.squares = np.full(capacity, 0.1)
        self.in_use = self.levels, self.odds
        self.trained = self.ascents = self.next_rescoring = 0

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return score_requirements(cls, settings)

    def sample(self) -> Task:
        if self.trained >= self.ascents * self.period:
            self.ascents = self.trained // self.period + 1
            # Teacher and student step at once, so the student gets what was there before.
            self.in_use = self.levels.copy(), self.odds
            if self.trained >= self.next_rescoring:
                self._rescore()
            self._ascend()
        levels, odds = self.in_use
        return levels[parts.choose_proportionally(odds, self.rng)]

    def update(self, episode: Episode) -> None:
        self.trained += episode.length

    def _ascend(self) -> None:
        assert self.learning_rate is not None and self.entropy is not None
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
        for level in parts.best_first(new):
            if new[level] > self.scores[place := int(self.scores.argmin())]:
                self.levels[place], self.scores[place] = level, new[level]
                admitted += 1
        if self.scouting:
            self.next_rescoring = self.trained + round((services.steps - before) / self.scouting)
        self.news = {"kind": "buffer", "mean_score": float(self.scores.mean()), "new": admitted}

    def _measure(self, levels: Sequence[Task]) -> dict[Task, float]:
        visits = parts.probe_visits(services_of(self), levels, self.attempts, self.rng)
        return {
            level: parts.score_visit(self.score, visit, self.knowledge)
            for level, visit in visits.items()
        }
