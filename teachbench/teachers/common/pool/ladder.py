"""Stages that a student passes one after another."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from teachbench.errors import require
from teachbench.state import Stateful
from teachbench.tasks import Task
from teachbench.teachers.common.base import Services, Teacher
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.outcomes import reaches
from teachbench.teachers.common.ranges import require_at_least, require_share

_QUORUM = 0.9
_MOST_OPEN_WINDOWS = 1000
_PATIENCE_WITHOUT_BUDGET = 1000


class Ladder(Stateful):
    """The present stage, and how the student does on it.

    Successes often end sooner than failures, so the latest episodes to end flatter the student. A
    window is therefore `window` tasks issued in a row, and is judged once nine in ten are back.
    """

    state_fields = "stages window patience stage issued returned windows news"
    returned = 0
    """The present stage's results so far."""

    def __init__(self, stages: int, window: int, patience: int | None) -> None:
        require_at_least(1, stages=stages, window=window, patience=patience)
        self.stages, self.window, self.patience = stages, window, patience
        self.stage = self.issued = self.returned = 0
        self.windows: dict[int, list[float]] = {}
        self.news: dict[str, Any] | None = None

    def set_state(self, state: dict[str, Any]) -> None:
        # State from release 0.2.0 has no count of results.
        super().set_state({"returned": state["issued"]} | state)

    def issue(self, services: Services | None) -> tuple[int, int]:
        """The tag for a task of the present stage. One that is out of time is left first."""
        if services and self.patience is None:
            is_late = services.steps * self.stages >= services.budget * (self.stage + 1)
        else:
            patience = self.patience or _PATIENCE_WITHOUT_BUDGET
            is_late = self.issued >= patience and self.returned >= _QUORUM * patience
        if is_late:
            self.climb("time")
        self.issued += 1
        return self.stage, (self.issued - 1) // self.window

    def choose(
        self, review: float | None, rng: np.random.Generator, services: Services | None
    ) -> tuple[int, tuple[int, int] | None]:
        """A stage to play, and its tag if it is the present one. `review` is the others' share."""
        earlier = self.stage / (self.stage + 1) if review is None else review
        if self.stage and rng.random() < earlier:
            return int(rng.integers(self.stage)), None
        tag = self.issue(services)
        return tag[0], tag

    def record(self, tag: Any, value: float) -> Sequence[float]:
        """The values of the window that this one completes, and otherwise none."""
        if not (isinstance(tag, tuple) and tag[0] == self.stage):
            return ()
        self.returned += 1
        values = self.windows.setdefault(tag[1], [])
        values.append(value)
        if len(self.windows) > _MOST_OPEN_WINDOWS:
            del self.windows[min(self.windows)]
        return values if len(values) - 1 < _QUORUM * self.window <= len(values) else ()

    def climb_on_success(self, tag: Any, success: float, pass_rate: float | None) -> None:
        window = self.record(tag, success)
        if window and pass_rate is not None and reaches(fmean(window), pass_rate):
            self.climb("passed")

    def climb(self, cause: str) -> None:
        if self.stage + 1 < self.stages:
            self.stage += 1
            self.issued, self.returned, self.windows = 0, 0, {}
            self.news = {"kind": "stage", "stage": self.stage, "cause": cause}

    def snapshot(self) -> dict[str, Any] | None:
        news, self.news = self.news, None
        return news


class LadderTeacher(Teacher):
    """A teacher whose snapshots are the climbs of its `ladder`."""

    state_fields = "ladder"
    ladder: Ladder

    def snapshot(self) -> dict[str, Any] | None:
        return self.ladder.snapshot()

    def _sample_besides(self, taken: Taken) -> Task:
        """A window waits for the tasks that it has issued, so none may be thrown away."""
        task = self.sample()
        if task not in taken:
            return task
        return replace(
            taken.other(), tag=task.tag, start=task.start, guided_steps=task.guided_steps
        )


def check_pace(review: float | None, pass_rate: float | None) -> None:
    # With nothing but review, the present stage would never be played, and so never left.
    require(review is None or 0 <= review < 1, f"review must be from 0 to below 1, not {review}")
    require_share(pass_rate=pass_rate)
