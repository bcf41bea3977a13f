"""MAGELLAN: metacognitive learning progress (Gaven et al., 2025; arXiv 2502.07709)."""

import math
from collections import deque
from typing import Annotated, Any, ClassVar

import numpy as np

from teachbench.declare import Count, Duration, Limit, Positive, Range, Share, Smoke, configurable
from teachbench.tasks import Episode, Task
from teachbench.teachers import parts
from teachbench.teachers.bases.setting_types import Batch, Period
from teachbench.teachers.common.base import ReportingTeacher
from teachbench.teachers.common.outcomes import succeeded
from teachbench.teachers.numerics.competence import Competence

_ARMS_WITHOUT_FEATURES = 64


@configurable
class Magellan(ReportingTeacher):
    """Learns to predict the student's success, and draws tasks whose prediction is changing.

    Args:
        pool_size: The number of draws that become the pool, where the space is not one already.
        period: Episodes between updates. Each is one Adam step of the network that predicts
            success.
        hidden: The number of the network's tanh units.
        learning_rate: Adam's.
        capacity: How many of the latest outcomes are kept to learn from.
        batch: Outcomes in each update, the newest most likely.
        copy_period: Updates between copies of the network, at each of which progress is measured.
        copies: Copies kept. An item's progress is the absolute change in its prediction from the
            oldest to the newest, so over (`copies` − 1) × `copy_period` updates.
        min_progress: Progress under this counts as 0.
        uniform_share: The share of uniform draws in the long run. It starts at 1.
        uniform_decay: The share's excess over `uniform_share` fades as exp(−updates /
            `uniform_decay`).
    """

    requires = ("success_threshold",)
    presets: ClassVar = {"paper": {"learning_rate": 1e-4}}
    state_fields = """catalogue features competence items successes predictions running_progress
        episodes"""

    pool_size: Annotated[Batch, Smoke(200)] = 10_000
    period: Period = 8
    hidden: Annotated[Count, Limit(16_384)] = 128
    learning_rate: Positive = 1e-3
    capacity: Count = 5000
    batch: Annotated[Batch, Smoke(16)] = 256
    copy_period: Duration = 32
    copies: Annotated[int, Range(2), Limit(1000)] = 4
    min_progress: Share = 0.01
    uniform_share: Share = 0.2
    uniform_decay: Positive = 320

    def __post_init__(self) -> None:
        self.catalogue = parts.TaskTable(self.space, self.pool_size, self.rng)
        self.features = self._features().astype(np.float32)
        inputs = self.features.shape[1]
        self.competence = Competence(inputs, self.hidden, self.learning_rate, self.rng)
        self.items = np.zeros(self.capacity, int)
        self.successes = np.zeros(self.capacity, np.float32)
        untrained = np.full(self.catalogue.size, 0.5, np.float32)
        self.predictions: deque[Any] = deque([untrained], self.copies)
        """For each copy, a list of its weights until its predictions for the pool are needed."""
        self.running_progress = np.zeros(self.catalogue.size)
        self.episodes = 0

    def _features(self) -> np.ndarray:
        """Return (items, d) features. Where items have none, each arm gets a random code."""
        if self.catalogue.features.shape[1]:
            return self.catalogue.features
        features = np.zeros((self.catalogue.size, _ARMS_WITHOUT_FEATURES), np.float32)
        for arm in self.catalogue.arms(_ARMS_WITHOUT_FEATURES):
            features[arm] = self.rng.standard_normal(_ARMS_WITHOUT_FEATURES)
        return features

    @property
    def exploration(self) -> float:
        fading = math.exp(-self.competence.steps / self.uniform_decay)
        return self.uniform_share + (1 - self.uniform_share) * fading

    def sample(self) -> Task:
        self._measure_progress()
        totals = self.running_progress
        if self.rng.random() < self.exploration or totals[-1] == 0:
            item = int(self.rng.integers(len(totals)))
        else:
            item = int(totals.searchsorted(self.rng.random() * totals[-1], side="right"))
        return self.catalogue.task(item, self.rng, item)

    def _tag_of(self, index: int) -> int:
        return index

    def update(self, episode: Episode) -> None:
        if episode.task.tag is None:
            return
        place = self.episodes % len(self.items)
        self.successes[place] = succeeded(episode, self.knowledge)
        self.items[place] = episode.task.tag
        self.episodes += 1
        if self.episodes % self.period == 0:
            held = min(self.episodes, len(self.items))
            drawn = (self.episodes - held + draw_recent(held, self.batch, self.rng)) % held
            self.competence.learn(self.features[self.items[drawn]], self.successes[drawn])
            if self.competence.steps % self.copy_period == 0:
                self.predictions.append([array.copy() for array in self.competence.weights])

    def snapshot(self) -> dict[str, Any] | None:
        self._measure_progress()
        return super().snapshot()

    def _measure_progress(self) -> None:
        """Compare a new copy with the oldest. Of a large batch's copies, most are never needed."""
        if not isinstance(self.predictions[-1], list):
            return
        oldest, newest = self._predicted(0), self._predicted(-1)
        progress = np.abs(newest - oldest)
        progress[progress < self.min_progress] = 0
        self.running_progress = progress.cumsum(dtype=float)
        means = float(newest.mean()), float(progress.mean())
        self.news = {"kind": "competence", "competence": means[0], "progress": means[1]}

    def _predicted(self, copy: int) -> np.ndarray:
        if isinstance(weights := self.predictions[copy], list):
            self.predictions[copy] = self.competence.frozen(weights).predict(self.features)
        return self.predictions[copy]


def draw_recent(held: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw (count,) places in a queue, the oldest 0, in proportion to 1, 2, ... `held`."""
    tickets = rng.integers(held * (held + 1) // 2, size=count)
    return ((np.sqrt(8 * tickets + 1) - 1) // 2).astype(int)
