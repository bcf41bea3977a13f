"""Balanced online difficulty filtering (Bae et al., 2025; arXiv 2504.03380)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from teachbench.errors import require
from teachbench.pools import PoolSpace
from teachbench.state import export
from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.base import ReportingTeacher, Services
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.outcomes import return_of, succeeded, unknown_success
from teachbench.teachers.common.passes import Order, Passes
from teachbench.teachers.common.ranges import require_at_least

_MOST_OPEN_TRIALS = 1000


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
    state_fields = "attempts band probe batch rounds repeats queue trials candidates rewards source"
    rewards: tuple[float, ...] = ()
    """Where success is not reported, the distinct rewards so far."""
    source: Passes | None = None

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
        order: Order | None = None,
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
        if order or (repeats == 1 and isinstance(space, PoolSpace)):
            self.source = Passes(space, order or "shuffled")

    def set_state(self, state: dict[str, Any]) -> None:
        fresh = {"source": export(self.source)} if self.source else {}  # Release 0.2.0 had none.
        super().set_state(fresh | state)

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
                self.queue = [self._candidate()] * self.attempts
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
        successes = self.trials.setdefault(episode.task.tag, [])
        successes.append(self._outcome(episode))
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

    def _sample_besides(self, taken: Taken) -> Task:
        """A kept task that is due again, or else a new candidate. The caller makes the attempts."""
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
