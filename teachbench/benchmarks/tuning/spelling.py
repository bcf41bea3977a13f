"""The command that runs a tuned point on the test set, with the usual seeds."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from teachbench import plugins
from teachbench.benchmarks.tuning.search import Search
from teachbench.storage import store

_CARRIED = "knowledge", "tier", "steps", "evaluations", "engine", "equal", "profile_version"


def _word(value: Any) -> str:
    if isinstance(value, str | Path):
        return str(value)
    return json.dumps(value, separators=(",", ":"), default=store.jsonable)


def assignments(settings: Mapping[str, Any]) -> list[str]:
    return [f"{key}={_word(value)}" for key, value in settings.items()]


def _code(name: str) -> str:
    place, _, own = name.rpartition(":")
    return own if place == plugins.INLINE else repr(name)


def sweep_command(search: Search, point: Mapping[str, Any]) -> str:
    """Return a shell command, or a Python call if a part is defined in a script or notebook."""
    sweep, plan = search.sweep, search.plan(point)
    parts = {
        f"{owner}s": list(dict.fromkeys(getattr(config, owner) for config in plan.runs))
        for owner in ("profile", "teacher")
    }
    if sweep.students is not None:
        parts["students"] = list(dict.fromkeys(config.student for config in plan.runs))
    chosen = {key: getattr(sweep, key) for key in _CARRIED}
    chosen = {key: item for key, item in chosen.items() if item != getattr(type(sweep), key)}
    root = plan.root if plan.root.name not in ("", "..") else plan.root.resolve()
    settings, out = {**sweep.settings, **point}, f"{root}-best"
    if any(name.startswith(f"{plugins.INLINE}:") for names in parts.values() for name in names):
        named = [f"{key}=[{', '.join(map(_code, names))}]" for key, names in parts.items()]
        rest = chosen | {"settings": settings, "out": out}
        return f"tb.sweep({', '.join([*named, *(f'{key}={rest[key]!r}' for key in rest)])})"
    flags = parts | {key: [*map(str, np.atleast_1d(item))] for key, item in chosen.items()}
    flags |= {"set": assignments(settings), "out": [out]}
    words = (word for key in flags for word in (f"--{key}".replace("_", "-"), *flags[key]))
    return shlex.join(["teachbench", "sweep", *words])
