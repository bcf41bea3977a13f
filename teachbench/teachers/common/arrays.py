"""The array form of `sample` and `update`, which batched simulators use in a box."""

from abc import ABC, abstractmethod

import numpy as np

from teachbench.tasks import BoxSpace
from teachbench.teachers.common.base import Teacher


class ArrayTeacher(ABC):
    """A teacher that can also draw and learn many points at once, with no Task or Episode."""

    @abstractmethod
    def _sample_points(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Draw (n, dims) points, which the caller clips, and (n,) whole-number tags.

        n is `count`, or more if the teacher plans ahead. The caller keeps the rest for later.
        """

    def _update_points(  # noqa: B027
        self, points: np.ndarray, tags: np.ndarray, returns: np.ndarray
    ) -> None:
        """Take note of episodes, oldest first. A model is refitted at most once."""


def takes_arrays(teacher: Teacher) -> bool:
    """Return whether the array form is the whole teacher: no subclass has changed its rules."""
    if not isinstance(teacher, ArrayTeacher) or type(teacher.space) is not BoxSpace:
        return False
    owner = next(cls for cls in type(teacher).__mro__ if "_sample_points" in vars(cls))
    return all(
        getattr(getattr(teacher, name), "__func__", None) is getattr(owner, name)
        for name in ("sample", "update")
    )
