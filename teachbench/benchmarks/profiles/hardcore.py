"""ACCEL's 8-parameter walker terrain."""

import numpy as np

from teachbench.benchmarks.profiles.base import Profile
from teachbench.environments.walker.bodies import DEFAULT_BODY, BodyName
from teachbench.environments.walker.hardcore_space import BOUNDS, EASY, HardcoreSpace
from teachbench.tasks import Task

# "standard" and "hardcore" stand for Gymnasium's two tracks, in our eight parameters.
TEST_TRACKS = {
    "standard": (1, 0, 0, 0, 0, 0, 0, 1),
    "hardcore": (1, 2, 3, 1, 2, 1, 1, 5),
    "roughness": (5, 0, 0, 0, 0, 0, 0, 1),
    "pits": (0, 5, 5, 0, 0, 0, 0, 1),
    "stumps": (0, 0, 0, 2, 2, 0, 0, 1),
    "stairs": (0, 0, 0, 0, 0, 2, 2, 5),
}
_LAYOUTS = 16


def _test_tasks() -> list[Task]:
    return [
        Task(np.array(params, float), seed, name, tuple(BOUNDS))
        for name, params in TEST_TRACKS.items()
        for seed in range(_LAYOUTS)
    ]


def hardcore(body: BodyName = DEFAULT_BODY) -> Profile:
    """Rough ground, pits, stumps and stairs.

    Args:
        body: The walker's body.
    """
    return Profile(
        environment="teachbench.environments.walker.hardcore:Hardcore",
        options={"body": body},
        engines=("lanes", "box2d"),
        space=HardcoreSpace(),
        honours_start=True,
        test_tasks=_test_tasks,
        steps=12_000_000,
        return_range=(-150, 350),
        success_threshold=230,
        easy_start=EASY,
    )
