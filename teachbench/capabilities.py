"""The capabilities that a teacher may name in `requires`, and where each is available."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from teachbench.errors import InputError, match_name, require
from teachbench.tasks import BoxSpace

Rule = tuple[Callable[[Any, Mapping[str, Any]], object], str]
"""A condition on a profile and the teacher's settings, and what a refusal says if it fails."""


class Capability(NamedTuple):
    meaning: str
    """Completes the sentence "This teacher needs ..."."""
    rules: tuple[Rule, ...] = ()
    level: str = "no"
    """The lowest knowledge level that allows it."""
    form: str | None = None
    """If it is a field of Knowledge, what its value looks like."""
    from_student: str | None = None
    """If the student must list it in `offers`, what that supplies."""
    learner: str | None = None
    """If a user's own loop supplies it through a Learner, the arguments that the Learner needs."""
    probe_env: bool = False
    """Whether that loop needs a `probe_env` too."""
    is_called: bool = False
    """Whether the teacher uses it by calling a method of `self.services`."""
    runs_only: bool = False
    """Whether only teachbench's own runs supply it."""


_PLAYS: Rule = (
    lambda profile, _: not profile.measure,
    "plays tasks without learning, which a simulated learner cannot",
)
_HANDS_OVER: Rule = (
    lambda profile, _: not profile.measure,
    "hands over within an episode, and here an episode is one step",
)
_HAS_BOX: Rule = (
    lambda profile, _: profile.box or isinstance(profile.space, BoxSpace),
    "needs a box of parameters, which this profile does not have",
)
_NO_POOL: Rule = (
    lambda profile, _: not profile.pool,
    "needs a box of parameters, which a pool is not",
)
_HAS_TABLE: Rule = (
    lambda profile, settings: settings.get("table") and profile.groups,
    "needs teacher.table, and a pool with the groups that it names",
)
_DRAWS_TESTS: Rule = (
    lambda profile, _: profile.control_tasks,
    "needs the test distribution, which this profile cannot draw from",
)
_STARTS_LATE: Rule = (
    lambda profile, _: profile.honours_start,
    "starts episodes part of the way, which this environment cannot",
)
_ASSISTS: Rule = (
    lambda profile, _: profile.honours_assistance,
    "holds a walker up by a force, which this environment cannot",
)
_HAS_TRACK: Rule = (
    lambda profile, _: profile.has_positions,
    "needs positions along a track, which this environment lacks",
)
_IN_MAZE: tuple[Rule, ...] = (
    (lambda profile, _: profile.has_cells, "needs a maze's cells, which this environment lacks"),
    (
        lambda profile, _: not isinstance(profile.space, BoxSpace),
        "needs the levels themselves, and profile.box gives only their generator's settings",
    ),
)
_HAS_CLASSROOM: Rule = (
    lambda _, settings: settings["classroom"] or settings["classroom_size"] is not None,
    "needs teacher.classroom, a results folder of alp-gmm runs",
)
_HAS_GUIDE: Rule = (
    lambda profile, settings: settings.get("guide") or profile.solver,
    "needs teacher.guide, an earlier run's folder, or a solver",
)

CAPABILITIES = {
    "cells": Capability("the cells that the student visited", _IN_MAZE, runs_only=True),
    "drafts": Capability("to design mazes in play", _IN_MAZE, is_called=True, runs_only=True),
    "rival": Capability("a second student", (_PLAYS,), is_called=True, runs_only=True),
    "probe": Capability(
        "to play tasks without learning", (_PLAYS,), is_called=True, learner="act", probe_env=True
    ),
    "preview": Capability(
        "its tasks' first observations", is_called=True, learner="...", probe_env=True
    ),
    "critic": Capability("a critic", is_called=True, from_student="a critic", learner="value=..."),
    "values": Capability(
        "a critic's estimates", from_student="an on-policy critic's advantages", learner="value=..."
    ),
    "trajectories": Capability("whole episodes", learner="..."),
    "box": Capability("a box of parameters", (_HAS_BOX, _NO_POOL)),
    "table": Capability("a table of interest", (_HAS_TABLE,)),
    "test_distribution": Capability("the test distribution", (_DRAWS_TESTS,)),
    "start": Capability("later starts", (_STARTS_LATE,), level="high"),
    "assistance": Capability("an assistive force", (_ASSISTS,), level="high"),
    "positions": Capability("positions along a track", (_HAS_TRACK,), runs_only=True),
    "frozen_student": Capability(
        "a frozen copy of the student", (_HANDS_OVER,), is_called=True, runs_only=True
    ),
    "guide": Capability("a guide", (_HANDS_OVER, _HAS_GUIDE), level="high", runs_only=True),
    "guide_values": Capability("a guide's values", is_called=True, runs_only=True),
    "step_limit": Capability("a step limit for each task", runs_only=True),
    "return_range": Capability("the scale of returns", level="low", form="(lowest, highest)"),
    "success_threshold": Capability("the return of a success", level="low", form="a return"),
    "easy_start": Capability(
        "an easy task to start from", level="high", form="(a value for each parameter)"
    ),
    "difficulty": Capability("each task's difficulty", level="high", form="a function"),
    "optimal_return": Capability("each task's optimal return", level="high", form="a function"),
    "classroom": Capability("a classroom", (_HAS_CLASSROOM,), runs_only=True),
}
"""Of several reasons to refuse a teacher, the first in this order is given."""
KNOWLEDGE = tuple(name for name, each in CAPABILITIES.items() if each.form)
OBSERVATIONS = "observations"
"""A teacher that lists it in `uses` gets those of each episode, where they are categorical."""


def needs_maze(required: Collection[str]) -> bool:
    """Return whether one of these capabilities exists only in mazes."""
    return "cells" in required or "drafts" in required


def capabilities_of(requires: Collection[str], uses: Collection[str] = ()) -> dict[str, Capability]:
    """Return the required capabilities in the table's order, and refuse any unknown name."""
    for names, valid in (requires, CAPABILITIES), (uses, (*KNOWLEDGE, OBSERVATIONS)):
        require(not isinstance(names, str), f"{names!r} is a string, not a tuple")
        for name in names:
            if name not in valid:
                raise InputError(f"write {match_name('need', name, valid)!r}, not {name!r}")
    return {name: each for name, each in CAPABILITIES.items() if name in requires}


def needs_of(teacher: Any) -> tuple[str, ...]:
    """Return what a loop is to serve a teacher with: what it requires, and what it can use."""
    return (*teacher.requires, *(name for name in teacher.uses if name == OBSERVATIONS))


def not_in_own_loop(teacher: object, name: str) -> InputError:
    """Make the error for a capability that a user's own loop lacks, with the way to supply it."""
    capability = CAPABILITIES[name]
    lack = f"{type(teacher).__name__} needs {capability.meaning}"
    if capability.runs_only:
        return InputError(
            f"{lack}, which only teachbench's own runs have: see teachbench.gym_profile"
        )
    more = ", probe_env=..." * capability.probe_env
    return InputError(
        f"{lack}: use teachbench.share_teacher(envs, teacher, "
        f"learner=teachbench.Learner({capability.learner}){more}), or Stable-Baselines3 with "
        f"callback=teachbench.TeacherCallback(model, teacher{more})"
    )
