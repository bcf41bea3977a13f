"""Which teacher, student and profile can run together, and at what level of knowledge."""

from typing import Any

from teachbench.benchmarks.profiles.base import Profile
from teachbench.errors import InputError
from teachbench.knowledge import AIDS, LEVELS, SOLVER, TEST_DISTRIBUTION, granted, sufficient_levels
from teachbench.pools import PoolSpace
from teachbench.students import student_class
from teachbench.tasks import BoxSpace
from teachbench.teachers import teacher_class

_FROM_STUDENT = {"critic": "a critic", "values": "an on-policy critic's advantages"}


class Refusal(InputError):
    """A teacher, a student and a profile that are each fine but cannot run together."""


def check_pairing(profile: Profile, teacher: str, settings: dict[str, Any], student: str) -> None:
    """Raise a Refusal if these cannot run together at any level of knowledge."""
    learner, required = student_class(student), teacher_class(teacher).requirements(settings)
    if student != profile.student:
        if student == "simulated":
            raise Refusal("the simulated student lives in the toy alone")
        if profile.actions not in learner.actions:
            raise Refusal(f"{student} cannot take {profile.actions} actions")
    if profile.measure and {"probe", "rival"} & set(required):
        raise Refusal(f"{teacher} plays tasks without learning, which a simulated learner cannot")
    for service, meaning in _FROM_STUDENT.items():
        if service in required and service not in learner.offers:
            raise Refusal(f"{teacher} needs {meaning}, which {student} cannot supply")
    if "box" in required and not (profile.box or isinstance(profile.space, BoxSpace)):
        raise Refusal(f"{teacher} needs a box of parameters, which this profile does not have")
    if "box" in required and profile.pool:
        raise Refusal(f"{teacher} needs a box of parameters, which a pool is not")
    is_pool = isinstance(profile.pool or profile.space, PoolSpace)
    if is_pool and getattr(teacher_class(teacher), "designs", False):
        raise Refusal(f"{teacher} designs its own tasks, so it cannot choose from a pool")
    if "table" in required and not (settings.get("table") and profile.groups):
        raise Refusal(f"{teacher} needs teacher.table, and a pool with the groups that it names")
    if TEST_DISTRIBUTION in required and not profile.control_tasks:
        raise Refusal(f"{teacher} needs the test distribution, which this profile cannot draw from")
    if "start" in required and not profile.honours_start:
        raise Refusal(f"{teacher} starts episodes part of the way, which this environment cannot")
    if "positions" in required and not profile.has_positions:
        raise Refusal(f"{teacher} needs positions along a track, which this environment lacks")
    if profile.measure and {"guide", "frozen_student"} & set(required):
        raise Refusal(f"{teacher} hands over within an episode, and here an episode is one step")
    for name in LEVELS["high"]:
        if name in required and getattr(profile.knowledge, name) is None:
            raise Refusal(f"{teacher} needs {name}, which this profile does not have")
    if "classroom" in required and not settings["classroom"] and settings["classroom_size"] is None:
        raise Refusal(f"{teacher} needs teacher.classroom, a results folder of alp-gmm runs")
    if "guide" in required and not (settings.get("guide") or profile.solver):
        raise Refusal(f"{teacher} needs teacher.guide, an earlier run's folder, or a solver")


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
