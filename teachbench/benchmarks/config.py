"""The configuration of one run, resolved and checked."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from teachbench.benchmarks.knowledge import LEVELS, granted
from teachbench.benchmarks.profiles import PROFILES
from teachbench.benchmarks.profiles.base import Profile
from teachbench.errors import InputError, match_name, require
from teachbench.settings import resolve_settings
from teachbench.students import STUDENTS, student_class
from teachbench.tasks import BoxSpace
from teachbench.teachers import TEACHERS, teacher_class

_FROM_STUDENT = {"critic": "a critic", "values": "an on-policy critic's advantages"}


class Refusal(InputError):
    """A teacher, a student and a profile that are each fine but cannot run together."""


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    """Everything that a run's result depends on."""

    profile: str
    profile_version: int
    profile_settings: dict[str, Any]
    teacher: str
    teacher_settings: dict[str, Any]
    student: str
    student_settings: dict[str, Any]
    knowledge: str
    """The lowest level that shows the teacher what it sees in this run."""
    engine: str | None
    seed: int
    steps: int
    evaluations: int

    @property
    def identity(self) -> str:
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()[:10]

    def make_profile(self) -> Profile:
        return PROFILES.load(self.profile)(**self.profile_settings)

    def requirements(self) -> tuple[str, ...]:
        return teacher_class(self.teacher).requirements(self.teacher_settings)

    def declarations(self) -> tuple[str, ...]:
        return (*self.requirements(), *teacher_class(self.teacher).uses)

    def levels(self) -> list[str]:
        """The knowledge levels at which this is the same run."""
        known, wanted = self.make_profile().knowledge, self.declarations()
        seen = granted(known, self.knowledge, wanted)
        return [level for level in LEVELS if granted(known, level, wanted) == seen]


def _split_settings(settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    parts: dict[str, dict[str, Any]] = {"teacher": {}, "student": {}, "profile": {}}
    for key, value in settings.items():
        owner, _, name = key.partition(".")
        require(name, f"setting {key!r} must start with teacher., student. or profile.")
        parts[match_name("kind of setting", owner, parts)][name] = value
    return parts


def _knowledge_level(
    teacher: str, settings: Mapping[str, Any], profile: Profile, asked: str | None
) -> str:
    cls = teacher_class(teacher)
    required = [name for name in cls.requirements(settings) if name in LEVELS["high"]]
    for name in required:
        if getattr(profile.knowledge, name) is None:
            raise Refusal(f"{teacher} needs {name}, which this profile does not have")
    enough = [level for level, shown in LEVELS.items() if set(required) <= set(shown)]
    level = enough[0] if asked is None else match_name("knowledge level", asked, LEVELS)
    if level not in enough:
        raise Refusal(f"{teacher} needs {' and '.join(required)}, so knowledge {enough[0]}")
    wanted = [*required, *cls.uses]
    seen = granted(profile.knowledge, level, wanted)
    return next(each for each in enough if granted(profile.knowledge, each, wanted) == seen)


def configure(
    profile: str,
    teacher: str,
    student: str = "ppo",
    *,
    knowledge: str | None = None,
    engine: str | None = None,
    seed: int = 0,
    steps: int | None = None,
    evaluations: int = 12,
    settings: Mapping[str, Any] | None = None,
) -> RunConfig:
    """Fill in every default. `settings` has keys such as "teacher.fit_period"."""
    given = _split_settings(settings or {})
    profile, teacher = PROFILES.canonical(profile), TEACHERS.canonical(teacher)
    profile_settings = resolve_settings(PROFILES.load(profile), given["profile"], "profile")
    made: Profile = PROFILES.load(profile)(**profile_settings)
    student = made.student or STUDENTS.canonical(student)
    teacher_settings = resolve_settings(teacher_class(teacher), given["teacher"], "teacher")
    student_given = {**made.student_settings.get(student, {}), **given["student"]}
    required = teacher_class(teacher).requirements(teacher_settings)
    for service, meaning in _FROM_STUDENT.items():
        if service in required and service not in student_class(student).offers:
            raise Refusal(f"{teacher} needs {meaning}, which {student} cannot supply")
    if "box" in required and not (made.box or isinstance(made.space, BoxSpace)):
        raise Refusal(f"{teacher} needs a box of parameters, which {profile} does not have")
    if made.measure and {"probe", "rival"} & set(required):
        raise Refusal(f"{teacher} plays tasks without learning, which a simulated learner cannot")
    steps = made.steps if steps is None else steps
    require(steps > 0, f"steps must be at least 1, not {steps}")
    require(seed >= 0, f"seed must be 0 or more, not {seed}")
    if made.engines:
        engine = match_name("engine", engine or made.engines[0], made.engines)
    return RunConfig(
        profile=profile,
        profile_version=made.version,
        profile_settings=profile_settings,
        teacher=teacher,
        teacher_settings=teacher_settings,
        student=student,
        student_settings=resolve_settings(student_class(student), student_given, "student"),
        knowledge=_knowledge_level(teacher, teacher_settings, made, knowledge),
        engine=engine if made.engines else None,
        seed=seed,
        steps=steps,
        evaluations=min(evaluations, steps),
    )
