"""ADR (OpenAI et al., 2019): grow a box wherever the student does well on its faces."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np

from teachbench.declare import Count, Positive, Share, Smoke, configurable
from teachbench.errors import require
from teachbench.state import record
from teachbench.tasks import Episode, Task
from teachbench.teachers.common.box import BoxTeacher
from teachbench.teachers.common.outcomes import reaches

# The original's step is in raw units, and suits ranges like those of its walkers.
_STEP, _NARROWEST, _WIDEST = 0.1, 0.15, 10
_OTHER_STEP = 1 / 30  # Of the range, as 0.1 is of the stumps' heights.


@configurable
class Adr(BoxTeacher):
    """Automatic domain randomisation: a box whose faces move out where the student does well.

    Arrays over faces have the lower ones in their first row.

    Args:
        shrink_below: The mean return at or below which a face moves in. With none, the walkers' 0,
            carried over to the known scale of returns.
        grow_above: The mean return at or above which a face moves out. With none, the walkers' 180,
            carried over likewise.
        boundary_share: The share of draws pinned to a face.
        queue_length: Returns behind each decision to move a face.
        step: How far a face moves, in raw units. With none, the original's 0.1 on ranges from 0.15
            to 10, and 1/30 of the range on others.
        relative_step: Read `step` (0.1 if there is none) as a share of each range.
    """

    requires = ("box", "return_range", "success_threshold")
    uses = ("easy_start",)
    presets: ClassVar = {"teachdeeprl": {"boundary_share": 0.5}}
    state_fields = "strides faces queued totals moved"

    shrink_below: float | None = None
    grow_above: float | None = None
    boundary_share: Share = 0.7
    queue_length: Annotated[Count, Smoke(2)] = 10
    step: Positive | None = None
    relative_step: bool = False

    def __post_init__(self) -> None:
        if self.shrink_below is None:
            self.shrink_below = self.like_walker_return(0, "shrink_below and grow_above")
        if self.grow_above is None:
            self.grow_above = self.like_walker_return(180, "shrink_below and grow_above")
        require(
            self.shrink_below < self.grow_above,
            f"shrink_below ({self.shrink_below:g}) must be below grow_above ({self.grow_above:g})",
        )
        space = self.space
        unit = space.widths if self.relative_step else np.ones(space.dims)
        self.strides = (self.step or _STEP) * unit
        if self.step is None and not self.relative_step:
            is_usual = (space.widths >= _NARROWEST) & (space.widths <= _WIDEST)
            self.strides = np.where(is_usual, _STEP, _OTHER_STEP * space.widths)
        self.faces = np.tile(self.initial_mean(), (2, 1))
        self.queued = np.zeros(self.faces.shape, int)
        self.totals = np.zeros(self.faces.shape)
        self.moved = True

    def sample(self) -> Task:
        low, high = self.faces
        params = low + (high - low) * self.rng.random(self.space.dims)
        if self.rng.random() < self.boundary_share:
            dim = self.rng.integers(self.space.dims)
            if low[dim] > self.space.low[dim] or high[dim] < self.space.high[dim]:
                params[dim] = self.faces[self.rng.integers(2), dim]
        return self.space.task(params, self.rng, BoundarySample(params == self.faces))

    def update(self, episode: Episode) -> None:
        params, total_reward = self.read(episode)
        credited = params == self.faces
        if isinstance(tag := episode.task.tag, BoundarySample):
            # A late sample still counts for a face that has moved at most once since.
            credited |= tag.on_faces & (np.abs(params - self.faces) < 1.5 * self.strides)
        self.queued += credited
        self.totals += credited * total_reward
        for side, dim in zip(*(self.queued == self.queue_length).nonzero(), strict=True):
            self._move(side, dim, self.totals[side, dim] / self.queue_length)
            self.queued[side, dim] = self.totals[side, dim] = 0

    def _move(self, side: int, dim: int, mean: float) -> None:
        assert self.grow_above is not None and self.shrink_below is not None
        outward = int(reaches(mean, self.grow_above)) - int(reaches(self.shrink_below, mean))
        before, stride = self.faces[side, dim], outward * self.strides[dim]
        if side == 0:
            after = np.clip(before - stride, self.space.low[dim], self.faces[1, dim])
        else:
            after = np.clip(before + stride, self.faces[0, dim], self.space.high[dim])
        self.faces[side, dim] = after
        self.moved |= bool(after != before)

    def snapshot(self) -> dict[str, Any] | None:
        if not self.moved:
            return None
        self.moved = False
        return {"kind": "box", "low": self.faces[0].tolist(), "high": self.faces[1].tolist()}


@record("boundary sample")
@dataclass(frozen=True)
class BoundarySample:
    """A task's tag: the faces that it lay on when it was drawn."""

    on_faces: np.ndarray


Probe = BoundarySample  # The name in pickles from release 1.
