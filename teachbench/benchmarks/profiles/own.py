"""A profile of the user's own Gymnasium environment."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import gymnasium

from teachbench.benchmarks.profiles.base import Profile
from teachbench.environments.gym_batch import GymBatch
from teachbench.environments.gym_spaces import is_minigrid
from teachbench.environments.judging import Success, SuccessAt
from teachbench.environments.resetting import ApplyTask, check_apply_task
from teachbench.errors import InputError, require
from teachbench.images import Image
from teachbench.pools import HeldOut, PoolSpace, read_test_task, read_test_tasks
from teachbench.scales import in_order, label, scales_of
from teachbench.settings import parse_count
from teachbench.state import export
from teachbench.students.base import kind_of
from teachbench.tasks import Point, Task, TaskSpace

# The students' own defaults suit walkers.
_PLAIN = {"action_repeat": 1, "reward_floor": None}
_STUDENTS = {
    "ppo": _PLAIN | {"n_envs": 16, "batch_size": 256},
    "sb3-ppo": _PLAIN | {"n_envs": 16, "batch_size": 256},
    "sac": _PLAIN,
    "sb3-sac": _PLAIN,
}
# MiniGrid pays at most 1, once. The likeliest action walks in circles there.
_ON_MINIGRID = {
    "shared": (64,),
    "hidden": (64,),
    "normalise_observations": False,
    "learning_rate": 1e-3,
    "gae_lambda": 0.95,
    "reward_scale": 1.0,
    "entropy_weight": 0.01,
    "sample_at_test": True,
}
_LAST_SIDE = 6


def _convolutions(images: tuple[Image, ...]) -> tuple[int, ...]:
    """Return the filters of enough stride-2 layers to shrink every image to a few cells."""
    side = max(max(image.height, image.width) for image in images)
    return (16, *[32] * (math.ceil(math.log2(side / _LAST_SIDE)) - 1))


def _student_settings(batch: GymBatch, given: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    ours: dict[str, Any] = dict(_STUDENTS)
    if is_minigrid(batch.envs[0].observation_space):
        ours["ppo"] = ours["ppo"] | _ON_MINIGRID
    if images := batch.encoder.space.images:
        ours["ppo"] = ours["ppo"] | {"convolutions": _convolutions(images), "learning_rate": 1e-3}
    return {name: {**ours.get(name, {}), **given.get(name, {})} for name in (*ours, *given)}


def _read_start(space: TaskSpace, value: Any) -> tuple[float, ...]:
    task = read_test_task(space, value, 0)
    return Point(task.params.tolist()) if scales_of(task.names) else tuple(task.params)


def _read_validation(space: TaskSpace, values: Any, tests: list[Task]) -> list[Task]:
    given, held_out = in_order(values, "validation_tasks"), HeldOut(tests)
    tasks = read_test_tasks(space, given, "validation_tasks", len(tests))
    for place, (value, task) in enumerate(zip(given, tasks, strict=True), 1):
        if held_out.has(task, is_seeded=isinstance(value, Task)):
            raise InputError(
                f"validation task {place}, {label(value)[:60]}, is in both test_tasks and "
                "validation_tasks, so tuning would see the test; leave it out or, where another "
                "seed makes another task, give it as tb.Task(params, seed) with an unused seed"
            )
    return tasks


def _check_items(space: TaskSpace) -> None:
    try:
        export(space.items if isinstance(space, PoolSpace) else getattr(space, "names", None))
    except TypeError as error:
        held = "a pool's items" if isinstance(space, PoolSpace) else "a Choice's options"
        raise InputError(f"a checkpoint holds {held}, and {error}: list names") from None


def gym_profile(
    make_env: Callable[[], gymnasium.Env],
    apply_task: ApplyTask | None = None,
    *,
    space: TaskSpace,
    test_tasks: Iterable[Any],
    validation_tasks: Iterable[Any] | None = None,
    steps: int,
    return_range: tuple[float, float],
    success_threshold: float,
    success: Success = None,
    success_at: SuccessAt = "last",
    easy_start: Any = None,
    max_steps: int = 10_000,
    student_settings: Mapping[str, Mapping[str, Any]] | None = None,
    version: int = 1,
) -> Profile:
    """Make a profile of your own Gymnasium environment, for a profile function to return.

    Args:
        make_env: Makes the environment. Observations may hold numbers, pictures and MiniGrid's
            mission. Actions are `Discrete`, `MultiDiscrete`, `MultiBinary` or a bounded `Box`.
        apply_task: `apply_task(env, task)` is called before each reset. Without it, the task is the
            reset option "task".
        space: The tasks that teachers choose from.
        test_tasks: Tasks, or their real values in order or by name. They may lie outside `space`.
        validation_tasks: Others like them, to tune on. `profile.validation=true` tests on these.
            One may have a test task's values only if it is a `Task` with another seed.
        steps: The budget of a run, in environment steps.
        return_range: The lowest and highest returns to expect.
        success_threshold: The score is the share of test tasks whose return is above this.
        success: A key of `info` (`"is_success"`) or a function of the Episode, which then decides
            the score and `Episode.success`. The threshold is left to teachers that aim at a return.
        success_at: Whether a key of `info` counts at the `"last"` step only, or at `"any"` step.
        easy_start: The parameters of an easy task, for teachers at the high knowledge level.
        max_steps: Ends any episode that goes on longer.
        student_settings: Defaults by student, such as `{"ppo": {"gamma": 0.9}}`. Students act at
            every step and see unclipped rewards here; their other defaults were chosen for walkers.
        version: Raise it when a change outside the profile's own file moves scores.
    """
    require(callable(make_env), "make_env is a function that makes the environment")
    check_apply_task(apply_task)
    require(isinstance(space, TaskSpace), "space must be a task space, such as a BoxSpace")
    _check_items(space)
    require(max_steps >= 1, f"max_steps must be at least 1, not {max_steps}")
    require(len(return_range) == 2, "return_range is the lowest and the highest return")
    require(return_range[0] < return_range[1], f"return_range must rise, unlike {return_range}")
    tasks, others = read_test_tasks(space, test_tasks, "test_tasks", 0), []
    if validation_tasks is not None:
        others = _read_validation(space, validation_tasks, tasks)
    options: dict[str, Any] = {"make_env": make_env, "apply_task": apply_task}
    options |= {"max_steps": max_steps, "success": success, "success_at": success_at}
    batch = GymBatch(1, **options)
    return Profile(
        version=version,
        environment="teachbench.environments.gym_batch:GymBatch",
        options=options,
        actions=kind_of(batch.action_space),
        step_cost=5e-5,
        space=space,
        test_tasks=tasks.copy,
        validation_tasks=others.copy if others else None,
        steps=parse_count(steps, "steps"),
        return_range=return_range,
        success_threshold=success_threshold,
        judges=success is not None,
        easy_start=None if easy_start is None else _read_start(space, easy_start),
        student_settings=_student_settings(batch, student_settings or {}),
    )
