"""Teachers: one file per method."""

from dataclasses import replace
from numbers import Integral
from typing import Any

from teachbench.errors import require
from teachbench.knowledge import Knowledge
from teachbench.names import TEACHERS
from teachbench.pools import difficulty_scale
from teachbench.settings import declared_settings, resolve_settings
from teachbench.tasks import BoxSpace, TaskSpace
from teachbench.teachers.common.base import Teacher

__all__ = ["Knowledge", "Teacher", "make_teacher"]


def teacher_class(name: str | type[Teacher]) -> type[Teacher]:
    found = TEACHERS.load(name) if isinstance(name, str) else name
    require(
        isinstance(found, type) and issubclass(found, Teacher),
        f"{name} is not a subclass of teachbench.Teacher",
    )
    return found


def make_teacher(
    name: str | type[Teacher],
    space: TaskSpace,
    seed: int = 0,
    *,
    knowledge: Knowledge | None = None,
    **settings: Any,
) -> Teacher:
    """A teacher by name, `file.py:Class` or `module:Class`. Keywords set its hyperparameters.

    Args:
        name: A built-in or installed teacher's name, `file.py:Class`, `module:Class`, or the class
            itself.
        space: The tasks to choose from.
        seed: Fixes every draw of the teacher. 0 or more.
        knowledge: What an expert tells the teacher. With none, the teachers of a box assume the
            walkers' scale of returns.
        **settings: The teacher's own. `preset` names a set of them, which the others override.
    """
    cls = teacher_class(name)
    require(isinstance(space, TaskSpace), "space must be a task space, such as a BoxSpace")
    require(isinstance(seed, Integral) and seed >= 0, f"seed must be 0 or more, not {seed!r}")
    resolved = resolve_settings(cls, settings, "teacher")
    if "box" in cls.requirements(resolved):
        require(isinstance(space, BoxSpace), f"{name} needs a BoxSpace")
    knowledge = knowledge or Knowledge()
    if "difficulty" in cls.requirements(resolved) and knowledge.difficulty is None:
        knowledge = replace(knowledge, difficulty=difficulty_scale(space, knowledge.easy_start))
    if "knowledge" in declared_settings(cls):
        resolved["knowledge"] = knowledge
    teacher = cls(space, seed=seed, **resolved)
    require(hasattr(teacher, "rng"), f"{cls.__name__} must call super().__init__(space, seed)")
    teacher.knowledge, teacher.requires = knowledge, cls.requirements(resolved)
    return teacher
