"""TeachMyAgent's challenges on Stump Tracks, and Hexagon Tracks."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, Literal, get_args

import numpy as np

from teachbench.benchmarks.profiles.base import Profile
from teachbench.benchmarks.profiles.shuffle import Shuffle
from teachbench.benchmarks.profiles.tested import (
    VALIDATION_SEED,
    cell_centres,
    frozen_points,
    numbered,
    uniform_over,
)
from teachbench.benchmarks.profiles.walkers import second_version
from teachbench.environments.walker.bodies import DEFAULT_BODY, BodyName
from teachbench.errors import require
from teachbench.tasks import BoxSpace, Task

Range = tuple[float, float] | None
DiverseBody = Literal["small_bipedal", "spider"]

_TESTED: dict[str, tuple[float, float]] = {"height": (0, 3), "spacing": (0, 6)}
_LARGEST = 1000
# The preset's schedules, shrunk to the 30% of the budget that the last student of `forgetting` has.
_SHORT_LIVED: dict[str, Any] = {"halving_steps": 600_000, "noise_steps": 1_440_000}


def _grid(tested: BoxSpace, heights: np.ndarray, first_seed: int) -> list[Task]:
    """Return a grid of ten heights by ten spacings, with any further parameters drawn."""
    points = frozen_points(tested, first_seed)
    points[:, :2] = list(product(heights, 2 * heights))
    return numbered(tested, points, first_seed)


def _walker(environment: str, body: str, evaluations: int = 6, **fields: Any) -> Profile:
    return Profile(
        environment=f"teachbench.environments.walker.stump_tracks:{environment}",
        options={"body": body},
        engines=("lanes", "box2d"),
        honours_start=True,
        honours_assistance=True,
        has_positions=True,
        steps=6_000_000,
        evaluations=evaluations,
        return_range=(-150, 350),
        success_threshold=230,
        **fields,
    )


def _challenge(
    summary: str, heights: tuple[float, float], shuffled: bool = False, **fields: Any
) -> Callable[..., Profile]:
    def profile(
        body: BodyName = DEFAULT_BODY,
        width: Range = None,
        rotation: Range = None,
        roughness: Range = None,
        sequence: Range = None,
    ) -> Profile:
        """SUMMARY

        Args:
            body: The walker's body.
            width: A range of mean stump widths, as a further dimension. Test tasks draw each
                further parameter from its range, with a fixed seed.
            rotation: A range of stumps' turns in radians, as a further dimension.
            roughness: A range of changes in the ground's height under each obstacle, as a further
                dimension.
            sequence: The range of ten further dimensions: the heights and widths of five touching
                blocks.
        """
        given = {"width": width, "rotation": rotation, "roughness": roughness}
        for block, measure in product(range(5), ("height", "width")):
            given[f"{measure}{block}"] = sequence
        further = {name: bounds for name, bounds in given.items() if bounds}
        tested = BoxSpace(_TESTED | further)
        space = BoxSpace(_TESTED | {"height": heights} | further)
        is_sane = (space.low[2:] >= 0).all() and (space.high <= _LARGEST).all()
        require(is_sane, f"width, rotation, roughness and sequence lie from 0 to {_LARGEST}")
        first = _walker(
            "StumpTracks",
            body,
            space=space,
            test_tasks=partial(_grid, tested, np.linspace(0, 3, 10), 0),
            validation_tasks=partial(_grid, tested, 3 * cell_centres(10), VALIDATION_SEED),
            control_tasks=tested.sample,
            easy_start=(0, 6, *space.low[2:].tolist()),
            permutation=partial(Shuffle, space) if shuffled else None,
            **fields,
        )
        schedules = _SHORT_LIVED if first.forget_at else {}
        return second_version(first, "stumps", 4_800_000, fields.get("evaluations", 4), **schedules)

    profile.__doc__ = str(profile.__doc__).replace("SUMMARY", summary)
    return profile


baseline = _challenge("Stumps of the tested heights.", (0, 3))
mostly_unfeasible = _challenge("Two thirds of the space is higher than any tested stump.", (0, 9))
mostly_trivial = _challenge("Half of the space is flat ground.", (-3, 3))
rugged = _challenge("The space is cut into tiles and shuffled.", (0, 3), shuffled=True)
forgetting = _challenge(
    "The student is reset at 35% and 70% of the run, and the teacher is not told.",
    (0, 3),
    forget_at=(0.35, 0.7),
    evaluations=20,  # So that each reset comes just after one.
)


def diverse(body: DiverseBody = "small_bipedal", pool_students: bool = False) -> Profile:
    """The short walker and the spider, pooled; with pool_students, under both SAC and PPO.

    Args:
        body: One body alone, in place of a run for each.
        pool_students: Whether each body runs under both `sac` and `ppo`, whatever student is
            chosen.
    """
    students = [{"student": "sac"}, {"student": "ppo"}] if pool_students else [{}]
    variants = ({"body": each} | student for each in get_args(DiverseBody) for student in students)
    return replace(baseline(body), variants=tuple(variants))


def hexagon(body: BodyName = "old_big_quadru") -> Profile:
    """Obstacles whose six corners move: 12 parameters, of which two do nothing.

    Args:
        body: The walker's body.
    """
    space = BoxSpace({f"d{axis}{corner}": (0, 4) for corner in range(6) for axis in "xy"})
    easy_start = (0,) * space.dims
    return _walker("HexagonTracks", body, space=space, easy_start=easy_start, **uniform_over(space))
