"""The configuration of one run, and the parts that it names."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from teachbench import plugins
from teachbench.benchmarks.profiles.base import Profile
from teachbench.errors import match_name, require
from teachbench.knowledge import granted, sufficient_levels
from teachbench.migrations.identity import FIRST_CONFIG, PATHS_HASHED_AS_FLAGS
from teachbench.names import PROFILES, REGISTRIES
from teachbench.pools import PoolSpace
from teachbench.settings import File, declared_settings, setting_names
from teachbench.storage import store
from teachbench.storage.pool_files import remembered_pool
from teachbench.storage.test_sets import read_test_set
from teachbench.students import student_class
from teachbench.tasks import BoxSpace
from teachbench.teachers import teacher_class

OWNERS = ("teacher", "student", "profile")
PROFILE_FILES = {"test_set": File("test_set"), "pool": File("pool")}
"""Settings that the harness adds to every profile that does not declare them."""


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
    """Hashes of the user's own code and files."""
    unstated: dict[str, list[str]] = field(default_factory=dict)
    """By owner, settings that are newer than the part and at their defaults."""

    def settings(self, owner: str) -> dict[str, Any]:
        return getattr(self, f"{owner}_settings")

    def stored(self) -> dict[str, Any]:
        """As run.json has it: what a later release added is left out until it is changed."""
        stored = {
            each.name: getattr(self, each.name)
            for each in fields(self)
            if each.name in FIRST_CONFIG.split() or getattr(self, each.name) != each.default
        }
        for owner, names in stored.pop("unstated").items():
            pairs = self.settings(owner).items()
            stored[f"{owner}_settings"] = {key: value for key, value in pairs if key not in names}
        return stored

    @property
    def identity(self) -> str:
        """A hash of the configuration. What a file holds counts, and where it lies does not."""
        hashed = self.stored()
        hashed |= {owner: Path(getattr(self, owner)).name for owner in OWNERS}
        hashed["profile_settings"] = {
            key: bool(value) if key in PATHS_HASHED_AS_FLAGS else value
            for key, value in hashed["profile_settings"].items()
        }
        for source in self.sources:  # Such as "teacher_classroom", for the setting that names it.
            owner, _, setting = source.partition("_")
            if owner in OWNERS and setting:
                hashed[f"{owner}_settings"] = hashed[f"{owner}_settings"] | {setting: None}
        return short_hash(hashed)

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


def short_hash(data: Any) -> str:
    text = json.dumps(data, sort_keys=True, default=store.jsonable)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def canonical(owner: str, thing: Any) -> str:
    """The one name of a teacher, student or profile, given as a name or as the thing itself."""
    registry = REGISTRIES[owner]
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
    return list(dict.fromkeys([*names, *PROFILE_FILES])) if owner == "profile" else names


def split_key(key: str) -> tuple[str, str]:
    """The owner and the name in a key such as "teacher.fit_period"."""
    owner, _, name = str(key).partition(".")
    require(name, f"setting {key!r} must start with teacher., student. or profile.")
    return match_name("kind of setting", owner, OWNERS), name


def make_profile(name: str, settings: Mapping[str, Any]) -> Profile:
    """A profile that does not read test sets itself is given the one in `test_set`."""
    make, settings = factory("profile", name), dict(settings)
    file, pool = (
        None if key in declared_settings(make) else settings.pop(key, None) for key in PROFILE_FILES
    )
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
