"""Oracle (Portelas et al., 2019): an expert's window that slides from easy to hard."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np

from teachbench.declare import Count, Range, Smoke
from teachbench.errors import require
from teachbench.knowledge import Knowledge
from teachbench.state import record
from teachbench.tasks import BoxSpace, Episode, Task
from teachbench.teachers.common.box import WALKER_THRESHOLD, BoxTeacher

_DEFAULT_STRIDE = 1 / 30  # Of each range: (0.1, 0.2) on Stump Tracks.


class Oracle(BoxTeacher):
    """Draws in a window, and moves it by `step` after each block of episodes that went well.

    Args:
        step: How far the window moves: a number for each dimension, in raw units. With none, 1/30
            of each range, away from the easy start.
        window: The window's sides, as a share of each range.
        block: Episodes behind each decision.
        advance_above: The mean return above which the window moves. With none, the walkers' 230,
            carried over to the known scale of returns.
    """

    requires = ("box", "return_range", "success_threshold", "easy_start")
    presets: ClassVar = {"teachdeeprl": {}}
    state_fields = "block advance_above step sides advances returns corner moved"

    def __init__(
        self,
        space: BoxSpace,
        seed: int = 0,
        knowledge: Knowledge | None = None,
        *,
        step: tuple[float, ...] | None = None,
        window: Annotated[float, Range(0, 1, open_low=True)] = 1 / 6,
        block: Annotated[Count, Smoke(10)] = 50,
        advance_above: float | None = None,
    ) -> None:
        super().__init__(space, seed, knowledge)
        require(step is None or len(step) == space.dims, f"step takes {space.dims} numbers")
        if advance_above is None and self.knowledge.return_range is None:
            advance_above = self.knowledge.success_threshold
        if advance_above is None:
            advance_above = self.like_walker_return(WALKER_THRESHOLD, "advance_above")
        self.block, self.advance_above = block, advance_above
        if self.knowledge.easy_start is None and step is not None:
            start = np.where(np.array(step) > 0, space.low, space.high)
        else:
            start = self.easiest("step")
        away = np.where(start - space.low <= space.high - start, 1, -1)
        self.step = away * _DEFAULT_STRIDE * space.widths if step is None else np.array(step)
        self.sides = window * space.widths
        self._place(start - self.sides / 2)
        self.advances = 0
        self.returns: list[float] = []

    def _place(self, corner: np.ndarray) -> None:
        self.corner = corner.clip(self.space.low, self.space.high - self.sides)
        self.moved = True

    def sample(self) -> Task:
        params = self.corner + self.sides * self.rng.random(self.space.dims)
        return self.space.task(params, self.rng, Position(self.advances))

    def update(self, episode: Episode) -> None:
        _, total_reward = self.read(episode)
        tag = episode.task.tag
        # Late episodes count while the window is at most one step further.
        if isinstance(tag, Position) and tag.advances >= self.advances - 1:
            self.returns.append(total_reward)
        if len(self.returns) == self.block:
            if np.mean(self.returns) > self.advance_above:
                self._place(self.corner + self.step)
                self.advances += 1
            self.returns = []

    def snapshot(self) -> dict[str, Any] | None:
        if not self.moved:
            return None
        self.moved = False
        high = self.clip(self.corner + self.sides)
        return {"kind": "box", "low": self.corner.tolist(), "high": high.tolist()}


@record("oracle position")
@dataclass(frozen=True)
class Position:
    """A task's tag: how often the window had advanced when it was drawn."""

    advances: int
