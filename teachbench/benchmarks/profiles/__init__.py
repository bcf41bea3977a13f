"""Profiles: each name stands for a function whose keyword arguments are its settings."""

from teachbench.registry import Registry

PROFILES = Registry(
    "profile",
    {
        "baseline": "teachbench.benchmarks.profiles.stumps:baseline",
        "mostly-unfeasible": "teachbench.benchmarks.profiles.stumps:mostly_unfeasible",
        "mostly-trivial": "teachbench.benchmarks.profiles.stumps:mostly_trivial",
    },
)
