"""The teachers' defaults that have changed since an earlier release."""

from typing import Any

from teachbench.names import TEACHERS

FORMER_RELEASE = "0.2.0"
FORMER_DEFAULTS: dict[str, dict[str, Any]] = {
    "ascent": {"window": 500, "mutant_share": 0.5, "jitter": 0.2, "faces": "clip"}
    | {"fresh_share": 0.0, "rarity": 0.0, "guard": False, "ease": 0.0},
}
"""By teacher, the settings that make it behave as it did by default in `FORMER_RELEASE`.

They are each default that has changed, and each new setting whose default changes the behaviour.
A stored run or teacher that lacks one of these settings had the value given here.
"""


def former_defaults(cls: type) -> dict[str, Any]:
    """Return the former defaults of the built-in teacher that this class is or extends."""
    bases = {f"{base.__module__}:{base.__name__}" for base in cls.__mro__}
    own = (
        settings for name, settings in FORMER_DEFAULTS.items() if TEACHERS.entries[name] in bases
    )
    return {key: value for settings in own for key, value in settings.items()}
