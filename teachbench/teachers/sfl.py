"""Sampling For Learnability (Rutherford et al., 2024; arXiv 2408.15099)."""

from typing import ClassVar

from teachbench.tasks import Task, TaskSpace
from teachbench.teachers.common.base import ReportingTeacher, services_of
from teachbench.teachers.common.outcomes import succeeded
from teachbench.teachers.common.ranges import require_at_least, require_positive, require_share
from teachbench.teachers.common.regret.scores import learnability

_LEVELS_PER_PROBE = 64


class Sfl(ReportingTeacher):
    """Now and then searches random levels for those that the student solves only sometimes.

    Args:
        period: Steps between searches.
        candidates: The most levels in a search.
        search_steps: A search begins no more levels after this many steps, or a tenth of the
            budget.
        attempts: Episodes on each candidate.
        kept_share: The share of the candidates, those of highest learnability, that replace the
            buffer.
        replay_probability: The chance of a level from the buffer in place of a fresh one.
    """

    requires = ("probe", "success_threshold")
    presets: ClassVar = {
        "paper": {
            "period": 6_553_600,
            "candidates": 25_000,
            "search_steps": 50_000_000,
            "attempts": 10,
            "kept_share": 0.04,
        },
        "laptop": {"period": 1_000_000, "candidates": 4096, "attempts": 2, "kept_share": 0.25},
    }
    state_fields = """period candidates search_steps attempts kept_share replay_probability buffer
        next_search"""

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        *,
        period: int = 500_000,
        candidates: int = 1024,
        search_steps: int = 250_000,
        attempts: int = 4,
        kept_share: float = 0.1,
        replay_probability: float = 0.5,
    ) -> None:
        super().__init__(space, seed)
        require_at_least(1, period=period, candidates=candidates, search_steps=search_steps)
        require_at_least(2, attempts=attempts)
        require_share(kept_share=kept_share, replay_probability=replay_probability)
        require_positive(kept_share=kept_share)
        self.period, self.candidates, self.search_steps = period, candidates, search_steps
        self.attempts, self.kept_share = attempts, kept_share
        self.replay_probability = replay_probability
        self.buffer: list[Task] = []
        self.next_search = 0

    def sample(self) -> Task:
        services = services_of(self)
        if services.steps >= self.next_search:
            self._search()
            self.next_search = services.steps + self.period
        if self.buffer and self.rng.random() < self.replay_probability:
            return self.buffer[self.rng.integers(len(self.buffer))]
        return self.space.sample(self.rng)

    def _search(self) -> None:
        outcomes = self._try_candidates()
        if not outcomes:
            return
        ranked = sorted(outcomes, key=lambda task: -learnability(outcomes[task]))
        self.buffer = ranked[: max(1, round(self.kept_share * len(ranked)))]
        self.news = {
            "kind": "learnability",
            "candidates": len(ranked),
            "seeds": [task.seed for task in self.buffer],
            "success_rates": [sum(outcomes[task]) / len(outcomes[task]) for task in self.buffer],
        }

    def _try_candidates(self) -> dict[Task, list[bool]]:
        services = services_of(self)
        end = services.steps + min(self.search_steps, max(1, services.budget // 10))
        outcomes: dict[Task, list[bool]] = {}
        for tried in range(0, self.candidates, _LEVELS_PER_PROBE):
            count = min(_LEVELS_PER_PROBE, self.candidates - tried)
            levels = [self.space.sample(self.rng) for _ in range(count)]
            episodes = services.probe([task for task in levels for _ in range(self.attempts)])
            for episode in episodes:
                outcomes.setdefault(episode.task, []).append(succeeded(episode, self.knowledge))
            if not episodes or services.steps >= end:
                break
        return outcomes
