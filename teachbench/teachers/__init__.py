"""Teachers: one file per method."""

import os
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

from teachbench.capabilities import capabilities_of
from teachbench.errors import InputError, require
from teachbench.knowledge import Knowledge
from teachbench.names import TEACHERS
from teachbench.own_code.annotations import signature
from teachbench.pools import difficulty_scale
from teachbench.scales import scales_of
from teachbench.settings import declared_settings, resolve_settings
from teachbench.tasks import BoxSpace, Point, TaskSpace, read_values
from teachbench.teachers.common.base import Teacher

__all__ = ["Knowledge", "Teacher", "load_teacher", "make_teacher"]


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
        knowledge: What an expert tells the teacher. A teacher that lacks what it needs says so, and
            assumes nothing.
        **settings: The teacher's own. `preset` names a set of them, which the others override.
    """
    return teacher_with(name, space, seed, knowledge, settings)


def teacher_with(
    name: str | type[Teacher],
    space: TaskSpace,
    seed: int,
    knowledge: Knowledge | None,
    settings: Mapping[str, Any],
) -> Teacher:
    """`make_teacher` with the settings kept apart, since a teacher may call one `name`."""
    cls = teacher_class(name)
    require(isinstance(space, TaskSpace), "space must be a task space, such as a BoxSpace")
    require(isinstance(seed, Integral) and seed >= 0, f"seed must be 0 or more, not {seed!r}")
    resolved = resolve_settings(cls, settings, "teacher")
    if "box" in capabilities_of(cls.requirements(resolved), cls.uses):
        require(isinstance(space, BoxSpace), f"{name} needs a BoxSpace")
    made_with, knowledge = {"seed": seed, "settings": dict(resolved)}, knowledge or Knowledge()
    low, high = knowledge.return_range or (0, 1)
    require(low < high, f"return_range must rise, not go from {low} to {high}")
    names = getattr(getattr(space, "within", None) or space, "names", ())
    if scales_of(names) and knowledge.easy_start is not None:
        point = Point(read_values(knowledge.easy_start, names).tolist())
        knowledge = replace(knowledge, easy_start=point)
    if "difficulty" in cls.requirements(resolved) and knowledge.difficulty is None:
        knowledge = replace(knowledge, difficulty=difficulty_scale(space, knowledge.easy_start))
    if "knowledge" in declared_settings(cls):
        resolved["knowledge"] = knowledge
    try:
        signature(cls).bind(space, seed=seed, **resolved)
    except TypeError:
        raise InputError(f"{cls.__name__}.__init__ must begin (self, space, seed=0)") from None
    teacher = cls(space, seed=seed, **resolved)
    require(hasattr(teacher, "rng"), f"{cls.__name__} must call super().__init__(space, seed)")
    teacher.knowledge, teacher.requires = knowledge, cls._requirements_in(space, resolved)
    teacher._made_with = made_with
    return teacher


def load_teacher(path: str | os.PathLike[str], *, trust: bool = False) -> Teacher:
    """The teacher that `teacher.save` wrote, which goes on as the saved one would have.

    Args:
        path: The file.
        trust: Whether to load a file that holds code which you did not save. Loading runs that
            code. Your own files, and those of plain data, need no trust.
    """
    from teachbench.teachers.common.files import read_teacher

    return read_teacher(path, teacher_with, trust)[0]
