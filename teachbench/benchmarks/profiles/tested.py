"""The test's distribution: as a control's task space, and as frozen sets of tasks."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from teachbench.tasks import BoxSpace, Task, TaskSpace

TASKS = 100
VALIDATION_SEED = 1000
"""Validation tasks' seeds count from here, beyond those of any test."""
_LAYOUT_STRIDE = 1_000_000


class Tested(TaskSpace):
    """Samples as the test does, perhaps outside the training space. All else is that space's."""

    def __init__(self, draw: Callable[[np.random.Generator], Task], training: TaskSpace) -> None:
        self.draw, self.training = draw, training

    def sample(self, rng: np.random.Generator) -> Task:
        return self.draw(rng)

    def task(self, params: Any, rng: np.random.Generator, tag: Any = None) -> Task:
        return self.training.task(params, rng, tag)

    def contains(self, task: Task) -> bool:
        return True  # A rule for drawing tasks draws no boundary.

    def mutate(self, task: Task, rng: np.random.Generator) -> Task:
        return self.training.mutate(task, rng)

    def columns(self, task: Task) -> dict[str, float | str]:
        return self.training.columns(task)

    def describe(self) -> dict[str, Any]:
        return self.training.describe()


def frozen_points(box: BoxSpace, seed: int) -> np.ndarray:
    """Uniform draws, a row each."""
    return box.low + box.widths * np.random.default_rng(seed).random((TASKS, box.dims))


def numbered(box: BoxSpace, points: np.ndarray, first_seed: int) -> list[Task]:
    return [Task(point, seed, names=box.names) for seed, point in enumerate(points, first_seed)]


def laid_out(tasks: Callable[[], list[Task]], layouts: int) -> list[Task]:
    """The tasks, and then the same again with other seeds for each further layout."""
    first, shifts = tasks(), range(_LAYOUT_STRIDE, layouts * _LAYOUT_STRIDE, _LAYOUT_STRIDE)
    return [*first, *(replace(task, seed=task.seed + shift) for shift in shifts for task in first)]


def uniform_over(box: BoxSpace) -> dict[str, Any]:
    """The fields of a profile that is tested on uniform draws from this box."""
    return {
        "test_tasks": lambda: numbered(box, frozen_points(box, 0), 0),
        "validation_tasks": lambda: numbered(
            box, frozen_points(box, VALIDATION_SEED), VALIDATION_SEED
        ),
        "control_tasks": box.sample,
    }


def cell_centres(cells: int) -> np.ndarray:
    """The middles of equal parts of the range from 0 to 1."""
    return (np.arange(cells) + 0.5) / cells
