"""A stored run's configuration, read back. Its folder is data, and runs no code unasked."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from teachbench import plugins
from teachbench.benchmarks.config import RunConfig, is_json, short_hash, without_places
from teachbench.benchmarks.meta import classroom
from teachbench.benchmarks.parts import OWNERS, added_files, added_switches, factory
from teachbench.benchmarks.training.files import IMPORTS, present_sources, tidied
from teachbench.benchmarks.training.guides import student_on_cpu
from teachbench.errors import InputError, located, require
from teachbench.interfaces import Batch
from teachbench.migrations.runs import with_fingerprints
from teachbench.settings import declared_settings, resolve_settings
from teachbench.storage import store
from teachbench.students import Student

EVALUATED_FROM = "evaluated_from"
"""In run.json: the run whose policy `evaluate` played to make this one."""


def read_config(folder: Path) -> RunConfig:
    """`stored_config`, if the folder is that of one finished run."""
    runs = store.run_folders(folder) if folder.is_dir() else []
    require(runs, f"there is no run in {str(folder)!r}")
    require(runs == [folder], f"name one run's own folder, such as {runs[0]}")
    state = store.run_state(folder)[0]
    require(state == "finished", f"this run is {state}: it has no {store.RESULT}")
    return stored_config(folder)


def stored_config(folder: Path) -> RunConfig:
    """Read a run's migrated configuration. Only `restored` makes it fit to build parts from."""
    try:
        return RunConfig(**store.read_run(folder)["config"])
    except TypeError:
        raise InputError(f"{folder / store.RUN} is damaged, or from a later teachbench") from None


def stored_identity(folder: Path) -> str:
    """Hash a run's configuration as it was written, which is how its folder was named."""
    return short_hash(without_places(store.read_run(folder, migrate=False)["config"]))


def check_code(config: RunConfig, owners: Iterable[str], trust: bool, doing: str) -> None:
    """Refuse the user's own code without `trust`. `doing` is a word such as "replaying"."""
    for name in (str(getattr(config, key)) for key in (*owners, "engine")):  # Each may be imported.
        place, _, own_name = name.rpartition(":")
        require(
            place != plugins.INLINE or hasattr(plugins.inline_module(), own_name),
            f"{doing} this run needs {name!r}, which only a notebook or script held",
        )
        require(
            trust or ":" not in name,
            f"{doing} this run executes {name!r}, which its {store.RUN} names; "
            "allow it with --trust (trust=True in Python)",
        )


def restored(config: RunConfig, owners: Iterable[str]) -> RunConfig:
    """With these owners' settings as the run had them. It loads their code: see `check_code`."""
    for owner in owners:
        name, stored = getattr(config, owner), config.settings(owner)
        part = factory(owner, name)
        from_harness = (*added_files(owner, part), *added_switches(owner, part))
        added = {key: stored[key] for key in from_harness if key in stored}
        defaults = {key: _text(each.default) for key, each in declared_settings(part).items()}
        # A default need not be a value that could be given, as infinity is not.
        given = {
            key: value
            for key, value in stored.items()
            if key not in added and _text(value) != defaults.get(key)
        }
        resolved = resolve_settings(part, given, owner) | added
        kept = {key: value for key, value in resolved.items() if key in stored or is_json(value)}
        settings: dict[str, Any] = {f"{owner}_settings": tidied(owner, part, kept)}
        config = replace(config, **settings)
    return config


def as_it_ran(config: RunConfig, folder: Path) -> RunConfig:
    """The configuration to repeat or resume, if its code and files are still the same."""
    config = classroom.relocated(config, folder)
    with located("this run cannot be repeated here", OSError):
        config = replace(config, sources=with_fingerprints(config.sources, config.fingerprints()))
        for owner in OWNERS:  # Before the settings, which changed code may no longer take.
            name = getattr(config, owner)
            digest, _ = plugins.code_hashes(name, factory(owner, name))
            is_same = digest == config.sources.get(owner)
            require(is_same, f"its {owner} {name!r} has changed since it was made")
        config = restored(config, OWNERS)
        now = present_sources(config)
        for source, digest in config.sources.items():
            named = source.replace("_", " ").removeprefix("teacher ").removeprefix("profile ")
            named = (
                f"{source.removesuffix(IMPORTS)}'s imported code" if IMPORTS in source else named
            )
            changed = f"its {named} has changed since it was made"
            if source in ("profile_pool", "test_set"):
                changed += ", or an earlier release misread the file (see the changelog)"
            require(now.get(source) == digest, changed)
        config.make_profile()  # It refuses a version that it does not have.
    return config


def finished_student(folder: Path, config: RunConfig, batch: Batch) -> Student:
    """The run's student with its final policy. It loads the student's code: see `check_code`."""
    student = student_on_cpu(config.student, config.student_settings, batch)
    try:
        student.set_policy(store.read_policy(folder))
    except InputError, ValueError, KeyError:
        raise InputError(f"{folder / store.POLICY} is missing or damaged") from None
    return student


def _text(value: Any) -> str:
    return json.dumps(value, default=repr, skipkeys=True)
