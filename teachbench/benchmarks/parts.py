"""A run's three parts, found by name: its teacher, its student and its profile."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from teachbench import plugins
from teachbench.benchmarks.profiles.base import Profile
from teachbench.benchmarks.profiles.tested import laid_out
from teachbench.errors import InputError, located, match_name, require
from teachbench.knowledge import AIDS
from teachbench.names import PROFILES, REGISTRIES
from teachbench.pools import PoolSpace
from teachbench.settings import File, declared_files, declared_settings, setting_names
from teachbench.storage.pool_files import remembered_pool
from teachbench.storage.test_sets import read_test_set
from teachbench.students import student_class
from teachbench.tasks import BoxSpace
from teachbench.teachers import teacher_class

OWNERS = ("teacher", "student", "profile")


def canonical(owner: str, thing: Any) -> str:
    """The one name of a teacher, student or profile, given as a name or as the thing itself."""
    registry = REGISTRIES[owner]
    name = registry.canonical(plugins.name_of(thing))
    names = {full: short for short, full in registry.entries.items()}
    return names.get(name, name)


def factory(owner: str, name: str) -> Callable[..., Any]:
    if owner == "profile":
        found = PROFILES.load(name)
        require(callable(found), f"{name} must be a function that returns a Profile")
        return found
    return teacher_class(name) if owner == "teacher" else student_class(name)


def added_files(owner: str, part: Callable[..., Any]) -> dict[str, File]:
    """The settings that the harness gives to every profile that does not declare them."""
    files = (File("test_set"), File("pool")) if owner == "profile" else ()
    return {file.kind: file for file in files if file.kind not in declared_settings(part)}


def added_switches(owner: str, part: Callable[..., Any]) -> list[str]:
    """Likewise, those that are false unless they are set."""
    is_lacking = owner == "profile" and "validation" not in declared_settings(part)
    return ["validation"] if is_lacking else []


def settable(owner: str, name: str) -> list[str]:
    """The settings of a teacher, student or profile."""
    part = factory(owner, name)
    return [*setting_names(part), *added_files(owner, part), *added_switches(owner, part)]


def aids_of(student: str, settings: Mapping[str, Any]) -> tuple[str, ...]:
    """The aids that a student asks for. A user's own setting of the same name is none."""
    declared = declared_files(student_class(student))
    return tuple(name for name in AIDS if name in declared and settings.get(name))


def split_key(key: str) -> tuple[str, str]:
    """The owner and the name in a key such as "teacher.fit_period"."""
    owner, _, name = str(key).partition(".")
    require(name, f"setting {key!r} must start with teacher., student. or profile.")
    return match_name("kind of setting", owner, OWNERS), name


def make_profile(name: str, settings: Mapping[str, Any], version: int | None = None) -> Profile:
    """The settings `test_set`, `pool` and `validation` are applied here, unless it has its own."""
    make, own = factory("profile", name), dict(settings)
    added = {
        key: own.pop(key, None)
        for key in (*added_files("profile", make), *added_switches("profile", make))
    }
    profile, file, pool = make(**own), added.get("test_set"), added.get("pool")
    require(isinstance(profile, Profile), f"{name} must return a Profile")
    with located(name):
        profile = profile if version is None else profile.at(version)
    if pool is not None:
        require(
            not profile.permutation, f"{name} shuffles its own space, and cannot be given a pool"
        )
        within = profile.space.within if isinstance(profile.space, PoolSpace) else profile.space
        profile = replace(profile, pool=remembered_pool(Path(pool), within))
    if settings.get("test_set"):  # Nobody knows what distribution a user's file comes from.
        require(not added.get("validation"), "give test_set or validation, not both")
        profile = replace(profile, control_tasks=None)
    if added.get("validation"):
        if profile.validation_tasks is None:
            raise InputError(f"{name} has no validation tasks, so it cannot take validation=true")
        profile = replace(profile, test_tasks=profile.validation_tasks)
    if file is None:
        return replace(profile, test_tasks=partial(laid_out, profile.test_tasks, profile.layouts))
    require(
        isinstance(profile.space, BoxSpace) and not profile.measure,
        f"{name} cannot be given a test set",
    )
    # A user's grid meets the validation grids of our own profiles by chance, and harmlessly.
    validation = None if plugins.is_ours(make) else profile.validation_tasks
    tuned_on = validation() if validation else []
    own_tasks = partial(read_test_set, Path(file), profile.space.names, tuned_on)
    return replace(profile, test_tasks=own_tasks, layouts=1)
