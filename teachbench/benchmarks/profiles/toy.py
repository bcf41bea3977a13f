"""The toy profile, which tests a teacher in seconds."""

from itertools import product
from typing import Annotated

import numpy as np

from teachbench.benchmarks.profiles.base import Profile
from teachbench.benchmarks.profiles.tested import VALIDATION_SEED
from teachbench.declare import Count, Range
from teachbench.environments.toy import Toy, toy_space
from teachbench.tasks import Task

Cuts = Annotated[int, Range(2)]


def toy(
    cubes_per_dim: Cuts = 10,
    relevant_dims: Count = 2,
    irrelevant_dims: Annotated[int, Range(0, 1000)] = 0,
) -> Profile:
    """A simulated learner on a grid of cubes that unlock in turn. A step is an episode.

    Args:
        cubes_per_dim: Cuts each relevant dimension into this many.
        relevant_dims: Parameters `x0`, `x1`, ... Every cube is a test task, and there may be at
            most 10,000.
        irrelevant_dims: Parameters `irrelevant0`, ... that change nothing.
    """
    space = toy_space(cubes_per_dim, relevant_dims, irrelevant_dims)
    middle = (0.5,) * irrelevant_dims

    def in_each_cube(place: float, seed: int) -> list[Task]:
        points = product((np.arange(cubes_per_dim) + place) / cubes_per_dim, repeat=relevant_dims)
        return [Task(np.array(point + middle), seed, names=space.names) for point in points]

    return Profile(
        environment="teachbench.environments.toy:Toy",
        options={
            "cubes_per_dim": cubes_per_dim,
            "relevant_dims": relevant_dims,
            "irrelevant_dims": irrelevant_dims,
        },
        actions="discrete",
        step_cost=1e-4,
        space=space,
        test_tasks=lambda: in_each_cube(0.5, 0),
        validation_tasks=lambda: in_each_cube(0.25, VALIDATION_SEED),
        control_tasks=space.sample,
        steps=20_000,
        return_range=(0, 1),
        success_threshold=0.75,
        easy_start=(0.0,) * relevant_dims + middle,
        student="simulated",
        measure=Toy.returns,
    )
