"""The solved rate on generator levels, and on the worst of them (Rutherford et al., 2024)."""

import math
from collections.abc import Callable, Sequence
from itertools import islice, repeat
from typing import Any

import numpy as np

from teachbench.environments.maze.levels import path_length
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.tasks import Episode, Task

_SEED = 2408_15099
_REPLAY_FACTOR = 3  # The worst levels are few, so each can be played more often.


def solvable_levels(space: MazeSpace, count: int) -> list[Task]:
    """Return solvable generator levels, the same in every run, from a stream of their own."""
    frozen: Any = np.random.RandomState(_SEED)
    tasks = map(space.sample, repeat(frozen))
    return list(islice((task for task in tasks if path_length(task.params)), count))


def names(percents: Sequence[float]) -> tuple[str, ...]:
    """Return the keys of `worst_case_rates`."""
    return "solved_random", *(f"cvar_{percent:g}" for percent in dict.fromkeys(percents))


def worst_case_rates(
    play: Callable[[Sequence[Task]], list[Episode]],
    tasks: Sequence[Task],
    episodes: int,
    percents: Sequence[float],
) -> dict[str, float]:
    """Return solved rates in %, over all tasks and over each worst share (CVaR).

    The worst are played again for their figure, because the episodes that singled them out are
    biased toward bad luck.
    """

    def rates(chosen: Sequence[Task], times: int) -> np.ndarray:
        played = play([task for task in chosen for _ in range(times)])
        solved = [episode.total_reward > 0 for episode in played]
        return 100 * np.reshape(solved, (len(chosen), times)).mean(1)

    first = rates(tasks, episodes)
    counts = {percent: math.ceil(len(tasks) * percent / 100) for percent in percents}
    worst = first.argsort(kind="stable")[: max(counts.values())]
    second = rates([tasks[index] for index in worst], _REPLAY_FACTOR * episodes)
    means = [first.mean(), *(second[:count].mean() for count in counts.values())]
    return dict(zip(names(percents), map(float, means), strict=True))
