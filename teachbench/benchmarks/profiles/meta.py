"""Meta-ACL's populations, in which each seed is another student."""

from dataclasses import replace
from itertools import product
from typing import Any, Literal

import numpy as np

from teachbench.benchmarks.profiles.base import Profile
from teachbench.benchmarks.profiles.tested import VALIDATION_SEED, cell_centres, numbered
from teachbench.benchmarks.profiles.toy import Cuts, toy
from teachbench.benchmarks.profiles.walkers import second_version
from teachbench.environments.classroom_toy import CORNERS
from teachbench.tasks import BoxSpace, Task

_GAP_SPACE = {"gap": (2.5, 7.5), "spacing": (0, 6)}
_TEST_SIDE = 15
# These fall between the points of the test grid, and between each other's.
_PRETEST_PLACES, _VALIDATION_PLACES = cell_centres(6), cell_centres(16)


def classroom_toy(
    types: Literal["corners", "cubes"] = "cubes", cubes_per_dim: Cuts = 20
) -> Profile:
    """The toy with students that each start in a corner, or at a cube, of their own.

    Args:
        types: Where students start: in one of 4 corners, as in the toy but turned, or at any cube,
            from which learning spreads to side neighbours.
        cubes_per_dim: Cuts each of the two dimensions into this many.
    """

    def traits(student: int) -> dict[str, Any]:
        rng = np.random.default_rng(student)
        if types == "corners":
            return {"corner": list(CORNERS)[rng.integers(len(CORNERS))]}
        start_y, start_x = divmod(int(rng.integers(cubes_per_dim**2)), cubes_per_dim)
        return {"start_x": start_x, "start_y": start_y}

    batch = "CornerToy" if types == "corners" else "SpreadingToy"
    return replace(
        toy(cubes_per_dim),
        environment=f"teachbench.environments.classroom_toy:{batch}",
        options={"cubes_per_dim": cubes_per_dim},
        population=traits,
        steps=50_000,
        evaluations=10,
        easy_start=None,
    )


def _gap_grid(places: np.ndarray, first_seed: int) -> list[Task]:
    space = BoxSpace(_GAP_SPACE)
    points = space.low + space.widths * np.array(list(product(places, repeat=2)))
    return numbered(space, points, first_seed)


def _walker_or_climber(student: int) -> dict[str, Any]:
    rng = np.random.default_rng(student)
    return {
        "body": ("walker", "climber")[rng.integers(2)],
        "limb_scale": round(float(rng.uniform(0.5, 1)), 2),
    }


def gap_track() -> Profile:
    """Gaps between floor and roof posts, for walkers and climbers with limbs of drawn size."""
    first = Profile(
        environment="teachbench.environments.walker.gap_track:GapTrack",
        engines=("lanes", "box2d"),
        space=BoxSpace(_GAP_SPACE),
        population=_walker_or_climber,
        test_tasks=lambda: _gap_grid(np.linspace(0, 1, _TEST_SIDE), 0),
        validation_tasks=lambda: _gap_grid(_VALIDATION_PLACES, VALIDATION_SEED),
        control_tasks=BoxSpace(_GAP_SPACE).sample,
        pretest_tasks=lambda: _gap_grid(_PRETEST_PLACES, _TEST_SIDE**2),
        pretest_explores=True,
        steps=4_000_000,
        evaluations=8,
        step_cost=10e-6,
        return_range=(-150, 350),
        success_threshold=230,
    )
    # An exploring climber falls at random, and so looks more like a walker than like any climber.
    further = {"layouts": 1, "pretest_explores": False, "classroom": "gap-track-classroom"}
    # The first test ends the pre-test. Before 1M steps, it cannot tell the bodies apart.
    return second_version(first, "stumps", first.steps, 4, further, noise_steps=first.steps)
