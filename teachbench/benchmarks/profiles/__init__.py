"""Profiles: each name stands for a function whose keyword arguments are its settings."""

from teachbench.registry import Registry

PROFILES = Registry(
    "profile",
    {
        "baseline": "teachbench.benchmarks.profiles.stumps:baseline",
        "mostly-unfeasible": "teachbench.benchmarks.profiles.stumps:mostly_unfeasible",
        "mostly-trivial": "teachbench.benchmarks.profiles.stumps:mostly_trivial",
        "forgetting": "teachbench.benchmarks.profiles.stumps:forgetting",
        "rugged": "teachbench.benchmarks.profiles.stumps:rugged",
        "diverse": "teachbench.benchmarks.profiles.stumps:diverse",
        "hexagon": "teachbench.benchmarks.profiles.stumps:hexagon",
        "hardcore": "teachbench.benchmarks.profiles.hardcore:hardcore",
        "parkour-walker": "teachbench.benchmarks.profiles.parkour:walker",
        "parkour-fish": "teachbench.benchmarks.profiles.parkour:fish",
        "parkour-climber": "teachbench.benchmarks.profiles.parkour:climber",
        "maze": "teachbench.benchmarks.profiles.maze:maze",
        "toy": "teachbench.benchmarks.profiles.toy:toy",
        "classroom-toy": "teachbench.benchmarks.profiles.meta:classroom_toy",
        "gap-track": "teachbench.benchmarks.profiles.meta:gap_track",
    },
)
