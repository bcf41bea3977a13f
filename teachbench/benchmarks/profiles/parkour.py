"""Parkour, for a walker, a swimmer and a climber."""

from functools import partial
from typing import Annotated, Literal

import numpy as np

from teachbench.benchmarks.profiles.base import Profile
from teachbench.benchmarks.profiles.tested import VALIDATION_SEED, numbered
from teachbench.benchmarks.profiles.walkers import LARGER_TEST, revised, second_version
from teachbench.environments.walker.cppn import own_data, own_weights, parkour_bounds
from teachbench.environments.walker.parkour_tests import draw_passable, make_test_set
from teachbench.environments.walker.teachmyagent import read_test_set
from teachbench.settings import File
from teachbench.tasks import BoxSpace, Task, draw_seed

Relief = Literal["easy", "medium", "full"]
Checkout = Annotated[str | None, File("teachmyagent")]


def _test_tasks(kind: str, space: BoxSpace, teachmyagent: str | None) -> list[Task]:
    rows = read_test_set(teachmyagent, kind) if teachmyagent else own_data()[kind]
    return numbered(space, rows, 0)


def _validation_tasks(kind: str, space: BoxSpace) -> list[Task]:
    rng = np.random.default_rng(VALIDATION_SEED)
    rows = make_test_set(own_weights(), own_data()["centre"], kind, rng)
    return numbered(space, rows, VALIDATION_SEED)


def _control_task(kind: str, space: BoxSpace, rng: np.random.Generator) -> Task:
    seed = draw_seed(rng)
    row = draw_passable(own_weights(), own_data()["centre"], kind, seed, rng)
    return Task(np.array(row), seed, names=space.names)


def _parkour(body: str, kind: str, relief: str, teachmyagent: str | None, cost: float) -> Profile:
    space = BoxSpace(parkour_bounds(relief, original=bool(teachmyagent)))
    return Profile(
        environment="teachbench.environments.walker.parkour:Parkour",
        options={"body": body, "teachmyagent": teachmyagent},
        engines=("lanes", "box2d"),
        step_cost=cost,
        space=space,
        honours_start=True,
        honours_assistance=kind == "walking",
        has_positions=True,
        test_tasks=partial(_test_tasks, kind, space, teachmyagent),
        # The original's test sets follow no rule that we could draw more tasks by.
        validation_tasks=None if teachmyagent else partial(_validation_tasks, kind, space),
        control_tasks=None if teachmyagent else partial(_control_task, kind, space),
        steps=12_000_000,
        evaluations=6,
        return_range=(-150, 360),
        success_threshold=230,
    )


def walker(relief: Relief = "medium", teachmyagent: Checkout = None) -> Profile:
    """The biped on generated terrain, where it can drown.

    Args:
        relief: The box of terrain inputs, from the narrowest to all of them.
        teachmyagent: A TeachMyAgent checkout, whose terrain network, boxes and test sets replace
            ours.
    """
    first = _parkour("old_classic_bipedal", "walking", relief, teachmyagent, 1.2e-5)
    return second_version(first, "parkour-walker", 5_000_000, 5)


def fish(relief: Relief = "medium", teachmyagent: Checkout = None) -> Profile:
    """The fish on generated terrain, most of which is dry.

    Args:
        relief: The box of terrain inputs, from the narrowest to all of them.
        teachmyagent: A TeachMyAgent checkout, whose terrain network, boxes and test sets replace
            ours.
    """
    first = _parkour("fish", "swimming", relief, teachmyagent, 1.2e-5)
    return second_version(first, "parkour-fish", 5_000_000, 5)


def climber(relief: Relief = "medium", teachmyagent: Checkout = None) -> Profile:
    """The chimpanzee, hanging from generated ceilings and creepers.

    Args:
        relief: The box of terrain inputs, from the narrowest to all of them.
        teachmyagent: A TeachMyAgent checkout, whose terrain network, boxes and test sets replace
            ours.
    """
    first = _parkour("climbing_profile_chimpanzee", "climbing", relief, teachmyagent, 2.5e-5)
    # No other student did better. A climber may hang still for long, and yet finish.
    return revised(first, LARGER_TEST | {"patience": 0})
