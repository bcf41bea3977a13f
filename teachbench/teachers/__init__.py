"""Teachers: one file per method."""

from dataclasses import replace
from numbers import Integral
from typing import Any

from teachbench.errors import require
from teachbench.pools import difficulty_scale
from teachbench.registry import Registry
from teachbench.settings import declared_settings, resolve_settings
from teachbench.tasks import BoxSpace, TaskSpace
from teachbench.teachers.base import Knowledge, Teacher

__all__ = ["Knowledge", "Teacher", "make_teacher"]

TEACHERS = Registry(
    "teacher",
    {
        "random": "teachbench.teachers.uniform:Random",
        "alp-gmm": "teachbench.teachers.alp_gmm:AlpGmm",
        "covar-gmm": "teachbench.teachers.covar_gmm:CovarGmm",
        "riac": "teachbench.teachers.riac:Riac",
        "adr": "teachbench.teachers.adr:Adr",
        "spdl": "teachbench.teachers.spdl:Spdl",
        "goal-gan": "teachbench.teachers.goal_gan:GoalGan",
        "setter-solver": "teachbench.teachers.setter_solver:SetterSolver",
        "oracle": "teachbench.teachers.oracle:Oracle",
        "currot": "teachbench.teachers.currot:Currot",
        "plr": "teachbench.teachers.plr:Plr",
        "robust-plr": "teachbench.teachers.plr:RobustPlr",
        "accel": "teachbench.teachers.accel:Accel",
        "sfl": "teachbench.teachers.sfl:Sfl",
        "minimax": "teachbench.teachers.minimax:Minimax",
        "paired": "teachbench.teachers.paired:Paired",
        "repaired": "teachbench.teachers.repaired:Repaired",
        "clutr": "teachbench.teachers.clutr:Clutr",
        "again": "teachbench.teachers.again:Again",
        "in": "teachbench.teachers.again:In",
        "dump": "teachbench.teachers.dump:Dump",
        "adarft": "teachbench.teachers.adarft:AdaRft",
        "balanced-filter": "teachbench.teachers.balanced_filter:BalancedFilter",
        "tscl": "teachbench.teachers.tscl:Tscl",
        "magellan": "teachbench.teachers.magellan:Magellan",
        "staged": "teachbench.teachers.staged:Staged",
        "reverse": "teachbench.teachers.reverse:Reverse",
        "jump-start": "teachbench.teachers.jump_start:JumpStart",
    },
    aliases={"self-paced": "spdl"},
    plugin_group="teachbench.teachers",
)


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
    """A teacher by name, `file.py:Class` or `module:Class`. Keywords set its hyperparameters."""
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
