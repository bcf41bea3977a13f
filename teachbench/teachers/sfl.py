"""Sampling For Learnability (Rutherford et al., 2024; arXiv 2408.15099)."""

from typing import Annotated, ClassVar

from teachbench.declare import Duration, Share, Smoke, configurable
from teachbench.tasks import Task
from teachbench.teachers import parts
from teachbench.teachers.bases.setting_types import Batch, Period, PositiveShare, SeveralAttempts
from teachbench.teachers.common.base import ReportingTeacher, services_of
from teachbench.teachers.common.outcomes import succeeded

_LEVELS_PER_PROBE = 64


@configurable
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
    state_fields = "buffer next_search"

    period: Period = 500_000
    candidates: Annotated[Batch, Smoke(8)] = 1024
    search_steps: Duration = 250_000
    attempts: Annotated[SeveralAttempts, Smoke(2)] = 4
    kept_share: PositiveShare = 0.1
    replay_probability: Share = 0.5

    def __post_init__(self) -> None:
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
        rates = self._success_rates()
        if not rates:
            return
        ranked = parts.best_first({task: rate * (1 - rate) for task, rate in rates.items()})
        self.buffer = ranked[: max(1, round(self.kept_share * len(ranked)))]
        self.news = {
            "kind": "learnability",
            "candidates": len(ranked),
            "seeds": [task.seed for task in self.buffer],
            "success_rates": [rates[task] for task in self.buffer],
        }

    def _success_rates(self) -> dict[Task, float]:
        services = services_of(self)
        end = services.steps + min(self.search_steps, max(1, services.budget // 10))
        outcomes: dict[Task, list[bool]] = {}
        for tried in range(0, self.candidates, _LEVELS_PER_PROBE):
            count = min(_LEVELS_PER_PROBE, self.candidates - tried)
            levels = [self.space.sample(self.rng) for _ in range(count)]
            visits = parts.probe_visits(services, levels, self.attempts)
            for task, visit in visits.items():
                outcomes.setdefault(task, []).extend(succeeded(e, self.knowledge) for e in visit)
            if not visits or services.steps >= end:
                break
        return {task: sum(won) / len(won) for task, won in outcomes.items()}
