"""Balanced online difficulty filtering (Bae et al., 2025; arXiv 2504.03380)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from teachbench.declare import Count, Range, Smoke, configurable
from teachbench.errors import require
from teachbench.pools import PoolSpace
from teachbench.tasks import Episode, Task
from teachbench.teachers import parts
from teachbench.teachers.bases.setting_types import Batch, SeveralAttempts
from teachbench.teachers.common.base import ReportingTeacher, Services
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.outcomes import return_of, succeeded, unknown_success
from teachbench.teachers.common.passes import Order, Passes

_MOST_OPEN_TRIALS = 1000


@configurable
class BalancedFilter(ReportingTeacher):
    """Tries each task a few times, and trains on those with a success rate near one half.

    Args:
        attempts: How many times each candidate task is tried.
        band: A task is kept if its success rate is within this of one half.
        batch: Tasks kept for each spell of training, and candidates in each round.
        rounds: Batches of candidates tried, after which unfiltered tasks fill the batch.
        repeats: How many times a kept task is played in training. The attempts of a group count.
        probe: Play the trials without learning, as scouting. If false they are trained on, so
            nothing is filtered out, and tasks that pass are only repeated.
        order: Take a pool's candidates without replacement, `shuffled` or as `listed`. With none
            they are independent draws, or `shuffled` if `repeats` is 1.
    """

    requires = ("probe", "success_threshold")
    state_fields = "queue visits candidates rewards source"
    _least_attempts = 2

    attempts: Annotated[SeveralAttempts, Smoke(2)] = 4
    band: Annotated[float, Range(0, 0.5, open_high=True)] = 0.25
    batch: Annotated[Batch, Smoke(4)] = 16
    rounds: Annotated[Count, Smoke(1)] = 4
    repeats: Count = 16
    probe: bool = True
    order: Order | None = None

    def __post_init__(self) -> None:
        attempts, band = self.attempts, self.band
        can_pass = self.passes([trial % 2 == 1 for trial in range(attempts)])
        require(can_pass, f"no rate of {attempts} attempts lies within {band} of one half")
        self.queue: list[Task] = []
        self.visits = parts.Visits(attempts)
        self.candidates = 0
        self.rewards: tuple[float, ...] = ()
        """Where success is not reported, the distinct rewards so far."""
        self.source: Passes | None = None
        if self.order or (self.repeats == 1 and isinstance(self.space, PoolSpace)):
            self.source = Passes(self.space, self.order or "shuffled")

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return cls.requires if settings.get("probe", True) else ("success_threshold",)

    def passes(self, successes: list[bool]) -> bool:
        return len(successes) == self.attempts and self._is_in_band(successes)

    def _is_in_band(self, successes: list[bool]) -> bool:
        return abs(sum(successes) / len(successes) - 0.5) <= self.band + 1e-9

    def sample(self) -> Task:
        if not self.queue:
            if self.probe and self.services:
                self._fill_batch(self.services)
            else:
                self.queue = self.visits.repeat([self._candidate()])
        return self.queue.pop()

    def _candidate(self, taken: Taken | None = None) -> Task:
        self.candidates += 1
        if self.source:
            task = self.source.next(self.rng, taken)
        else:
            task = taken.other() if taken else self.space.sample(self.rng)
        return replace(task, tag=self.candidates)

    def _outcome(self, episode: Episode) -> bool:
        """Return success, or else which of two rewards the episode earned.

        The band is symmetric, so it does not matter which of the two is the better.
        """
        if episode.success is not None or self.knowledge.success_threshold is not None:
            return succeeded(episode, self.knowledge)
        reward = return_of(episode)
        if reward not in self.rewards:
            if len(self.rewards) == 2:
                raise unknown_success(reward)
            self.rewards += (reward,)
        return reward == self.rewards[0]

    def _judge(self, episode: Episode) -> bool:
        """Whether this episode completes a trial that its task passes."""
        successes = self.visits.add(episode.task.tag, self._outcome(episode))
        self.visits.forget_beyond(_MOST_OPEN_TRIALS)
        return self.passes(successes)

    def _fill_batch(self, services: Services) -> None:
        kept: list[Task] = []
        first = self.candidates
        for _ in range(self.rounds):
            drawn = [self._candidate() for _ in range(self.batch)]
            episodes = services.probe(self.visits.repeat(drawn))
            kept += [episode.task for episode in episodes if self._judge(episode)]
            if len(kept) >= self.batch or not episodes:
                break
        self.visits.returned.clear()
        self.news = {"kind": "filter", "candidates": self.candidates - first, "passed": len(kept)}
        kept += [self.space.sample(self.rng) for _ in range(self.batch - len(kept))]
        self.queue = [replace(task, tag=None) for task in kept[: self.batch]] * self.repeats

    def update(self, episode: Episode) -> None:
        """Without probes, the trials are played in training."""
        if episode.task.tag is not None and self._judge(episode):
            self.queue[:0] = [replace(episode.task, tag=None)] * self.repeats

    def _sample_besides(self, taken: Taken) -> Task:
        """Return a kept task that is due, or a new candidate. The caller makes the attempts."""
        for place in reversed(range(len(self.queue))):
            if self.queue[place] not in taken:
                return self.queue.pop(place)
        return self._candidate(taken)

    def _update_group(self, attempts: list[Episode]) -> bool:
        """As in the paper, the group is the trial, and is itself trained on if it passes."""
        task, count = attempts[0].task, len(attempts)
        require(count >= 2, "balanced filtering needs at least two attempts in a group")
        passes = self._is_in_band(list(map(self._outcome, attempts)))
        if task.tag is not None or not passes:
            self.queue = [each for each in self.queue if each != task]
        if task.tag is not None and passes:
            self.queue[:0] = [replace(task, tag=None)] * ((self.repeats - 1) // count)
        return passes
