"""Where each run stands, and the time left. An update costs the same in a sweep of any size."""

import time
from collections.abc import Callable
from pathlib import Path

from teachbench.benchmarks.sweeps.costs import spell_duration
from teachbench.storage import store

_SECONDS_BEFORE_ESTIMATE = 3


class Progress:
    """The states of some runs, by folder.

    Args:
        later: The cost of work that will follow these runs, which counts in the time left.
        clock: Returns the time in seconds.
    """

    def __init__(self, later: float = 0, clock: Callable[[], float] = time.monotonic) -> None:
        self.finished: set[Path] = set()
        self.failed: dict[Path, str] = {}
        """The reason for each failure, the latest last."""
        self.running: dict[Path, float] = {}
        """The share of its budget that each has used."""
        self.is_stopping = False
        self._costs: dict[Path, float] = {}
        self._left: dict[Path, float] = {}
        self._later, self._done = later, 0.0
        self._clock, self._began = clock, clock()

    def add(self, folder: Path, cost: float = 0, share: float = 0) -> None:
        """Expect a run. Its `share` was done earlier, and so says nothing of today's speed."""
        self._costs[folder], self._left[folder] = cost, cost * (1 - share)

    def update(self, folder: Path, state: store.State, share: float = 0, reason: str = "") -> None:
        self.failed.pop(folder, None)
        if state == "running":
            self.running[folder] = share = min(share, 0.99)  # The last test is still to come.
        else:
            self.running.pop(folder, None)
        if state == "finished":
            self.finished.add(folder)
            share = 1
        elif state == "failed":
            self.failed[folder] = reason
        left = min(self._left[folder], self._costs[folder] * (1 - share))
        self._done += self._left[folder] - left
        self._left[folder] = left

    @property
    def is_over(self) -> bool:
        return len(self.finished) + len(self.failed) == len(self._costs)

    def _cost_left(self) -> float:
        return sum(self._left.values()) - sum(self._left[folder] for folder in self.failed)

    def seconds_left(self) -> float | None:
        """Extrapolate the speed so far. Return None if it is too early, or nothing is running."""
        elapsed = self._clock() - self._began
        if not (self.running and self._done) or elapsed < _SECONDS_BEFORE_ESTIMATE:
            return None
        # The last runs cannot be shared among the workers.
        longest = max((self._left[folder] for folder in self.running), default=0)
        work = max(self._cost_left() + self._later, longest * len(self.running))
        return work * elapsed / self._done

    def summary(self) -> str:
        """Return a line such as "3/10 runs finished, 2 running, 1 failed"."""
        if len(self._costs) == 1 and self.running:
            return f"running, at {max(self.running.values()):.0%}"
        counts = {"running": len(self.running), "failed": len(self.failed)}
        others = "".join(f", {count:,} {state}" for state, count in counts.items() if count)
        return f"{len(self.finished):,}/{len(self._costs):,} runs finished{others}"

    def status(self) -> str:
        """Return the summary with the time left."""
        if self.is_stopping:
            return f"{self.summary()}; saving and stopping"
        if not (self.running or self.is_over):
            return f"{self.summary()}; none is running"
        seconds = self.seconds_left()
        return self.summary() + (f"; about {spell_duration(seconds)} left" if seconds else "")
