"""Playing in compiled code until an episode ends."""

import numpy as np

from teachbench.interfaces import Routine
from teachbench.kernels.compiling import kernel
from teachbench.kernels.routines import call


@kernel
def run_once(routine: Routine) -> None:
    call(routine)


@kernel
def play_stretch(
    decide: Routine,
    step: Routine,
    outcome: tuple[np.ndarray, ...],
    observations: np.ndarray,
    rewards_by_decision: np.ndarray,
    totals: tuple[np.ndarray, ...],
    trajectories: tuple[np.ndarray, ...],
) -> int:
    """Make a decision for each row of rewards, or until an episode ends. Returns how many.

    All but the last are added to the totals and trajectories, as Player and Recorder would add
    them. The last is left in `outcome`.
    """
    rewards, terminated, truncated, steps = outcome
    returns, discounted, lengths, discounts = totals
    seen, paid, decisions = trajectories
    for t in range(len(rewards_by_decision)):
        call(decide)
        call(step)
        is_last = t + 1 == len(rewards_by_decision)
        for slot in range(len(rewards)):
            rewards_by_decision[t, slot] = rewards[slot]
            is_last |= terminated[slot] or truncated[slot]
        if is_last:
            return t + 1
        for slot in range(len(decisions)):
            decisions[slot] += 1
            paid[slot, decisions[slot]] = rewards[slot]
            for i in range(observations.shape[1]):
                seen[slot, decisions[slot], i] = observations[slot, i]
        for slot in range(len(rewards)):
            returns[slot] += rewards[slot]
            discounted[slot] += discounts[min(lengths[slot], len(discounts) - 1)] * rewards[slot]
            lengths[slot] += steps[slot]
            rewards[slot] = steps[slot] = 0
    return 0
