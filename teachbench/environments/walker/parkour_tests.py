"""The rule by which Parkour's test tasks were drawn, on our own terrain."""

from collections.abc import Sequence

import numpy as np

from teachbench.environments.walker.cppn import Weights, relief


def is_passable(weights: Weights, task: Sequence[float], most_climb: float) -> bool:
    """Check for 4.5 m of headroom, and no rise above `most_climb` within four segments."""
    ground, ceiling = relief(weights, task[:3], task[7])
    return (ceiling - ground).min() >= 4.5 and (ground[4:] - ground[:-4]).max() <= most_climb


def draw_passable(
    weights: Weights, centre: np.ndarray, kind: str, number: int, rng: np.random.Generator
) -> list[float]:
    """Draw a "walking", "swimming" or "climbing" task. Odd-numbered swims are steeper."""
    while True:
        inputs = centre + (0.1 if kind == "climbing" else 0.2) * rng.uniform(-1, 1, 3)
        if kind == "walking":
            task = [*inputs, 0, 0, 0, 0, 20]
        elif kind == "swimming":
            task = [*inputs, 1, 0, 0, 0, (20, 10)[number % 2]]
        else:
            task = [*inputs, *rng.uniform(0, (0.2, 0.5, 4, 5)), 10]
        if is_passable(weights, task, 1.5 if kind == "walking" else np.inf):
            return task


def make_test_set(
    weights: Weights, centre: np.ndarray, kind: str, rng: np.random.Generator
) -> np.ndarray:
    return np.round([draw_passable(weights, centre, kind, n, rng) for n in range(100)], 4)
