"""Fields that records have gained since a release stored them."""

LATER_FIELDS = {
    "teachbench.knowledge:Knowledge": {"optimal_return": None},
    "teachbench.tasks:Episode": {"observations": None, "actions": None},
}
"""By class, each with the value that it takes in a record from before."""
