"""What the teachers of a box of parameters share."""

import numpy as np

from teachbench.errors import require
from teachbench.knowledge import Knowledge, needed
from teachbench.tasks import BoxSpace, Episode, Task, read_vector
from teachbench.teachers.common.base import Teacher
from teachbench.teachers.common.outcomes import return_of

# The originals' thresholds are returns on this scale.
WALKER_RANGE = (-150.0, 350.0)
WALKER_THRESHOLD = 230.0
INITIAL_SPREAD = 0.1
"""The initial Gaussian's standard deviation, as a share of each range."""


class BoxTeacher(Teacher):
    """A teacher of a BoxSpace, with the scales that follow from its knowledge.

    Unit coordinates run from 0 to 1 over the dimensions that have a width, and omit the others.
    """

    requires: tuple[str, ...] = ("box",)
    state_fields = "free"

    def __init__(self, space: BoxSpace, seed: int = 0, knowledge: Knowledge | None = None) -> None:
        super().__init__(space, seed, knowledge)
        require(isinstance(space, BoxSpace), f"{type(self).__name__} needs a BoxSpace")
        self.free = space.widths > 0

    def read(self, episode: Episode) -> tuple[np.ndarray, float]:
        """The episode's parameters, clipped to the box, and its return."""
        total_reward = return_of(episode)
        return self.clip(read_vector(episode.task.params, self.space.names)), total_reward

    def clip(self, params: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(params, self.space.low), self.space.high)

    def to_unit(self, params: np.ndarray) -> np.ndarray:
        return (params - self.space.low)[self.free] / self.space.widths[self.free]

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        """Convert one point from unit coordinates, or rows of them."""
        params = np.zeros((*unit.shape[:-1], self.space.dims))
        params[...] = self.space.low
        params[..., self.free] += unit * self.space.widths[self.free]
        return params

    def unit_task(self, unit: np.ndarray, tag: object = None) -> Task:
        return self.space.task(self.from_unit(np.asarray(unit)), self.rng, tag)

    def count_free_dims(self) -> int:
        """For a method that has nothing to model in a box that is a single point."""
        require(self.free.any(), f"{type(self).__name__} needs a parameter that can vary")
        return int(self.free.sum())

    def initial_mean(self) -> np.ndarray:
        """The easy start where it is known, and otherwise a uniform draw."""
        if self.knowledge.easy_start is None:
            return self.space.sample(self.rng).params.copy()
        return self.clip(read_vector(self.knowledge.easy_start, self.space.names))

    def easiest(self, settings: str = "") -> np.ndarray:
        """Return the easy start, or refuse and name the `settings` that would serve instead."""
        needed(self.knowledge, "easy_start", self, settings)
        return self.initial_mean()

    def like_walker_return(self, walker_return: float, settings: str) -> float:
        """The mean return that lies as far from the lowest toward success as this does on walkers.

        Where the threshold is unknown, or any return above the lowest is a success as in a maze,
        the return takes the same place in the whole range.
        """
        low, high = needed(self.knowledge, "return_range", self, settings)
        (floor, ceiling), threshold = WALKER_RANGE, self.knowledge.success_threshold
        if threshold is None or threshold <= low:
            return low + (high - low) * (walker_return - floor) / (ceiling - floor)
        return low + (threshold - low) * (walker_return - floor) / (WALKER_THRESHOLD - floor)
