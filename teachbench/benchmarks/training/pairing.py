"""Which teacher, student and profile can run together, and at what level of knowledge."""

from typing import Any

from teachbench.benchmarks.profiles.base import Profile
from teachbench.capabilities import capabilities_of
from teachbench.errors import InputError
from teachbench.knowledge import AIDS, SOLVER, granted, sufficient_levels
from teachbench.pools import PoolSpace
from teachbench.students import student_class
from teachbench.teachers import teacher_class

# A group's attempts are whole and the student's own, and `update_group` reports only their totals.
_NOT_IN_GROUPS = ("trajectories", "rival", "guide", "frozen_student", "step_limit")


class Refusal(InputError):
    """A teacher, a student and a profile that are each fine but cannot run together."""


def check_pairing(profile: Profile, teacher: str, settings: dict[str, Any], student: str) -> None:
    """Raise a Refusal if these cannot run together at any level of knowledge."""
    learner, cls = student_class(student), teacher_class(teacher)
    required = capabilities_of(cls.requirements(settings), cls.uses)
    if student != profile.student:
        if student == "simulated":
            raise Refusal("the simulated student lives in the toy alone")
        if learner._plays_groups:
            raise Refusal(f"{student} fits only the profiles of the suite prompts")
        if profile.actions not in learner.actions:
            raise Refusal(f"{student} cannot take {profile.actions} actions")
    if isinstance(profile.pool or profile.space, PoolSpace) and getattr(cls, "designs", False):
        raise Refusal(f"{teacher} designs its own tasks, so it cannot choose from a pool")
    for name, capability in required.items():
        if capability.from_student and name not in learner.offers:
            lack = capability.from_student
            raise Refusal(f"{teacher} needs {lack}, which {student} cannot supply")
        if learner._plays_groups and name in _NOT_IN_GROUPS:
            raise Refusal(f"{teacher} needs {capability.meaning}, which {student} cannot supply")
        if capability.form and getattr(profile.knowledge, name) is None:
            raise Refusal(f"{teacher} needs {name}, which this profile does not have")
        for holds, reason in capability.rules:
            if not holds(profile, settings):
                raise Refusal(f"{teacher} {reason}")


def check_aids(profile: Profile, aids: tuple[str, ...], settings: dict[str, Any]) -> None:
    """Raise a Refusal if the profile cannot give what a student with these settings asks for."""
    if "imitate" in aids and settings["imitate"] == SOLVER and not profile.solver:
        raise Refusal("this profile has no solver, so student.imitate must be a run's folder")
    if "subgoals" not in aids:
        return
    if not profile.has_subgoals:
        raise Refusal("student.subgoals needs the keys and doors of maze-keys")
    if settings["subgoals"] != SOLVER and not profile.pool:
        raise Refusal(f"student.subgoals is {SOLVER}, or a file for the levels of a profile.pool")
    if settings["action_repeat"] > 1:
        raise Refusal("student.subgoals needs student.action_repeat=1")


def knowledge_level(
    teacher: str, requirements: tuple[str, ...], profile: Profile, asked: str | None
) -> str:
    """Return the lowest level that shows the teacher as much as the `asked` level would."""
    required = [name for name in requirements if sufficient_levels([name])[0] != "no"]
    enough = sufficient_levels(required)
    level = enough[0] if asked is None else asked
    if level not in enough and (aids := [name for name in required if name in AIDS]):
        raise Refusal(f"student.{aids[0]} counts as knowledge high")
    if level not in enough:
        raise Refusal(f"{teacher} needs {' and '.join(required)}, so knowledge {enough[0]}")
    wanted = [*required, *teacher_class(teacher).uses]
    seen = granted(profile.knowledge, level, wanted)
    return next(each for each in enough if granted(profile.knowledge, each, wanted) == seen)
