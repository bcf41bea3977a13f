"""Which of a run's settings differ from the defaults.

A built-in part is held against this release's defaults, so a run from before a default changed
shows its old value. A user's own part is held against the defaults that its run recorded.
"""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from teachbench.analysis.runs import StoredRun, frozen

FILE = Path(__file__).with_name("defaults.json")
"""`python scripts/published` writes it."""
_OF_EVERY_RUN = {
    "budget": None,  # Always named, where the profile's own is unknown.
    "count_scouting": True,
    "smoke": False,
    "profile.pool": None,
    "profile.terrain": "own",
    "profile.test_set": None,
    "profile.validation": False,
}


@cache
def _entries() -> dict[str, Any]:
    return json.loads(FILE.read_bytes())


def _defaults(run: StoredRun) -> dict[str, Any]:
    settings, defaults = run.settings, _OF_EVERY_RUN | run.defaults
    where = f"{settings['profile']} version {settings['profile_version']}"
    parts = [f"{owner} {settings[owner]}" for owner in ("teacher", "profile", "student")]
    for name in (*parts, where, f"{settings['student']} on {where}"):
        defaults |= _entries().get(name, {})
    return defaults


def _differences(run: StoredRun, defaults: Mapping[str, Any]) -> dict[str, Any]:
    found = {}
    for key, default in defaults.items():
        if digest := run.settings.get(f"{key.replace('.', '_')}_source"):  # It stands for a path.
            found[key] = f"file {digest}"
        elif key in run.settings and run.settings[key] != frozen(default):
            found[key] = run.settings[key]
    return {key: value for key, value in found.items() if key not in run.pooled_over}


def teacher_changes(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return a built-in teacher's settings that differ from its defaults, by their bare names."""
    return {
        key.removeprefix("teacher."): settings[key]
        for key, default in _entries().get(f"teacher {settings['teacher']}", {}).items()
        if key in settings and settings[key] != frozen(default)
    }


def changed_settings(run: StoredRun) -> dict[str, Any]:
    """Return the settings that differ from the defaults, naming a preset if that is shorter."""
    if not run.settings:
        return {}
    defaults, presets = _defaults(run), _entries().get(f"presets of {run.teacher}", {})
    forms = [_differences(run, defaults)]
    forms += [{"teacher.preset": x} | _differences(run, defaults | presets[x]) for x in presets]
    # On a tie a preset wins, since its name says why.
    best = min(forms, key=lambda form: (len(form), "teacher.preset" not in form))
    return {key: best[key] for key in sorted(best, key=lambda key: not key.startswith("teacher."))}
