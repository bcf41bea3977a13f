"""Observation, reward and termination, for all slots at once and for either engine."""

from typing import Any

import numpy as np

from teachbench.environments.walker.anatomy import Body
from teachbench.environments.walker.engine import (
    ANGLE,
    CRASHED,
    FIRST_MOTOR,
    MOTOR_ANGLE,
    MOTOR_CONTACT,
    MOTOR_SPEED,
    PER_MOTOR,
    SPIN,
    VX,
    VY,
    X,
    Y,
)
from teachbench.environments.walker.lidar import RAYS, scan
from teachbench.interfaces import Routine
from teachbench.kernels.compiling import kernel
from teachbench.kernels.routines import call

FALL_REWARD = -100.0
REWARD_PER_METRE = 13 / 3
LEAST_HEADWAY = 0.5
"""The metres that a walker must gain within a batch's `patience` steps."""

TERM = np.dtype([("column", "i8"), ("scale", "f8"), ("offset", "f8")])
PROGRESS = np.dtype([("potential", "f8"), ("finish", "f8"), ("steps", "i8")])


def observation_terms(body: Body, medium: tuple[int, ...], vy_scale: float) -> np.ndarray:
    """Return a (column, scale, offset) for each observation entry before the lidar's."""
    terms = [(ANGLE, 1.0, 0.0), (SPIN, 0.04, 0.0), (VX, 0.12, 0.0), (VY, vy_scale, 0.0)]
    terms += [(column, 1.0, 0.0) for column in medium]
    for index, motor in enumerate(body.motors):
        first = FIRST_MOTOR + PER_MOTOR * index
        terms.append((first + MOTOR_ANGLE, 1.0, motor.angle_offset))
        terms.append((first + MOTOR_SPEED, 1 / motor.speed, 0.0))
        if motor.reports_contact:
            terms.append((first + MOTOR_CONTACT, 1.0, 0.0))
    first = FIRST_MOTOR + PER_MOTOR * len(body.motors)
    terms += [(first + offset, 1.0, 0.0) for offset in range(2 * len(body.hands))]
    return np.array(terms, TERM)


@kernel
def observe(
    readings: np.ndarray,
    terms: Any,
    fan: Any,
    shapes: Any,
    counts: np.ndarray,
    waters: Any,
    wanted: np.ndarray,
    observations: np.ndarray,
) -> None:
    rays, has_surfaces = fan[0], observations.shape[1] == len(terms) + 2 * RAYS
    for slot in range(len(wanted)):
        if not wanted[slot]:
            continue
        for i in range(len(terms)):
            term = terms[i]
            observations[slot, i] = readings[slot, term.column] * term.scale + term.offset
        scan(rays, shapes[slot], counts[slot], waters[slot], readings[slot, X], readings[slot, Y])
        for ray in range(RAYS):
            observations[slot, len(terms) + ray] = rays.fraction[ray]
            # As in the original, a ray that hits nothing keeps the code of its last hit.
            if has_surfaces and rays.fraction[ray] < 1:
                observations[slot, len(terms) + RAYS + ray] = rays.surface[ray]


@kernel
def judge(
    readings: np.ndarray,
    actions: np.ndarray,
    rules: tuple[float, float, int],
    history: np.ndarray,
    trails: np.ndarray,
    progress: Any,
    repeats: np.ndarray,
    active: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    steps: np.ndarray,
) -> bool:
    """Add one step's reward and ending to the outcome, and deactivate the slots that are done.

    Returns whether any is still active.
    """
    action_cost, tilt_cost, patience = rules
    max_steps, any_active = history.shape[1], False
    for slot in range(len(active)):
        if not active[slot]:
            continue
        episode, x = progress[slot], readings[slot, X]
        potential = REWARD_PER_METRE * x - tilt_cost * abs(readings[slot, ANGLE])
        reward = potential - episode.potential
        for i, action in enumerate(actions[slot]):
            reward -= action_cost * min(abs(action), 1.0)
            history[slot, min(episode.steps, max_steps - 1), i] = action
        episode.potential = potential
        episode.steps += 1
        trails[slot, min(episode.steps, max_steps)] = x
        fell = readings[slot, CRASHED] > 0 or x < 0
        rewards[slot] += FALL_REWARD if fell else reward
        steps[slot] += 1
        terminated[slot] = fell or x > episode.finish
        is_stuck = 0 < patience <= episode.steps and (
            x < trails[slot, episode.steps - patience] + LEAST_HEADWAY
        )
        truncated[slot] = (episode.steps >= max_steps or is_stuck) and not terminated[slot]
        active[slot] = steps[slot] < repeats[slot] and not (terminated[slot] or truncated[slot])
        any_active |= active[slot]
    return any_active


@kernel
def hold(
    advance: Routine,
    look: Routine,
    actions: np.ndarray,
    judged: tuple[Any, ...],
    outcome: tuple[np.ndarray, ...],
    wanted: np.ndarray,
) -> None:
    """Run `Walkers.step` in compiled code. `judged` holds the first arguments of `judge`."""
    repeats, active = judged[-2:]
    for slot in range(len(active)):
        active[slot] = wanted[slot] = repeats[slot] > 0
        for action in actions[slot]:
            if not np.isfinite(action):
                raise FloatingPointError("the student has diverged: its actions are not finite")
    going = True
    while going:
        call(advance)
        going = judge(*(judged + outcome))
    call(look)
