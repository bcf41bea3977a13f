"""Settings that are files, whoever owns them: how each is spelled, and what it adds to a name."""

import pickle
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from teachbench import plugins
from teachbench.benchmarks.config import RunConfig, short_hash
from teachbench.benchmarks.meta import classroom
from teachbench.benchmarks.parts import OWNERS, added_files, factory, make_profile
from teachbench.benchmarks.training import guides
from teachbench.errors import require
from teachbench.migrations.identity import SOURCE_KEYS, is_left_as_written, unmarked_files
from teachbench.settings import declared_files, declared_settings


def _paths(owner: str, part: Any, settings: Mapping[str, Any]) -> dict[str, str]:
    """The kind of each setting that names a file."""
    needs = part.requirements(settings) if owner == "teacher" else ()
    files = added_files(owner, part) | unmarked_files(part, owner, needs) | declared_files(part)
    return {key: file.kind for key, file in files.items() if settings.get(key)}


def tidied(owner: str, part: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """One spelling for each path. What has no hash to tell it by is given in full."""
    tidy, declared = dict(settings), declared_settings(part)
    for key, kind in _paths(owner, part, settings).items():
        if key in declared and is_left_as_written(kind, settings[key], declared[key].default):
            continue
        path = Path(str(settings[key])).expanduser()
        require(kind != "test_set" or path.exists(), f"there is no test set {str(path)!r}")
        tidy[key] = plugins.tidy_path(path) if kind in _DIGESTS else str(path.absolute())
    return tidy


def present_sources(config: RunConfig) -> dict[str, str]:
    """Hashes of the user's code and files, as they are now."""
    hashes = {}
    for owner in OWNERS:
        name, settings = getattr(config, owner), config.settings(owner)
        hashes[owner] = plugins.source_hash(name, part := factory(owner, name))
        for key, kind in _paths(owner, part, settings).items():
            if kind in _DIGESTS:
                source = f"{owner}_{key}"
                hashes[SOURCE_KEYS.get(source, source)] = _DIGESTS[kind](settings[key], config)
    return {source: digest for source, digest in hashes.items() if digest}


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


_DIGESTS: dict[str, Callable[[str, RunConfig], Any]] = {
    "test_set": _test_set_digest,
    "pool": lambda place, config: (pool := config.make_profile().pool) and pool.digest,
    "classroom": lambda place, config: classroom.digest(place),
    "guide": lambda place, config: guides.digest(place),
}
