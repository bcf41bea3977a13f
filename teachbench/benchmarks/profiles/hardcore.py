"""ACCEL's 8-parameter walker terrain, under two tests."""

from dataclasses import replace

import numpy as np

from teachbench.benchmarks.profiles.base import Profile
from teachbench.benchmarks.profiles.tested import VALIDATION_SEED, uniform_over
from teachbench.benchmarks.profiles.walkers import second_version
from teachbench.environments.walker import scripts
from teachbench.environments.walker.bodies import DEFAULT_BODY, BodyName
from teachbench.environments.walker.hardcore_space import BOUNDS, EASY, HardcoreSpace
from teachbench.tasks import BoxSpace, Task, draw_seed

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
_JITTER = 0.05
_COURSE = BoxSpace(
    {name: (low, high / 2) for name, (low, high) in BOUNDS.items()} | {"stair_count": (1, 7)}
)


def _test_tasks() -> list[Task]:
    return [
        Task(np.array(params, float), seed, name, tuple(BOUNDS))
        for name, params in TEST_TRACKS.items()
        for seed in range(_LAYOUTS)
    ]


def _like(name: str, seed: int) -> Task:
    """A track whose sizes are each within a twentieth of a tested one's."""
    params = np.array(TEST_TRACKS[name], float)
    params[:-1] *= 1 + np.random.default_rng([seed, 1]).uniform(-_JITTER, _JITTER, len(params) - 1)
    return Task(params, seed, name, tuple(BOUNDS))


def _validation_tasks() -> list[Task]:
    return [_like(task.tag, seed) for seed, task in enumerate(_test_tasks(), VALIDATION_SEED)]


def _control_task(rng: np.random.Generator) -> Task:
    return _like(list(TEST_TRACKS)[rng.integers(len(TEST_TRACKS))], draw_seed(rng))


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
        honours_assistance=True,
        has_positions=True,
        test_tasks=_test_tasks,
        validation_tasks=_validation_tasks,
        control_tasks=_control_task,
        steps=12_000_000,
        return_range=(-150, 350),
        success_threshold=230,
        easy_start=EASY,
    )


def obstacle_course() -> Profile:
    """Hardcore's terrain, tested on 100 tracks from the lower half of each range."""
    first = replace(
        hardcore(),
        **uniform_over(_COURSE),
        scripts={"standing": scripts.standing, "clockwork": scripts.clockwork},
        steps=8_000_000,
        evaluations=8,
    )
    return second_version(first, "obstacle-course", 8_000_000, 4)
