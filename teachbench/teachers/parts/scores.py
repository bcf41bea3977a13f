"""Scores: functions of one visit's episodes that say how much a level has left to teach."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import numpy as np

from teachbench.errors import InputError, match_name, require
from teachbench.knowledge import Knowledge
from teachbench.settings import declared_settings
from teachbench.tasks import Episode, Estimates, Task
from teachbench.teachers.common.outcomes import estimates_of, succeeded
from teachbench.teachers.parts.buffers import Level

ScoreName = Literal["pvl", "l1", "maxmc", "mna", "learnability", "exact-regret"]
ScoreFunction = Callable[..., float]
Score = ScoreFunction | ScoreName
"""The type of a setting that takes a score's name, or a function of one visit's episodes."""

_NEEDS = ("values", "success_threshold", "trajectories", "optimal_return", "level")


def needs[Function: ScoreFunction](*names: str) -> Callable[[Function], Function]:
    """Declare, as a decorator, what a score reads beside its episodes' returns and lengths.

    Args:
        *names: "values" fills `episode.estimates`, "success_threshold" `episode.success`, and
            "trajectories" `episode.observations` and `actions`. "optimal_return" passes that
            function of a task as a keyword, and "level" the buffer's `Level`.
    """
    known = tuple(match_name("need of a score", name, _NEEDS) for name in names)

    def declare(function: Function) -> Function:
        vars(function)["needs"] = known
        return function

    return declare


@needs("values")
def positive_value_loss(episodes: Sequence[Episode]) -> float:
    """Return `pvl`, the mean of max(A_t, 0) for advantages A_t."""
    return _mean(episodes, lambda estimates: np.maximum(estimates.advantages, 0).mean())


@needs("values")
def l1_value_loss(episodes: Sequence[Episode]) -> float:
    """Return `l1`, the mean size of the advantages."""
    return _mean(episodes, lambda estimates: np.abs(estimates.advantages).mean())


@needs("values", "level")
def max_monte_carlo(episodes: Sequence[Episode], level: Level) -> float:
    """Return `maxmc`, the best return ever seen on the level less the mean value."""
    returns = [float(estimates_of(episode).rewards.sum()) for episode in episodes]
    best = level.best_return = max(level.best_return, *returns)
    return _mean(episodes, lambda estimates: best - float(estimates.values[:-1].mean()))


@needs("values", "success_threshold", "level")
def maximised_negative_advantage(episodes: Sequence[Episode], level: Level) -> float:
    """Return `mna` (arXiv 2601.14957), which is 0 until the level has been solved."""
    level.solved |= any(_successes(episodes))
    return _mean(episodes, lambda each: negative_advantages(each).mean()) if level.solved else 0.0


@needs("success_threshold")
def learnability(episodes: Sequence[Episode]) -> float:
    """Return p(1 − p), for the success rate p."""
    rate = sum(_successes(episodes)) / len(episodes)
    return rate * (1 - rate)


@needs("optimal_return")
def exact_regret(episodes: Sequence[Episode], optimal_return: Callable[[Task], float]) -> float:
    """Return the level's best discounted return, less the episodes' mean (arXiv 2507.03068)."""
    returns = [each.discounted_return for each in episodes if each.discounted_return is not None]
    require(len(returns) == len(episodes), "exact regret needs Episode.discounted_return")
    return optimal_return(episodes[0].task) - sum(returns) / len(returns)


_BY_NAME: dict[str, ScoreFunction] = {
    "pvl": positive_value_loss,
    "l1": l1_value_loss,
    "maxmc": max_monte_carlo,
    "mna": maximised_negative_advantage,
    "learnability": learnability,
    "exact-regret": exact_regret,
}


def score_visit(
    score: Score, episodes: Sequence[Episode], knowledge: Knowledge, level: Level | None = None
) -> float:
    """Give a score what it `needs`, call it on one visit, and check that the result is finite.

    Args:
        score: A score's name, or a function.
        episodes: At least one, all of one task.
        knowledge: The teacher's.
        level: What is remembered of the task. With none, nothing is.
    """
    function, keywords = _function(score), dict[str, Any]()
    name = score if isinstance(score, str) else getattr(score, "__name__", repr(score))
    if "level" in _needs(function):
        keywords["level"] = level or Level(episodes[0].task)
    if "optimal_return" in _needs(function):
        remedy = "knowledge=teachbench.Knowledge(optimal_return=...)"
        require(knowledge.optimal_return, f"the score {name} needs {remedy}")
        keywords["optimal_return"] = knowledge.optimal_return
    try:
        value = function([with_needs(function, each, knowledge) for each in episodes], **keywords)
    except (AttributeError, TypeError) as error:
        if "NoneType" not in str(error):
            raise
        raise InputError(
            f"the score {name} failed ({error}). If it reads estimates or success, decorate it "
            'with teachbench.teachers.parts.needs("values", "success_threshold")'
        ) from error
    if not (isinstance(value, Real | np.bool_) and math.isfinite(value)):
        remedy = "check the critic" if "values" in _needs(function) else "give one finite number"
        raise InputError(f"a level's {name} score is {value}: {remedy}")
    return float(value)


def with_needs(score: Score, episode: Episode, knowledge: Knowledge) -> Episode:
    """Return the episode with its success judged, if the score needs that. Check its values."""
    needed = _needs(_function(score))
    if "values" in needed:
        estimates_of(episode)
    if "success_threshold" in needed and episode.success is None:
        return replace(episode, success=succeeded(episode, knowledge))
    return episode


def score_requirements(
    teacher: Any, settings: Mapping[str, Any], aliases: Mapping[Any, Score] = {}
) -> tuple[str, ...]:
    """Return what a teacher class requires, together with what its setting `score` needs."""
    # A run does not store a default that is a function.
    score = settings.get("score", declared_settings(teacher)["score"].default)
    needed = _needs(score if callable(score) else _function(aliases.get(score, score)))
    return tuple(name for name in dict.fromkeys((*teacher.requires, *needed)) if name != "level")


def attempts_for(score: Score, attempts: int | None) -> int:
    """Return the attempts in a visit. Learnability needs two or more, and has 4 by default."""
    if _function(score) is not learnability:
        return attempts or 1
    require(attempts != 1, "attempts must be at least 2 for learnability, not 1")
    return attempts or 4


def _function(score: Score) -> ScoreFunction:
    if callable(score):
        return score
    return _BY_NAME.get(score) or _BY_NAME[match_name("score", score, _BY_NAME)]


def _needs(function: ScoreFunction) -> tuple[str, ...]:
    return getattr(function, "needs", ())


def _successes(episodes: Sequence[Episode]) -> list[bool]:
    is_judged = all(episode.success is not None for episode in episodes)
    require(is_judged, 'a score that reads success must declare parts.needs("success_threshold")')
    return [bool(episode.success) for episode in episodes]


def _mean(episodes: Sequence[Episode], measure: Callable[[Estimates], float]) -> float:
    return sum(float(measure(estimates_of(episode))) for episode in episodes) / len(episodes)


def negative_advantages(estimates: Estimates) -> np.ndarray:
    """Return each step's -G_t, the λ-average over n of D_n = min(0, D_n-1 + γ^(n-1)·δ_t+n-1)."""
    from teachbench.teachers.numerics.shortfalls import fill_shortfalls  # Numba is slow to load.

    errors, decay = np.array(estimates.errors, float), estimates.gae_lambda
    horizon = len(errors)
    if 0 < decay < 1:  # Later terms weigh under 1e-12 in all.
        horizon = min(horizon, math.ceil(math.log(1e-12, decay)) + 1)
    powers = np.arange(horizon)
    # The recursion in closed form: -D_n is how far the sum lies below its highest point so far.
    shortfalls = np.empty((len(errors), horizon))
    fill_shortfalls(errors, np.asarray(estimates.gamma**powers, float), shortfalls)
    weights = decay**powers
    weights[:-1] *= 1 - decay
    return shortfalls @ weights


def regret(antagonist: Sequence[float], protagonist: Sequence[float]) -> float:
    """Return PAIRED's estimate of regret, from each student's returns on one level."""
    return max(0.0, max(antagonist) - sum(protagonist) / len(protagonist))


def flexible_regret(first: Sequence[float], second: Sequence[float]) -> float:
    """Return the regret with the student of the higher best return as the antagonist."""
    return regret(first, second) if max(first) >= max(second) else regret(second, first)
