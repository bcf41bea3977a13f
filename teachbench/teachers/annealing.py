"""Syllabus's annealing curriculum, a linear schedule (Sullivan et al., 2025)."""

from typing import Any, Literal

import numpy as np

from teachbench.declare import Duration, Positive
from teachbench.errors import located, require
from teachbench.knowledge import Knowledge
from teachbench.tasks import BoxSpace, Episode, Task, read_values
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.box import BoxTeacher
from teachbench.teachers.common.clock import Clock


class Annealing(BoxTeacher):
    """Moves away from the easy start at a fixed pace, whatever the student does.

    Args:
        form: `box` widens each parameter's range until it is whole. `point`, as in Syllabus,
            plays one point that moves to `end`.
        duration: The share of the run that the move takes: one number, or one for each parameter.
        end: With `form=point`, a value for each parameter. With none, the farthest corner.
        horizon: The number of episodes that counts as the whole run. With none, the budget's steps
            do.
    """

    requires = ("box", "easy_start")
    state_fields = "start ends duration clock"

    def __init__(
        self,
        space: BoxSpace,
        seed: int = 0,
        knowledge: Knowledge | None = None,
        *,
        form: Literal["box", "point"] = "box",
        duration: tuple[Positive, ...] = (0.5,),
        end: tuple[Any, ...] | None = None,
        horizon: Duration | None = None,
    ) -> None:
        super().__init__(space, seed, knowledge)
        wanted = f"one number, or one for each of {', '.join(space.names)}"
        require(len(duration) in (1, space.dims), f"duration is {wanted}")
        require(end is None or form == "point", "end needs form=point")
        self.start, self.duration, self.clock = self.easiest(), np.array(duration), Clock(horizon)
        # Where the lower and the upper faces come to rest. A point is a box with no width.
        self.ends = (space.low, space.high) if form == "box" else (self._last_point(end),) * 2

    def _last_point(self, end: tuple[Any, ...] | None) -> np.ndarray:
        low, high = self.space.low, self.space.high
        if end is None:
            return np.where(high - self.start >= self.start - low, high, low)
        with located("end"):
            point = read_values(end, self.space.names)
            require(Task(point) in self.space, f"{list(end)} is outside {self.space!r}")
        return point

    def sample(self) -> Task:
        moved = np.minimum(self.clock.elapsed(self.services) / self.duration, 1)
        low, high = self.ends
        end = low + (high - low) * self.rng.random(len(low))
        return self.space.task(self.start + (end - self.start) * moved, self.rng)

    def _in_place_of(self, repeat: Task, taken: Taken) -> Task:
        return taken.near(repeat)

    def update(self, episode: Episode) -> None:
        self.clock.count_episode()
