"""The configuration of one run, resolved and checked."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from teachbench import plugins
from teachbench.benchmarks.profiles.base import Profile
from teachbench.benchmarks.training import guides
from teachbench.benchmarks.training.pairing import Refusal, check_pairing, knowledge_level
from teachbench.errors import match_name, require
from teachbench.knowledge import LEVELS, granted, sufficient_levels
from teachbench.names import PROFILES, STUDENTS, TEACHERS
from teachbench.pools import PoolSpace
from teachbench.settings import declared_settings, resolve_settings, setting_names
from teachbench.storage import store
from teachbench.storage.pool_files import remembered_pool
from teachbench.storage.test_sets import read_test_set
from teachbench.students import student_class
from teachbench.tasks import BoxSpace
from teachbench.teachers import teacher_class

OWNERS = ("teacher", "student", "profile")
MOST_STEPS = 10**12
MOST_EVALUATIONS = 1000
MOST_ENVIRONMENTS = 16_384
_PATH_SETTINGS = ("test_set", "teachmyagent")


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
    count_scouting: bool = True
    """Whether steps spent scouting count toward the budget."""
    smoke: bool = False
    """A trial of the machinery on a few test tasks, whose score means nothing."""
    sources: dict[str, str] = field(default_factory=dict)
    """Hashes of the user's own code and test set."""

    @property
    def identity(self) -> str:
        """A hash of the configuration. What a file holds counts, and where it lies does not."""
        fields: dict[str, Any] = dict(vars(self))
        fields |= {owner: Path(getattr(self, owner)).name for owner in OWNERS}
        fields["profile_settings"] = {
            key: bool(value) if key in _PATH_SETTINGS else value
            for key, value in self.profile_settings.items()
        }
        for source in self.sources:  # Such as "teacher_classroom", for the setting that names it.
            owner, _, setting = source.partition("_")
            if owner in OWNERS and setting:
                fields[f"{owner}_settings"] = fields[f"{owner}_settings"] | {setting: None}
        return _hash(fields)

    @property
    def name(self) -> str:
        """The name of the run's folder."""
        return store.run_name(self.profile, self.teacher, self.student, self.seed, self.identity)

    def make_profile(self) -> Profile:
        profile = make_profile(self.profile, self.profile_settings)
        return replace(profile, options={**profile.options, **profile.traits(self.seed)})

    def requirements(self) -> tuple[str, ...]:
        return teacher_class(self.teacher).requirements(self.teacher_settings)

    def declarations(self) -> tuple[str, ...]:
        return (*self.requirements(), *teacher_class(self.teacher).uses)

    def levels(self) -> list[str]:
        """The knowledge levels at which this is the same run."""
        known, wanted = self.make_profile().knowledge, self.declarations()
        seen = granted(known, self.knowledge, wanted)
        enough = sufficient_levels(self.requirements())
        return [level for level in enough if granted(known, level, wanted) == seen]

    def present_sources(self) -> dict[str, str]:
        """`sources`, as the files are now."""
        hashes = {
            owner: plugins.source_hash(getattr(self, owner), factory(owner, getattr(self, owner)))
            for owner in OWNERS
        }
        if test_set := self.profile_settings.get("test_set"):
            settings = json.dumps(self.profile_settings)
            hashes["test_set"] = _hash_test_set(self.profile, settings, _stamp(Path(test_set)))
        if "classroom" in self.requirements() and self.teacher_settings["classroom"]:
            from teachbench.benchmarks.meta import classroom

            hashes["teacher_classroom"] = classroom.digest(self.teacher_settings["classroom"])
        if self.profile_settings.get("pool") and (pool := self.make_profile().pool):
            hashes["profile_pool"] = pool.digest
        if "guide" in self.requirements() and self.teacher_settings.get("guide"):
            hashes["teacher_guide"] = guides.digest(self.teacher_settings["guide"])
        return {owner: digest for owner, digest in hashes.items() if digest}


def _stamp(path: Path) -> tuple[Any, ...]:
    """Changes when a file, or a file in a folder, does."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return tuple((file.absolute(), file.stat().st_mtime_ns, file.stat().st_size) for file in files)


@lru_cache(maxsize=64)
def _hash_test_set(profile: str, settings: str, stamp: tuple[Any, ...]) -> str:
    """Of the tasks and not of the file, so that saving it in another style changes nothing."""
    tasks = resolve_profile(profile, json.loads(settings))[1].test_tasks()
    return _hash([(task.params, task.seed, task.tag) for task in tasks])


def _hash(data: Any) -> str:
    text = json.dumps(data, sort_keys=True, default=store.jsonable)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def canonical(owner: str, thing: Any) -> str:
    """The one name of a teacher, student or profile, given as a name or as the thing itself."""
    registry = {"teacher": TEACHERS, "student": STUDENTS, "profile": PROFILES}[owner]
    name = registry.canonical(plugins.name_of(thing))
    return next((short for short, full in registry.entries.items() if full == name), name)


def factory(owner: str, name: str) -> Callable[..., Any]:
    if owner == "profile":
        found = PROFILES.load(name)
        require(callable(found), f"{name} must be a function that returns a Profile")
        return found
    return teacher_class(name) if owner == "teacher" else student_class(name)


def settable(owner: str, name: str) -> list[str]:
    """The settings of a teacher, student or profile."""
    names = setting_names(factory(owner, name))
    return list(dict.fromkeys([*names, "test_set", "pool"])) if owner == "profile" else names


def split_key(key: str) -> tuple[str, str]:
    """The owner and the name in a key such as "teacher.fit_period"."""
    owner, _, name = str(key).partition(".")
    require(name, f"setting {key!r} must start with teacher., student. or profile.")
    return match_name("kind of setting", owner, OWNERS), name


def make_profile(name: str, settings: Mapping[str, Any]) -> Profile:
    """A profile that does not read test sets itself is given the one in `test_set`."""
    make, settings = factory("profile", name), dict(settings)
    file = None if "test_set" in declared_settings(make) else settings.pop("test_set", None)
    pool = None if "pool" in declared_settings(make) else settings.pop("pool", None)
    profile = make(**settings)
    require(isinstance(profile, Profile), f"{name} must return a Profile")
    if pool is not None:
        require(not profile.disguise, f"{name} shuffles its own space, and cannot be given a pool")
        within = profile.space.within if isinstance(profile.space, PoolSpace) else profile.space
        profile = replace(profile, pool=remembered_pool(Path(pool), within))
    if file is None:
        return profile
    require(
        isinstance(profile.space, BoxSpace) and not profile.measure,
        f"{name} cannot be given a test set",
    )
    return replace(profile, test_tasks=partial(read_test_set, Path(file), profile.space.names))


def _resolve(
    owner: str, name: str, given: Mapping[str, Any], defaults: Mapping[str, Any]
) -> dict[str, Any]:
    """Settings as JSON data. A default of another kind is left to the code that declares it."""
    make, given = factory(owner, name), dict(given)
    test_set = given.pop("test_set", None) if owner == "profile" else None
    takes_pool = owner == "profile" and "pool" not in declared_settings(make)
    pool = given.pop("pool", None) if takes_pool else None
    resolved = resolve_settings(make, given, owner, defaults)
    if pool is not None:
        resolved["pool"] = plugins.tidy_path(str(pool))
    if test_set is not None:
        resolved["test_set"] = plugins.tidy_path(str(test_set))
        require(Path(resolved["test_set"]).exists(), f"there is no test set {str(test_set)!r}")
    if owner == "profile" and resolved.get("teachmyagent"):
        resolved["teachmyagent"] = str(Path(resolved["teachmyagent"]).expanduser().absolute())
    for key, value in list(resolved.items()):
        try:
            json.dumps(value)
        except TypeError:
            is_default = value is declared_settings(make)[key].default
            require(is_default, f"{owner} setting {key} must be a number, text or a list of those")
            del resolved[key]
    return resolved


def resolve_profile(name: str, given: Mapping[str, Any]) -> tuple[dict[str, Any], Profile]:
    settings = _resolve("profile", name, given, {})
    return settings, make_profile(name, settings)


def configure(
    profile: Any,
    teacher: Any,
    student: Any = "ppo",
    *,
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
    given: dict[str, dict[str, Any]] = {owner: {} for owner in OWNERS}
    for key, value in (settings or {}).items():
        owner, name = split_key(key)
        given[owner][name] = value
    profile, teacher = canonical("profile", profile), canonical("teacher", teacher)
    profile_settings, made = resolve_profile(profile, given["profile"])
    student, defaults = canonical("student", made.student or student), defaults or {}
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
    required = teacher_class(teacher).requirements(teacher_settings)
    check_pairing(made, teacher, required, student)
    if "classroom" in required:
        from teachbench.benchmarks.meta import classroom

        teacher_settings = classroom.tidied(teacher_settings)
        if teacher_settings["classroom"] is None and teacher_settings["classroom_size"] is None:
            raise Refusal(f"{teacher} needs teacher.classroom, a results folder of alp-gmm runs")
    if "guide" in required:
        teacher_settings = guides.tidied(teacher_settings)
        if not (teacher_settings.get("guide") or made.solver):
            raise Refusal(f"{teacher} needs teacher.guide, an earlier run's folder, or a solver")
    fitted = {**made.student_settings.get(student, {}), **defaults.get(student, {})}
    student_settings = _resolve("student", student, given["student"], fitted)
    slots = student_settings.get("n_envs") or 1
    require(slots <= MOST_ENVIRONMENTS, f"n_envs is {slots:,}; the limit is {MOST_ENVIRONMENTS:,}")
    config = RunConfig(
        profile=profile,
        profile_version=made.version,
        profile_settings=profile_settings,
        teacher=teacher,
        teacher_settings=teacher_settings,
        student=student,
        student_settings=student_settings,
        knowledge=knowledge_level(teacher, required, made, knowledge),
        engine=engine if made.engines else None,
        seed=seed,
        steps=steps,
        evaluations=min(evaluations, steps),
        count_scouting=count_scouting,
        smoke=smoke,
    )
    return replace(config, sources=config.present_sources())
