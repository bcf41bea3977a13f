"""TeachMyAgent's challenges on Stump Tracks."""

from itertools import product

import numpy as np

from teachbench.benchmarks.profiles.base import Profile
from teachbench.environments.walker.bodies import DEFAULT_BODY, BodyName
from teachbench.tasks import BoxSpace, Task


def _test_grid() -> list[Task]:
    points = product(np.linspace(0, 3, 10), np.linspace(0, 6, 10))
    names = ("height", "spacing")
    return [Task(np.array(point), seed, names=names) for seed, point in enumerate(points)]


def _stump_tracks(heights: tuple[float, float], body: str) -> Profile:
    return Profile(
        environment="teachbench.environments.walker.stump_tracks:StumpTracks",
        options={"body": body},
        engines=("lanes", "box2d"),
        space=BoxSpace({"height": heights, "spacing": (0, 6)}),
        test_tasks=_test_grid,
        steps=6_000_000,
        return_range=(-150, 350),
        success_threshold=230,
        easy_start=(0, 6),
    )


def baseline(body: BodyName = DEFAULT_BODY) -> Profile:
    """Stumps of the tested heights."""
    return _stump_tracks((0, 3), body)


def mostly_unfeasible(body: BodyName = DEFAULT_BODY) -> Profile:
    """Two thirds of the space is higher than any tested stump."""
    return _stump_tracks((0, 9), body)


def mostly_trivial(body: BodyName = DEFAULT_BODY) -> Profile:
    """Half of the space is flat ground."""
    return _stump_tracks((-3, 3), body)
