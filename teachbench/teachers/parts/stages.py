"""Stages that a student passes one after another."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from teachbench.declare import Count
from teachbench.settings import convert
from teachbench.state import Stateful
from teachbench.teachers.common.base import Services
from teachbench.teachers.common.outcomes import reaches
from teachbench.teachers.parts.measuring import QUORUM

_MOST_OPEN_WINDOWS = 1000
_PATIENCE_WITHOUT_BUDGET = 1000


class StageSchedule(Stateful):
    """Moves from stage to stage, when the student passes one or its time is up.

    Successes often end sooner than failures, so the latest episodes to end flatter the student. A
    window is therefore `window` tasks issued in a row, and is judged once nine in ten are back.

    Args:
        stages: The number of stages. `stage` is the present one, counted from 0.
        window: Tasks that are judged together.
        patience: The most tasks of a stage. With none, each stage has an equal share of the budget,
            or outside a run 1,000 tasks.
    """

    state_fields = "stages window patience stage issued returned windows news"

    def __init__(self, stages: int, window: int, patience: int | None = None) -> None:
        self.stages = convert(stages, Count, "stages")
        self.window = convert(window, Count, "window")
        self.patience = convert(patience, Count | None, "patience")
        self.stage = self.issued = self.returned = 0
        self.windows: dict[int, list[float]] = {}
        self.news: dict[str, Any] | None = None

    def issue(self, services: Services | None) -> tuple[int, int]:
        """Return the tag (stage, window) for a new task, after leaving a stage that is overdue."""
        if services and self.patience is None:
            is_late = services.steps * self.stages >= services.budget * (self.stage + 1)
        else:
            patience = self.patience or _PATIENCE_WITHOUT_BUDGET
            is_late = self.issued >= patience and self.returned >= QUORUM * patience
        if is_late:
            self.climb("time")
        self.issued += 1
        return self.stage, (self.issued - 1) // self.window

    def choose(
        self, review: float | None, rng: np.random.Generator, services: Services | None
    ) -> tuple[int, tuple[int, int] | None]:
        """Draw a stage, with a tag if it is the present one. `review` is earlier stages' share."""
        earlier = self.stage / (self.stage + 1) if review is None else review
        if self.stage and rng.random() < earlier:
            return int(rng.integers(self.stage)), None
        tag = self.issue(services)
        return tag[0], tag

    def record(self, tag: Any, value: float) -> Sequence[float]:
        """Record a result, and return its window's results if it completes that window."""
        if not (isinstance(tag, tuple) and tag[0] == self.stage):
            return ()
        self.returned += 1
        values = self.windows.setdefault(tag[1], [])
        values.append(value)
        if len(self.windows) > _MOST_OPEN_WINDOWS:
            del self.windows[min(self.windows)]
        return values if len(values) - 1 < QUORUM * self.window <= len(values) else ()

    def climb_on_success(self, tag: Any, success: float, pass_rate: float | None) -> None:
        """Record a result, and move on if it completes a window that reaches `pass_rate`."""
        window = self.record(tag, success)
        if window and pass_rate is not None and reaches(fmean(window), pass_rate):
            self.climb("passed")

    def climb(self, cause: str) -> None:
        """Move to the next stage, if there is one. The snapshot gives `cause`."""
        if self.stage + 1 < self.stages:
            self.stage += 1
            self.issued, self.returned, self.windows = 0, 0, {}
            self.news = {"kind": "stage", "stage": self.stage, "cause": cause}

    def snapshot(self) -> dict[str, Any] | None:
        """Return the latest change of stage, once."""
        news, self.news = self.news, None
        return news
