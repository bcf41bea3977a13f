"""How much a level has left to teach."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from teachbench.errors import InputError
from teachbench.knowledge import Knowledge
from teachbench.tasks import Episode, Estimates

Score = Literal["pvl", "l1", "maxmc", "mna", "mna-or-pvl", "learnability", "exact-regret"]

NEEDS = {
    "pvl": ("values",),
    "l1": ("values",),
    "maxmc": ("values",),
    "mna": ("values", "success_threshold"),
    "mna-or-pvl": ("values", "success_threshold"),
    "learnability": ("success_threshold",),
    "exact-regret": ("optimal_return",),
}


def l1_value_loss(estimates: Estimates) -> float:
    return float(np.abs(estimates.advantages).mean())


def positive_value_loss(estimates: Estimates) -> float:
    return float(np.maximum(estimates.advantages, 0).mean())


def max_monte_carlo(estimates: Estimates, best_return: float) -> float:
    """`best_return` is the best sum of `estimates.rewards` ever seen on the level."""
    return best_return - float(estimates.values[:-1].mean())


def maximised_negative_advantage(estimates: Estimates) -> float:
    """The mean over t of -G_t, the λ-average over n of D_n = min(0, D_n-1 + γ^(n-1)·δ_t+n-1)."""
    errors, decay = estimates.errors, estimates.gae_lambda
    horizon = len(errors)
    if 0 < decay < 1:  # Later terms weigh under 1e-12 in all.
        horizon = min(horizon, math.ceil(math.log(1e-12, decay)) + 1)
    powers = np.arange(horizon)
    ahead = sliding_window_view(np.pad(errors, (0, horizon - 1)), horizon)
    sums = (ahead * estimates.gamma**powers).cumsum(axis=1)
    # The recursion in closed form: -D_n is how far the sum lies below its highest point so far.
    shortfalls = np.maximum.accumulate(np.maximum(sums, 0), axis=1) - sums
    weights = decay**powers
    weights[:-1] *= 1 - decay
    return float((shortfalls @ weights).mean())


def learnability(successes: Sequence[bool]) -> float:
    rate = sum(successes) / len(successes)
    return rate * (1 - rate)


def exact_regret(visit: Sequence[Episode], knowledge: Knowledge) -> float:
    """The best discounted return on a level, less the mean of these (arXiv 2507.03068)."""
    if knowledge.optimal_return is None:
        raise InputError("exact regret needs knowledge=teachbench.Knowledge(optimal_return=...)")
    returns = [each.discounted_return for each in visit if each.discounted_return is not None]
    if len(returns) < len(visit):
        raise InputError("exact regret needs Episode.discounted_return")
    return knowledge.optimal_return(visit[0].task) - sum(returns) / len(returns)


def regret(antagonist: Sequence[float], protagonist: Sequence[float]) -> float:
    """PAIRED's estimate, from each student's returns on one level."""
    return max(0.0, max(antagonist) - sum(protagonist) / len(protagonist))


def flexible_regret(first: Sequence[float], second: Sequence[float]) -> float:
    """The student with the better best return is the antagonist."""
    return regret(first, second) if max(first) >= max(second) else regret(second, first)
