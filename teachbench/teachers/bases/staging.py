"""The base of teachers that follow a schedule of stages."""

from dataclasses import replace
from typing import Annotated, Any

from teachbench.declare import Count, Duration, Smoke, configurable
from teachbench.tasks import Task
from teachbench.teachers.common.base import Teacher
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.parts import StageSchedule


@configurable
class StagingTeacher(Teacher):
    """A teacher whose snapshots are the changes of stage of its schedule, `ladder`.

    Args:
        window: Tasks issued in a row that are judged together, once nine in ten are back.
        patience: A stage also ends after this many of its own tasks, once nine in ten are back.
            With none, stage k of K ends once the steps, scouting included, reach k/K of the budget,
            or outside a run after 1,000 tasks.
    """

    state_fields = "ladder"
    ladder: StageSchedule

    window: Annotated[Count, Smoke(8)] = 32
    patience: Duration | None = None

    def snapshot(self) -> dict[str, Any] | None:
        return self.ladder.snapshot()

    def _sample_besides(self, taken: Taken) -> Task:
        """A window waits for the tasks that it has issued, so none may be thrown away."""
        task = self.sample()
        if task not in taken:
            return task
        other = taken.other()
        return replace(task, params=other.params, seed=other.seed, names=other.names, row=other.row)
