"""Settings that are files, whoever owns them: how each is spelled, and what it adds to a name."""

import pickle
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from teachbench import plugins
from teachbench.benchmarks.config import RunConfig, short_hash
from teachbench.benchmarks.meta import members
from teachbench.benchmarks.parts import OWNERS, added_files, factory, make_profile
from teachbench.benchmarks.training import aids, guides
from teachbench.errors import require
from teachbench.settings import File, Written, declared_files, declared_settings
from teachbench.storage.interest_tables import read_boring_pairs

IMPORTS = " imports"
"""After an owner, the key of the hash of the user's modules that its code imports."""


def _unmarked(owner: str, part: Any, settings: Mapping[str, Any]) -> dict[str, File]:
    """Return the settings of a user's part that are files by their name alone."""
    files = [File("test_set"), File("pool"), File("teachmyagent")] if owner == "profile" else []
    if owner == "teacher":
        needs = part.requirements(settings)
        files = [file for file in (File("classroom"), File("guide")) if file.kind in needs]
    return {} if plugins.is_ours(part) else {file.kind: file for file in files}


def _paths(owner: str, part: Any, settings: Mapping[str, Any]) -> dict[str, File]:
    """The settings that name a file."""
    files = added_files(owner, part) | _unmarked(owner, part, settings) | declared_files(part)
    given = {key: file for key, file in files.items() if settings.get(key)}
    return {key: file for key, file in given.items() if settings[key] not in file.words}


def tidied(
    owner: str, part: Any, settings: Mapping[str, Any], given: Iterable[Any] = ()
) -> dict[str, Any]:
    """One spelling for each path. What has no hash to tell it by is given in full.

    `given` are the values as the user wrote them, some perhaps in a sweep file.
    """
    written = {str(value): value for value in given if isinstance(value, Written)}
    tidy, declared = dict(settings), declared_settings(part)
    for key, (kind, words) in _paths(owner, part, settings).items():
        value, path = settings[key], Path(str(settings[key])).expanduser()
        # A profile's own `pool` need not be a path, and a default object is left to its owner.
        is_object = key in declared and value is declared[key].default and type(value) is not str
        is_left = is_object or (key in declared and kind == "pool")
        if str(value) in written:
            beside = written[str(value)].folder / path
            # All but a test set may also lie in the current folder.
            if beside.exists() or kind == "test_set" or not (is_left or path.exists()):
                path, is_left = beside, False
        if is_left:
            continue
        require(kind != "test_set" or path.exists(), f"there is no test set {str(path)!r}")
        tidy[key] = plugins.tidy_path(path) if kind in _DIGESTS else str(path.absolute())
        if tidy[key] in words:  # ./solver is a path, and must stay one.
            tidy[key] = f"./{tidy[key]}"
    return tidy


def present_sources(config: RunConfig, owners: Iterable[str] = OWNERS) -> dict[str, str]:
    """Hashes of the user's code and files, as they are now."""
    hashes, homes = {}, dict[str, Path]()
    for owner in owners:
        name, settings = getattr(config, owner), config.settings(owner)
        part = factory(owner, name)
        hashes[owner], hashes[owner + IMPORTS] = plugins.code_hashes(name, part)
        for module, file in plugins.helpers(name, part).items():
            other = homes.setdefault(module, file)
            require(other == file, f"one run cannot import both {other} and {file}; rename one")
        for key, (kind, _) in _paths(owner, part, settings).items():
            if kind in _DIGESTS:
                source = f"{owner}_{key}".replace("profile_test_set", "test_set")
                hashes[source] = _DIGESTS[kind](settings[key], config)
    return {source: digest for source, digest in hashes.items() if digest}


def helper_files(config: RunConfig) -> list[Path]:
    names = {owner: getattr(config, owner) for owner in OWNERS}
    found = (plugins.helpers(name, factory(owner, name)) for owner, name in names.items())
    return [file for helpers in found for file in helpers.values()]


def _test_set_digest(place: str, config: RunConfig) -> str:
    path = Path(place)
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    stamp = tuple((file.absolute(), file.stat().st_mtime_ns, file.stat().st_size) for file in files)
    # Pickled to be a key for the cache: JSON would turn tuples into lists.
    return _hash_test_tasks(config.profile, pickle.dumps(config.profile_settings), stamp)


@lru_cache(maxsize=64)
def _hash_test_tasks(profile: str, settings: bytes, stamp: tuple[Any, ...]) -> str:
    """Of the tasks and not of the file, so that saving it in another style changes nothing."""
    tasks = make_profile(profile, pickle.loads(settings)).test_tasks()
    return short_hash([(task.params, task.seed, task.tag) for task in tasks])


def _table_digest(place: str, config: RunConfig) -> str:
    """Of the verdicts, so that neither the file's style nor its further columns count."""
    return short_hash(read_boring_pairs(Path(place), config.make_profile().groups))


_DIGESTS: dict[str, Callable[[str, RunConfig], Any]] = {
    "test_set": _test_set_digest,
    "pool": lambda place, config: (pool := config.make_profile().pool) and pool.digest,
    "classroom": lambda place, config: members.digest(place),
    "guide": lambda place, config: guides.digest(place),
    "table": _table_digest,
    "subgoals": lambda place, config: aids.subgoals_digest(place),
}
