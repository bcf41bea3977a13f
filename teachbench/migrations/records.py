"""Fields that records have gained since a release stored them."""

LATER_FIELDS: dict[str, dict[str, object]] = {
    "teachbench.knowledge:Knowledge": {"optimal_return": None},
    "teachbench.tasks:Task": {"step_limit": None, "assistance": 0.0, "row": None},
    "teachbench.tasks:Episode": dict.fromkeys(
        ("observations", "actions", "positions", "fell", "cells")
    ),
}
"""By class, each with the value that it takes in a record from before."""
