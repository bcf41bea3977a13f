"""Balanced online difficulty filtering (Bae et al., 2025; arXiv 2504.03380)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from teachbench.errors import require
from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.base import ReportingTeacher, Services
from teachbench.teachers.common.outcomes import succeeded
from teachbench.teachers.common.ranges import require_at_least

_MOST_OPEN_TRIALS = 1000


class BalancedFilter(ReportingTeacher):
    """Tries each task a few times, and trains on those with a success rate near one half.

    Args:
        attempts: How many times each candidate task is tried.
        band: A task is kept if its success rate is within this of one half.
        batch: Tasks kept for each spell of training, and candidates in each round.
        rounds: Batches of candidates tried, after which unfiltered tasks fill the batch.
        repeats: How many times a kept task is played in training.
        probe: Play the trials without learning, as scouting. If false they are trained on, so
            nothing is filtered out, and tasks that pass are only repeated.
    """

    requires = ("probe", "success_threshold")
    state_fields = "attempts band probe batch rounds repeats queue trials candidates"

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        *,
        attempts: int = 4,
        band: float = 0.25,
        batch: int = 16,
        rounds: int = 4,
        repeats: int = 16,
        probe: bool = True,
    ) -> None:
        super().__init__(space, seed)
        require_at_least(2, attempts=attempts)
        require_at_least(1, batch=batch, rounds=rounds, repeats=repeats)
        require(0 <= band < 0.5, f"band must be from 0 to below 0.5, not {band}")
        self.attempts, self.band, self.probe = attempts, band, probe
        self.batch, self.rounds, self.repeats = batch, rounds, repeats
        can_pass = self.passes([trial % 2 == 1 for trial in range(attempts)])
        require(can_pass, f"no rate of {attempts} attempts lies within {band} of one half")
        self.queue: list[Task] = []
        self.trials: dict[int, list[bool]] = {}
        self.candidates = 0

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return cls.requires if settings.get("probe", True) else ("success_threshold",)

    def passes(self, successes: list[bool]) -> bool:
        is_complete = len(successes) == self.attempts
        return is_complete and abs(sum(successes) / self.attempts - 0.5) <= self.band + 1e-9

    def sample(self) -> Task:
        if not self.queue:
            if self.probe and self.services:
                self._fill_batch(self.services)
            else:
                self.queue = [self._candidate()] * self.attempts
        return self.queue.pop()

    def _candidate(self) -> Task:
        self.candidates += 1
        return replace(self.space.sample(self.rng), tag=self.candidates)

    def _judge(self, episode: Episode) -> bool:
        """Whether this episode completes a trial that its task passes."""
        successes = self.trials.setdefault(episode.task.tag, [])
        successes.append(succeeded(episode, self.knowledge))
        if len(successes) == self.attempts:
            del self.trials[episode.task.tag]
        if len(self.trials) > _MOST_OPEN_TRIALS:
            del self.trials[min(self.trials)]
        return self.passes(successes)

    def _fill_batch(self, services: Services) -> None:
        kept: list[Task] = []
        first = self.candidates
        for _ in range(self.rounds):
            drawn = [self._candidate() for _ in range(self.batch)]
            episodes = services.probe([task for task in drawn for _ in range(self.attempts)])
            kept += [episode.task for episode in episodes if self._judge(episode)]
            if len(kept) >= self.batch or not episodes:
                break
        self.trials.clear()
        self.news = {"kind": "filter", "candidates": self.candidates - first, "passed": len(kept)}
        kept += [self.space.sample(self.rng) for _ in range(self.batch - len(kept))]
        self.queue = [replace(task, tag=None) for task in kept[: self.batch]] * self.repeats

    def update(self, episode: Episode) -> None:
        """Without probes, the trials are played in training."""
        if episode.task.tag is not None and self._judge(episode):
            self.queue[:0] = [replace(episode.task, tag=None)] * self.repeats
