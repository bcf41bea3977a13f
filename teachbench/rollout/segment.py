"""Playing in compiled code, across the ends of episodes while queued tasks last."""

from typing import NamedTuple

import numpy as np

from teachbench.interfaces import Routine, Segment
from teachbench.kernels.compiling import inlined, kernel
from teachbench.kernels.routines import call

ENDING = np.dtype(
    [
        *((name, "i8") for name in ("slot", "length", "decisions")),
        *((name, "f8") for name in ("total_reward", "discounted_return")),
        ("terminated", "?"),
    ],
    align=True,
)


class Totals(NamedTuple):
    """The episode so far in each slot."""

    returns: np.ndarray
    discounted: np.ndarray
    lengths: np.ndarray
    first_observations: np.ndarray
    discounts: np.ndarray
    """By length."""


class Trajectories(NamedTuple):
    """A Recorder's arrays, and room for finished episodes end to end. Empty if there is none."""

    observations: np.ndarray
    rewards: np.ndarray
    decisions: np.ndarray
    finished_observations: np.ndarray
    finished_rewards: np.ndarray


class Endings(NamedTuple):
    """A row for each queued task, to describe the episode whose slot it takes."""

    records: np.ndarray
    first_observations: np.ndarray
    picks: np.ndarray
    """By slot: the queued task to start, or -1."""


@kernel
def run_once(routine: Routine) -> None:
    call(routine)


@inlined
def _copy(into: np.ndarray, row: np.ndarray) -> None:
    for i in range(np.uint64(len(row))):
        into[i] = row[i]


@inlined
def _keep_trajectory(kept: Trajectories, slot: int, filled: int) -> int:
    """Move the slot's trajectory to the finished ones, and return how many rows those now fill."""
    count = kept.decisions[slot] + 1
    for t in range(count):
        _copy(kept.finished_observations[filled + t], kept.observations[slot, t])
        kept.finished_rewards[filled + t] = kept.rewards[slot, t]
    kept.decisions[slot] = 0
    return filled + count


@kernel
def play_segment(
    decide: Routine,
    step: Routine,
    start: Routine,
    segment: Segment,
    outcome: tuple[np.ndarray, ...],
    observations: np.ndarray,
    totals: Totals,
    kept: Trajectories,
    endings: Endings,
    first: int,
) -> tuple[int, int, int]:
    """Make a decision for each row of the segment, or until Python must end an episode.

    All decisions but the last are added up as Collector and Recorder would add them, and their
    finished slots take the queued tasks from `first` on. The last is left in `outcome`.

    Returns the number of decisions, the steps before the last, and the next queued task.
    """
    rewards, terminated, truncated, steps = outcome
    is_recorded, taken, filled, spent = len(kept.decisions) > 0, first, 0, 0
    for t in range(len(segment.rewards)):
        call(decide)
        call(step)
        ends, is_last = 0, t + 1 == len(segment.rewards)
        for slot in range(len(rewards)):
            segment.rewards[t, slot] = rewards[slot]
            ends += terminated[slot] or truncated[slot]
            is_last |= segment.stops_at_timeouts and truncated[slot]
        if is_last or taken + ends > len(endings.records):
            return t + 1, spent, taken
        for slot in range(len(rewards)):
            discount = totals.discounts[min(totals.lengths[slot], len(totals.discounts) - 1)]
            totals.returns[slot] += rewards[slot]
            totals.discounted[slot] += discount * rewards[slot]
            totals.lengths[slot] += steps[slot]
            spent += steps[slot]
            if is_recorded:
                kept.decisions[slot] += 1
                kept.rewards[slot, kept.decisions[slot]] = rewards[slot]
                _copy(kept.observations[slot, kept.decisions[slot]], observations[slot])
            segment.starts[t + 1, slot] = has_ended = terminated[slot] or truncated[slot]
            endings.picks[slot] = taken if has_ended else -1
            if has_ended:
                ending = endings.records[taken]
                ending.slot, ending.terminated = slot, terminated[slot]
                ending.total_reward, ending.length = totals.returns[slot], totals.lengths[slot]
                ending.discounted_return = totals.discounted[slot]
                _copy(endings.first_observations[taken], totals.first_observations[slot])
                if is_recorded:
                    ending.decisions = kept.decisions[slot]
                    filled = _keep_trajectory(kept, slot, filled)
                totals.returns[slot] = totals.discounted[slot] = totals.lengths[slot] = 0
                taken += 1
            rewards[slot] = steps[slot] = 0
            terminated[slot] = truncated[slot] = False
        if ends:
            call(start)
        for ending in endings.records[taken - ends : taken]:
            _copy(totals.first_observations[ending.slot], observations[ending.slot])
            if is_recorded:
                _copy(kept.observations[ending.slot, 0], observations[ending.slot])
    return 0, 0, first
