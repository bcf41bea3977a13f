"""Which settings to try next. Optuna chooses, and keeps nothing between two batches."""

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

_OPENING = 8
_GUIDED_DRAWS, _RANDOM_DRAWS = 10, 200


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


def _opening(space: Mapping[str, Range]) -> list[Point]:
    """A Latin hypercube: so few independent draws often miss half of a range."""
    rows = qmc.LatinHypercube(len(space), rng=0).random(_OPENING)
    points = [
        {key: space[key].at(float(x)) for key, x in zip(space, row, strict=True)} for row in rows
    ]
    return [point for place, point in enumerate(points) if point not in points[:place]]


def propose(
    space: Mapping[str, Range], points: Sequence[Point], values: Sequence[float], count: int
) -> list[Point]:
    """New points, as a function of the old ones and their values. Fewer once none are left."""
    distributions = {key: _distribution(span) for key, span in space.items()}
    guided = optuna.samplers.TPESampler(n_startup_trials=_OPENING, seed=len(points))
    blind = optuna.samplers.RandomSampler(seed=len(points))
    with _quiet():
        study = optuna.create_study(direction="maximize")
    for point, value in zip(points, values, strict=True):
        params = {key: _param(span, point[key]) for key, span in space.items()}
        worth = -math.inf if math.isnan(value) else value  # A failure steers the search away.
        study.add_trial(
            optuna.trial.create_trial(params=params, distributions=distributions, value=worth)
        )
    found = [point for point in _opening(space) if point not in points][:count]
    while len(found) < count:
        for study.sampler in [guided] * _GUIDED_DRAWS + [blind] * _RANDOM_DRAWS:
            params = study.ask(distributions).params
            point = {key: _value(span, params[key]) for key, span in space.items()}
            if point not in (*points, *found):
                found.append(point)
                break
        else:
            break
    return found
