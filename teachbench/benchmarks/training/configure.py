"""From what the user asks for to a run's configuration, complete and checked."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from teachbench.benchmarks import parts
from teachbench.benchmarks.config import RunConfig, is_json
from teachbench.benchmarks.meta import classroom
from teachbench.benchmarks.profiles.base import Profile
from teachbench.benchmarks.training.files import present_sources, tidied
from teachbench.benchmarks.training.pairing import (
    Refusal,
    check_aids,
    check_pairing,
    knowledge_level,
)
from teachbench.capabilities import needs_maze
from teachbench.errors import match_name, require
from teachbench.knowledge import LEVELS
from teachbench.limits import MOST_ENVS, check_sizes
from teachbench.settings import convert, declared_settings, resolve_settings
from teachbench.students import student_class
from teachbench.teachers import teacher_class

MOST_STEPS = 10**12
MOST_EVALUATIONS = 1000


def _resolve(
    owner: str, name: str, given: Mapping[str, Any], defaults: Mapping[str, Any]
) -> dict[str, Any]:
    """Settings as JSON data. A default of another kind is left to the code that declares it."""
    make, given = parts.factory(owner, name), dict(given)
    added = parts.added_files(owner, make)
    files = {key: path for key in added if (path := given.pop(key, None)) is not None}
    switches = {
        key: True
        for key in parts.added_switches(owner, make)
        if convert(given.pop(key, False), bool, f"{owner} setting {key}")
    }
    own = resolve_settings(make, given, owner, defaults)
    resolved = tidied(owner, make, own | files | switches, [*given.values(), *files.values()])
    for key, value in list(resolved.items()):
        if not is_json(value):
            is_default = value is declared_settings(make)[key].default
            require(
                is_default or not callable(value),
                f"a run cannot store the function in {owner} setting {key}: make it the default of "
                f"a subclass, whose __init__ takes {key}=your_function and passes it to super()",
            )
            require(is_default, f"{owner} setting {key} must be a number, text or a list of those")
            del resolved[key]
    return resolved


def resolve_profile(
    name: str, given: Mapping[str, Any], version: int | None = None
) -> tuple[dict[str, Any], Profile]:
    settings = _resolve("profile", name, given, {})
    return settings, parts.make_profile(name, settings, version)


def configure(
    profile: Any,
    teacher: Any,
    student: Any = "ppo",
    *,
    profile_version: int | None = None,
    knowledge: str | None = None,
    engine: str | None = None,
    seed: int = 0,
    steps: int | None = None,
    evaluations: int | None = None,
    count_scouting: bool = True,
    smoke: bool = False,
    settings: Mapping[str, Any] | None = None,
    defaults: Mapping[str, Mapping[str, Any]] | None = None,
) -> RunConfig:
    """Fill in every default.

    `settings` has keys such as "teacher.fit_period". `defaults` holds settings by the name of a
    teacher or student, over which `settings` win.
    """
    given: dict[str, dict[str, Any]] = {owner: {} for owner in parts.OWNERS}
    for key, value in (settings or {}).items():
        owner, name = parts.split_key(key)
        given[owner][name] = value
    profile, teacher = parts.canonical("profile", profile), parts.canonical("teacher", teacher)
    profile_settings, made = resolve_profile(profile, given["profile"], profile_version)
    student, defaults = parts.canonical("student", made.student or student), defaults or {}
    knowledge = knowledge and match_name("knowledge level", knowledge, LEVELS)
    steps = made.steps if steps is None else steps
    evaluations = made.evaluations if evaluations is None else evaluations
    require(0 < steps <= MOST_STEPS, f"steps must be from 1 to {MOST_STEPS:.0e}, not {steps}")
    require(
        0 < evaluations <= MOST_EVALUATIONS,
        f"evaluations must be from 1 to {MOST_EVALUATIONS}, not {evaluations}",
    )
    require(seed >= 0, f"seed must be 0 or more, not {seed}")
    if made.engines:
        engine = match_name("engine", engine or made.engines[0], made.engines)

    teacher_settings = _resolve("teacher", teacher, given["teacher"], defaults.get(teacher, {}))
    required = teacher_class(teacher)._requirements_in(made.pool or made.space, teacher_settings)
    if "classroom" in required:
        teacher_settings = classroom.with_folder(
            teacher_settings, teacher_settings["classroom"], otherwise=made.classroom
        )
    check_pairing(made, teacher, teacher_settings, student)
    if not count_scouting and student_class(student)._plays_groups:
        # A teacher may reject every group, and the run would then never end.
        raise Refusal(f"{student}'s budget is its generated tokens, so equal cannot be trained")
    fitted = {**made.student_settings.get(student, {}), **defaults.get(student, {})}
    student_settings = _resolve("student", student, given["student"], fitted)
    check_sizes("student", {"n_envs": student_settings.get("n_envs")}, {"n_envs": MOST_ENVS})
    if "optimal_return" in required and (student_settings.get("action_repeat") or 1) > 1:
        raise Refusal(f"{teacher}'s optimal returns hold only for student.action_repeat=1")
    if needs_maze(required) and (student_settings.get("action_repeat") or 1) > 1:
        raise Refusal(f"{teacher} follows every step in a maze, so needs student.action_repeat=1")
    check_aids(made, aids := parts.aids_of(student, student_settings), student_settings)
    config = RunConfig(
        profile=profile,
        profile_version=made.version,
        profile_settings=profile_settings,
        teacher=teacher,
        teacher_settings=teacher_settings,
        student=student,
        student_settings=student_settings,
        knowledge=knowledge_level(teacher, (*required, *aids), made, knowledge),
        engine=engine if made.engines else None,
        seed=seed,
        steps=steps,
        evaluations=min(evaluations, steps),
        count_scouting=count_scouting,
        smoke=smoke,
    )
    return replace(config, sources=present_sources(config))
