"""The test's distribution: as a control's task space, and as frozen sets of tasks."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from teachbench.tasks import BoxSpace, Task, TaskSpace

TASKS = 100
VALIDATION_SEED = 1000
"""The first seed of validation tasks, above those of any test."""
_LAYOUT_STRIDE = 1_000_000


class Tested(TaskSpace):
    """The control's space: it samples the test distribution, and is otherwise the training one."""

    def __init__(self, draw: Callable[[np.random.Generator], Task], training: TaskSpace) -> None:
        self.draw, self.training = draw, training

    def sample(self, rng: np.random.Generator) -> Task:
        return self.draw(rng)

    def task(self, params: Any, rng: np.random.Generator, tag: Any = None) -> Task:
        return self.training.task(params, rng, tag)

    def contains(self, task: Task) -> bool:
        return True  # The test distribution has no known bounds.

    def mutate(self, task: Task, rng: np.random.Generator) -> Task:
        return self.training.mutate(task, rng)

    def columns(self, task: Task) -> dict[str, float | str]:
        return self.training.columns(task)

    def describe(self) -> dict[str, Any]:
        return self.training.describe()


def frozen_points(box: BoxSpace, seed: int) -> np.ndarray:
    """Return seeded uniform draws from the box, of shape (TASKS, dims)."""
    return box.low + box.widths * np.random.default_rng(seed).random((TASKS, box.dims))


def numbered(box: BoxSpace, points: np.ndarray, first_seed: int) -> list[Task]:
    return [Task(point, seed, names=box.names) for seed, point in enumerate(points, first_seed)]


def laid_out(tasks: Callable[[], list[Task]], layouts: int) -> list[Task]:
    """Return the tasks `layouts` times over, with other seeds each time."""
    first, shifts = tasks(), range(_LAYOUT_STRIDE, layouts * _LAYOUT_STRIDE, _LAYOUT_STRIDE)
    return [*first, *(replace(task, seed=task.seed + shift) for shift in shifts for task in first)]


def uniform_over(box: BoxSpace) -> dict[str, Any]:
    """Return the fields of a profile that is tested on uniform draws from this box."""
    return {
        "test_tasks": lambda: numbered(box, frozen_points(box, 0), 0),
        "validation_tasks": lambda: numbered(
            box, frozen_points(box, VALIDATION_SEED), VALIDATION_SEED
        ),
        "control_tasks": box.sample,
    }


def cell_centres(cells: int) -> np.ndarray:
    """Return the centres of `cells` equal intervals of [0, 1]."""
    return (np.arange(cells) + 0.5) / cells
