"""Asking a teacher for a task."""

import numpy as np

from teachbench.errors import InputError
from teachbench.tasks import Task
from teachbench.teachers.common.base import Teacher


def next_task(teacher: Teacher, rng: np.random.Generator) -> Task:
    """The teacher's next task, checked. Bare parameters get their seed from `rng`."""
    task, space = teacher.sample(), teacher.space
    if not isinstance(task, Task):
        return space.task(task, rng)
    if not space.contains(task):
        name, shown = type(teacher).__name__, " ".join(repr(task.params).split())[:120]
        raise InputError(f"{name}.sample() gave {shown}, which is outside {space!r}")
    if task.assistance and "assistance" not in teacher.requires:
        raise InputError("add 'assistance' to the teacher's `requires` to use it")
    return task
