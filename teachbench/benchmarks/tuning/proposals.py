"""Proposing the settings to try next with Optuna, which keeps no state between batches."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from scipy.stats import qmc

from teachbench.benchmarks.tuning.ranges import Choices, Range
from teachbench.benchmarks.tuning.search import Point

_INITIAL_POINTS = 8
_TPE_DRAWS, _RANDOM_DRAWS = 10, 200


def _distribution(span: Range) -> BaseDistribution:
    if isinstance(span, Choices):  # By place, since Optuna takes no list as a choice.
        return CategoricalDistribution(range(len(span.options)))
    if span.whole:
        return IntDistribution(int(span.low), int(span.high), log=span.log)
    return FloatDistribution(span.low, span.high, log=span.log)


def _param(span: Range, value: Any) -> Any:
    return span.options.index(value) if isinstance(span, Choices) else value


def _value(span: Range, param: Any) -> Any:
    return span.options[param] if isinstance(span, Choices) else span.rounded(param)


@contextmanager
def _quiet() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)


def _initial_design(space: Mapping[str, Range]) -> list[Point]:
    """Return a Latin hypercube, since a few independent draws often miss half of a range."""
    rows = qmc.LatinHypercube(len(space), rng=0).random(_INITIAL_POINTS)
    points = [
        {key: space[key].at(float(x)) for key, x in zip(space, row, strict=True)} for row in rows
    ]
    return [point for place, point in enumerate(points) if point not in points[:place]]


def propose(
    space: Mapping[str, Range], points: Sequence[Point], values: Sequence[float], count: int
) -> list[Point]:
    """Propose up to `count` untried points, deterministically from earlier points and values."""
    distributions = {key: _distribution(span) for key, span in space.items()}
    tpe = optuna.samplers.TPESampler(n_startup_trials=_INITIAL_POINTS, seed=len(points))
    uniform = optuna.samplers.RandomSampler(seed=len(points))
    with _quiet():
        study = optuna.create_study(direction="maximize")
    for point, value in zip(points, values, strict=True):
        params = {key: _param(span, point[key]) for key, span in space.items()}
        objective = -math.inf if math.isnan(value) else value  # A failure steers the search away.
        study.add_trial(
            optuna.trial.create_trial(params=params, distributions=distributions, value=objective)
        )
    found = [point for point in _initial_design(space) if point not in points][:count]
    while len(found) < count:
        for study.sampler in [tpe] * _TPE_DRAWS + [uniform] * _RANDOM_DRAWS:
            params = study.ask(distributions).params
            point = {key: _value(span, params[key]) for key, span in space.items()}
            if point not in (*points, *found):
                found.append(point)
                break
        else:
            break
    return found
