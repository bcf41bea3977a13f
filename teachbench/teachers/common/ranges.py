"""Checks that settings lie in their ranges. None, which leaves a setting unset, passes."""

from teachbench.errors import require


def require_at_least(least: float, **settings: float | None) -> None:
    for name, value in settings.items():
        require(value is None or value >= least, f"{name} must be at least {least}, not {value}")


def require_positive(**settings: float | None) -> None:
    for name, value in settings.items():
        require(value is None or value > 0, f"{name} must be above 0, not {value}")


def require_share(**settings: float | None) -> None:
    for name, value in settings.items():
        require(value is None or 0 <= value <= 1, f"{name} must be from 0 to 1, not {value}")
