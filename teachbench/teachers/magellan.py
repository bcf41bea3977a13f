"""MAGELLAN: metacognitive learning progress (Gaven et al., 2025; arXiv 2502.07709)."""

import math
from collections import deque
from typing import ClassVar

import numpy as np

from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.base import ReportingTeacher
from teachbench.teachers.common.outcomes import succeeded
from teachbench.teachers.common.pool.catalogue import Catalogue
from teachbench.teachers.common.pool.competence import Competence
from teachbench.teachers.common.ranges import require_at_least, require_positive, require_share

_ARMS_WITHOUT_FEATURES = 64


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
    state_fields = """period batch copy_period min_progress uniform_share uniform_decay catalogue
        features competence items successes predictions running_progress episodes"""

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        *,
        pool_size: int = 10_000,
        period: int = 8,
        hidden: int = 128,
        learning_rate: float = 1e-3,
        capacity: int = 5000,
        batch: int = 256,
        copy_period: int = 32,
        copies: int = 4,
        min_progress: float = 0.01,
        uniform_share: float = 0.2,
        uniform_decay: float = 320,
    ) -> None:
        super().__init__(space, seed)
        require_at_least(1, period=period, hidden=hidden, capacity=capacity, batch=batch)
        require_at_least(1, copy_period=copy_period)
        require_at_least(2, copies=copies)
        require_positive(learning_rate=learning_rate, uniform_decay=uniform_decay)
        require_share(min_progress=min_progress, uniform_share=uniform_share)
        self.period, self.batch, self.copy_period = period, batch, copy_period
        self.min_progress = min_progress
        self.uniform_share, self.uniform_decay = uniform_share, uniform_decay
        self.catalogue = Catalogue(space, pool_size, self.rng)
        self.features = self._features().astype(np.float32)
        self.competence = Competence(self.features.shape[1], hidden, learning_rate, self.rng)
        self.items, self.successes = np.zeros(capacity, int), np.zeros(capacity, np.float32)
        # The pool is fixed, so a copy's predictions can stand for the copy.
        self.predictions = deque([np.full(self.catalogue.size, 0.5, np.float32)], maxlen=copies)
        self.running_progress = np.zeros(self.catalogue.size)
        self.episodes = 0

    def _features(self) -> np.ndarray:
        """Where items have none, each arm gets a random code."""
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
        totals = self.running_progress
        if self.rng.random() < self.exploration or totals[-1] == 0:
            item = int(self.rng.integers(len(totals)))
        else:
            item = int(totals.searchsorted(self.rng.random() * totals[-1], side="right"))
        return self.catalogue.task(item, self.rng, item)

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
                self._measure_progress()

    def _measure_progress(self) -> None:
        self.predictions.append(self.competence.predict(self.features))
        progress = np.abs(self.predictions[-1] - self.predictions[0])
        progress[progress < self.min_progress] = 0
        self.running_progress = progress.cumsum(dtype=float)
        means = float(self.predictions[-1].mean()), float(progress.mean())
        self.news = {"kind": "competence", "competence": means[0], "progress": means[1]}


def draw_recent(held: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Places in a queue, the oldest 0, with odds in proportion to 1, 2, ... `held`."""
    tickets = rng.integers(held * (held + 1) // 2, size=count)
    return ((np.sqrt(8 * tickets + 1) - 1) // 2).astype(int)
