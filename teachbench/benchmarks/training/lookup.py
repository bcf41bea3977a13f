"""Finding the stored run of a configuration, whichever release named its folder."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from teachbench.benchmarks.config import RunConfig, without_places
from teachbench.benchmarks.parts import OWNERS
from teachbench.benchmarks.training.stored import stored_config
from teachbench.errors import InputError
from teachbench.migrations.runs import with_fingerprints
from teachbench.storage import store

_NAME = re.compile(r"(.+)_[0-9a-f]{10}")


class Matcher:
    """Compares the configurations of runs that have one profile, teacher and student."""

    def __init__(self, config: RunConfig) -> None:
        self.defaults = {owner: config.defaults(owner) for owner in OWNERS}
        self.fingerprints = config.fingerprints()
        self.levels: dict[tuple[str, str], list[str]] = {}

    def key(self, config: RunConfig) -> str:
        """Return text that equal runs share, whatever their seed and level of knowledge."""
        form = config.stored() | {"seed": None, "knowledge": None}
        for owner in OWNERS:  # A run that is older than a setting had its default.
            form[f"{owner}_settings"] = self.defaults[owner] | config.settings(owner)
        form["sources"] = with_fingerprints(config.sources, self.fingerprints)
        return _canonical(json.dumps(without_places(form), default=store.jsonable))

    def is_same(self, wanted: RunConfig, stored: RunConfig) -> bool:
        return self.key(wanted) == self.key(stored) and self.completes_key(wanted, stored)

    def completes_key(self, wanted: RunConfig, stored: RunConfig) -> bool:
        """Return whether two runs with one key also share their seed and what the teacher sees."""
        if wanted.seed != stored.seed or wanted.knowledge == stored.knowledge:
            return wanted.seed == stored.seed
        if (model := (self.key(wanted), wanted.knowledge)) not in self.levels:
            self.levels[model] = wanted.levels()
        return stored.knowledge in self.levels[model]


@lru_cache(maxsize=4096)
def _canonical(text: str) -> str:
    def number(digits: str) -> Any:  # A default of 1 equals a given 1.0.
        return int(value) if (value := float(digits)).is_integer() else value

    return json.dumps(json.loads(text, parse_float=number), sort_keys=True)


def find_runs(root: Path, configs: Iterable[RunConfig]) -> dict[str, Path]:
    """Return the folder of each of these runs that `root` holds, by the configuration's name.

    Only folders with the same parts and seed in their name are read, and each only once.
    """
    folders = defaultdict(list)
    with suppress(OSError):  # There is no folder yet, or the checks of the sweep will refuse it.
        for match in filter(None, map(_NAME.fullmatch, sorted(os.listdir(root)))):  # noqa: PTH208
            folders[match[1]].append(root / match[0])
    found: dict[str, Path] = {}
    matchers: dict[tuple[str, ...], Matcher] = {}
    indexes: dict[tuple[Any, ...], dict[str, list[tuple[Path, RunConfig]]]] = {}
    for config in configs if folders else ():
        name, parts = config.name, (config.profile, config.teacher, config.student)
        own, namesakes = root / name, folders[store.stem(name)]
        if namesakes == [own] or (own / store.RESULT).is_file():
            found[name] = own
        elif namesakes:
            matcher = matchers[parts] = matchers.get(parts) or Matcher(config)
            if (parts, config.seed) not in indexes:
                indexes[parts, config.seed] = _index(namesakes, matcher)
            alike = indexes[parts, config.seed].get(matcher.key(config), [])
            same = [folder for folder, stored in alike if matcher.completes_key(config, stored)]
            if same:
                found[name] = max(same, key=_progress) if same[1:] else same[0]
    return found


def _index(folders: list[Path], matcher: Matcher) -> dict[str, list[tuple[Path, RunConfig]]]:
    index = defaultdict(list)
    for folder in folders:
        with suppress(InputError):  # Nothing says which run a damaged one is.
            stored = stored_config(folder)
            index[matcher.key(stored)].append((folder, stored))
    return index


def _progress(folder: Path) -> list[bool]:
    return [(folder / file).is_file() for file in (store.RESULT, store.CHECKPOINT)]
