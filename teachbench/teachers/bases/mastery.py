"""What the student's success says about each task of a pool, or about each arm."""

from bisect import bisect
from itertools import accumulate

import numpy as np

from teachbench.state import Stateful
from teachbench.teachers.parts.selection import boltzmann_weights, choose_proportionally
from teachbench.teachers.parts.tables import Arms

_LEAST_MEAN = 0.1
_ARM_RATE = 0.1
_TASK_RATE = 0.25


class Retrospect(Stateful):
    """QwenLong-L1's review: a task that is behind the student weighs 1 / its mean success."""

    state_fields = "items bands"

    def __init__(self, items: int, bands: int) -> None:
        # A row holds successes and plays.
        self.items, self.bands = np.zeros((items, 2)), np.zeros((bands, 2))

    def record(self, band: int, item: int, success: float) -> None:
        for row in self.items[item], self.bands[band]:
            row[0] += success
            row[1] += 1

    def draw(self, earlier: Arms, rng: np.random.Generator) -> tuple[int, int]:
        """Draw a band and an item of it, by rejection. An unplayed item has its band's mean."""
        ends = list(accumulate(map(len, earlier)))
        while True:
            band = bisect(ends, place := int(rng.random() * ends[-1]))
            item = earlier[band].item(place - ends[band])
            successes, plays = self.items[item].tolist()
            if not plays:
                successes, plays = self.bands[band].tolist()
            if rng.random() * successes <= _LEAST_MEAN * plays:
                return band, item


class HardestFirst(Stateful):
    """VLA-RL's rule: arms in proportion to exp((0.5 − success) / τ)."""

    state_fields = "temperature success"

    def __init__(self, arms: int, temperature: float) -> None:
        self.temperature, self.success = temperature, np.full(arms, 0.5)

    def record(self, arm: int, success: float) -> None:
        self.success[arm] += _ARM_RATE * (success - self.success[arm])

    def draw(self, rng: np.random.Generator) -> int:
        return choose_proportionally(boltzmann_weights(-self.success, self.temperature), rng)


class OwnStages(Stateful):
    """StepCoder's rule: each task climbs the stages alone, by a running mean of its success."""

    state_fields = "last stages success"

    def __init__(self, items: int, stages: int) -> None:
        self.last, self.stages, self.success = stages - 1, np.zeros(items, int), np.zeros(items)

    def record(self, stage: int, item: int, success: float, pass_rate: float) -> None:
        if stage == self.stages[item] < self.last:
            self.success[item] += _TASK_RATE * (success - self.success[item])
            if self.success[item] >= pass_rate:
                self.stages[item], self.success[item] = stage + 1, 0
