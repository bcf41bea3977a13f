"""Opening teachers that release 0.2.0 made without knowledge that they must now be given."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from teachbench.knowledge import Knowledge, MissingKnowledge
from teachbench.tasks import BoxSpace, Point, TaskSpace


def make_for_state(make: Callable[[Knowledge], Any], knowledge: Knowledge, space: TaskSpace) -> Any:
    """Make a teacher that a saved state will overwrite, even if its constructor lacks knowledge.

    The state holds the thresholds, starts and rankings that the teacher had, so the placeholders
    leave no trace.
    """
    try:
        return make(knowledge)
    except MissingKnowledge:
        placeholders: dict[str, Any] = {
            "return_range": (-150, 350),
            "easy_start": Point(space.low.tolist()) if isinstance(space, BoxSpace) else None,
            "difficulty": lambda task: 0,
        }
    missing = {key: item for key, item in placeholders.items() if getattr(knowledge, key) is None}
    teacher = make(replace(knowledge, **missing))
    teacher.knowledge = knowledge
    return teacher
