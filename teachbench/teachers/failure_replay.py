"""Replaying the moments before a collision (Huang et al., 2023; arXiv 2309.13285)."""

from collections import deque
from dataclasses import replace
from statistics import median
from typing import Annotated

from teachbench.declare import Count, Share, Smoke, configurable
from teachbench.errors import InputError
from teachbench.tasks import Episode, Task
from teachbench.teachers.common.base import Teacher
from teachbench.teachers.common.batches import Taken

_REPLAY = "replay"


@configurable
class FailureReplay(Teacher):
    """Sets the walker down shortly before a place where it fell, on the same task.

    Args:
        lead: How many steps before a fall the stored place lies.
        capacity: The number of places that are stored. A new one displaces the oldest.
        replay_probability: The share of episodes that start from a stored place, if there is one.
        replays: A place is dropped after this many replays.
        begin_at: Falls are stored once the median episode has covered this share of the track.
        window: The number of latest episodes behind that median.
    """

    requires = ("start", "positions")
    state_fields = "ring covered has_begun"

    lead: Count = 75
    capacity: Count = 20
    replay_probability: Share = 0.75
    replays: Count = 10
    begin_at: Annotated[Share, Smoke(0)] = 0.1
    window: Count = 64

    def __post_init__(self) -> None:
        self.has_begun = self.begin_at == 0
        self.covered: deque[float] = deque(maxlen=self.window)
        self.ring: deque[tuple[Task, int]] = deque(maxlen=self.capacity)
        """Each place as a task, with the replays that it has had."""

    def sample(self) -> Task:
        at = self._choose()
        return self.space.sample(self.rng) if at is None else self._replay(at)

    def _sample_besides(self, taken: Taken) -> Task:
        """A place that the batch already has must not lose a replay."""
        at = self._choose()
        return taken.other() if at is None or self.ring[at][0] in taken else self._replay(at)

    def _choose(self) -> int | None:
        is_replay = self.ring and self.rng.random() < self.replay_probability
        return int(self.rng.integers(len(self.ring))) if is_replay else None

    def _replay(self, at: int) -> Task:
        task, replays = self.ring[at]
        if replays + 1 < self.replays:
            self.ring[at] = task, replays + 1
        else:
            del self.ring[at]
        return task

    def update(self, episode: Episode) -> None:
        if (positions := episode.positions) is None or episode.fell is None:
            raise InputError("this teacher needs Episode.positions and Episode.fell")
        if episode.task.tag == _REPLAY:
            return
        if not self.has_begun:
            self.covered.append(float(positions[-1]))
            is_full = len(self.covered) == self.covered.maxlen
            self.has_begun = is_full and median(self.covered) >= self.begin_at
        if self.has_begun and episode.fell:
            step = len(positions) - 1 - self.lead
            earlier = float(positions[step]) if step > 0 else 0.0
            self.ring.append((replace(episode.task, tag=_REPLAY, start=max(0.0, earlier)), 0))
        self.log(stored=len(self.ring))
