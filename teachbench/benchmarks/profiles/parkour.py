"""Parkour, for a walker, a swimmer and a climber."""

from functools import partial
from typing import Annotated, Literal

from teachbench.benchmarks.profiles.base import Profile
from teachbench.environments.walker.cppn import own_data, parkour_bounds
from teachbench.environments.walker.teachmyagent import read_test_set
from teachbench.settings import File
from teachbench.tasks import BoxSpace, Task

Relief = Literal["easy", "medium", "full"]
Checkout = Annotated[str | None, File("teachmyagent")]


def _test_tasks(kind: str, names: tuple[str, ...], teachmyagent: str | None) -> list[Task]:
    rows = read_test_set(teachmyagent, kind) if teachmyagent else own_data()[kind]
    return [Task(row, seed, names=names) for seed, row in enumerate(rows)]


def _parkour(body: str, kind: str, relief: str, teachmyagent: str | None, cost: float) -> Profile:
    space = BoxSpace(parkour_bounds(relief, original=bool(teachmyagent)))
    return Profile(
        environment="teachbench.environments.walker.parkour:Parkour",
        options={"body": body, "teachmyagent": teachmyagent},
        engines=("lanes", "box2d"),
        step_cost=cost,
        space=space,
        honours_start=True,
        test_tasks=partial(_test_tasks, kind, space.names, teachmyagent),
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
    return _parkour("old_classic_bipedal", "walking", relief, teachmyagent, 1.2e-5)


def fish(relief: Relief = "medium", teachmyagent: Checkout = None) -> Profile:
    """The fish on generated terrain, most of which is dry.

    Args:
        relief: The box of terrain inputs, from the narrowest to all of them.
        teachmyagent: A TeachMyAgent checkout, whose terrain network, boxes and test sets replace
            ours.
    """
    return _parkour("fish", "swimming", relief, teachmyagent, 1.2e-5)


def climber(relief: Relief = "medium", teachmyagent: Checkout = None) -> Profile:
    """The chimpanzee, hanging from generated ceilings and creepers.

    Args:
        relief: The box of terrain inputs, from the narrowest to all of them.
        teachmyagent: A TeachMyAgent checkout, whose terrain network, boxes and test sets replace
            ours.
    """
    return _parkour("climbing_profile_chimpanzee", "climbing", relief, teachmyagent, 2.5e-5)
