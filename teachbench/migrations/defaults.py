"""The teachers' defaults that have changed since an earlier release."""

from collections.abc import Mapping
from typing import Any

from teachbench.names import TEACHERS

FORMER_RELEASE = "0.2.0"
_REPLAY = {"capacity": 512, "temperature": 0.3, "staleness": 0.3}
_EDITS = {"score": "pvl", "replay_probability": 0.8, "start": "simplest", "edit_probability": 1.0}
FORMER_DEFAULTS: dict[str, dict[str, Any]] = {
    "ascent": {"window": 500, "mutant_share": 0.5, "jitter": 0.2, "faces": "clip"}
    | {"fresh_share": 0.0, "rarity": 0.0, "guard": False},
    "alp-gmm": {"fit_period": 150, "uniform_share": 0.05},
    "eva": {"plays": 6, "variants": 4, "fresh_share": 0.2, "size": 128},
    "traced": _REPLAY | _EDITS | {"alpha": 1.0},
}
"""By teacher, the settings that make it behave as it did by default in `FORMER_RELEASE`.

They are each default that has changed, and each new setting whose default changes the behaviour.
A stored run or teacher that lacks one of these settings had the value given here.
"""


def pinned(teacher: str, presets: Mapping[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Base a teacher's presets on its former defaults, and add those as a preset of their own."""
    own = {**presets, FORMER_RELEASE: {}}
    return {name: FORMER_DEFAULTS[teacher] | settings for name, settings in own.items()}


def former_defaults(cls: type) -> dict[str, Any]:
    """Return the former defaults of the built-in teacher that this class is or extends."""
    bases = {f"{base.__module__}:{base.__name__}" for base in cls.__mro__}
    own = (
        settings for name, settings in FORMER_DEFAULTS.items() if TEACHERS.entries[name] in bases
    )
    return {key: value for settings in own for key, value in settings.items()}
