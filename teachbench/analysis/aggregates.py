"""Aggregate statistics across challenges, after Agarwal et al. (2021; arXiv 2108.13264).

They cover the challenges and seeds of the overall score, and leave out controls.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from teachbench.analysis import clustered
from teachbench.analysis.captions import shared_caption, with_caption
from teachbench.analysis.cpu_cost import cpu_caption, cpu_columns
from teachbench.analysis.labels import grouped
from teachbench.analysis.runs import StoredRun
from teachbench.analysis.samples import Challenges, Sample, all_samples, seeds_text
from teachbench.analysis.shared import shared_challenges
from teachbench.analysis.tables import baseline_name, baseline_of, estimate_columns
from teachbench.errors import require

_THRESHOLDS = np.arange(101.0)
Runs = Sequence[StoredRun]
"""One seed's runs on one challenge: several where it pools variants."""


class ScoreMatrices(dict[str, np.ndarray]):
    """Each teacher's scores by label, in an array of shape (seeds, challenges)."""

    challenges: list[str]
    """The names of the columns."""
    caption: str
    """What the scores cover, and under which conditions they were run."""
    privileged: list[str]
    """The labels of the teachers that had high knowledge."""


class Aggregates:
    """The compared teachers' runs, by seed and shared challenge, and the tables made from them."""

    def __init__(self, challenges: Challenges, against: str = "random") -> None:
        self.shared = shared = shared_challenges(challenges)
        require(shared.compared, "no teacher has a seed that finished every shared challenge")
        self.teachers, self.metric = shared.compared, shared.compared[0].metric
        self.against = baseline_name({"": shared.teachers}, against)
        self.baseline = baseline_of(self.teachers, self.against)
        self._parts = grouped(all_samples(shared.challenges), lambda sample: sample.label)

    def _cells(self, teacher: Sample) -> list[list[Runs]]:
        """Return a teacher's runs by seed, then by challenge."""
        parts = [{x.number_of(runs): runs for runs in x.seeds} for x in self._parts[teacher.label]]
        return [[part[seed] for part in parts] for seed in teacher.score_by_seed]

    def matrix(self, teacher: Sample, measure: Callable[[StoredRun], Any]) -> np.ndarray:
        """Measure each run, in an array of shape (..., seeds, challenges)."""
        values = [
            [np.mean([measure(run) for run in runs], axis=0) for runs in seed]
            for seed in self._cells(teacher)
        ]
        return np.moveaxis(np.array(values), (0, 1), (-2, -1))

    def scores(self, teacher: Sample) -> np.ndarray:
        return self.matrix(teacher, self.metric.of)

    def _bounded(self, estimate: np.ndarray) -> np.ndarray:
        return estimate.clip(0, 100) if self.metric.is_percentage else estimate

    def _centres(self, scores: np.ndarray) -> dict[str, Any]:
        mean = estimate_columns("mean", self._bounded(clustered.mean(scores)))
        return mean | estimate_columns("iqm", self._bounded(clustered.interquartile_mean(scores)))

    def _table(self, columns: Iterable[dict[str, Any]], about: str) -> pd.DataFrame:
        """Join the teachers' columns, each a number or an array with an item for each row."""
        parts = [
            pd.DataFrame(
                {"label": each.label, "teacher": each.teacher, "seeds": len(each.seeds)}
                | {name: np.atleast_1d(values) for name, values in own.items()}
            )
            for each, own in zip(self.teachers, columns, strict=True)
        ]
        table = pd.concat(parts, ignore_index=True)
        table.attrs = {"challenges": [*self.shared.challenges], "left_out": self.shared.left_out}
        about += f" The score is the {self.metric.meaning}."
        seeds = seeds_text(self.teachers)
        about += (
            " 1 seed, so no interval." if seeds == "1 seed" else f" 95% intervals over {seeds}."
        )
        return with_caption(table, self.shared.challenges, f"{about} {shared_caption(self.shared)}")

    def to_rliable(self) -> ScoreMatrices:
        matrices = ScoreMatrices({each.label: self.scores(each) for each in self.teachers})
        matrices.challenges = [*self.shared.challenges]
        matrices.caption = shared_caption(self.shared)
        matrices.privileged = [each.label for each in self.teachers if each.privileged]
        return matrices

    def aggregate(self, threshold: float | None = None) -> pd.DataFrame:
        goal = threshold if threshold is not None else 100 if self.metric.is_percentage else nan
        widest = max(goal, 0) if self.metric.is_percentage else None
        others = self.scores(self.baseline) if self.baseline else None

        def columns(teacher: Sample) -> dict[str, Any]:
            scores, improvement = self.scores(teacher), np.full(3, nan)
            if others is not None and teacher is not self.baseline:
                improvement = clustered.probability_of_improvement(scores, others)
            gap = clustered.mean((goal - scores).clip(0)).clip(0, widest)
            return (
                self._centres(scores)
                | estimate_columns("optimality_gap", gap)
                | estimate_columns("improvement", improvement)
            )

        about = "IQM: the mean of the middle half of the runs."
        about += f" Optimality gap: the mean shortfall from {goal:g}." * (not np.isnan(goal))
        if self.baseline:
            about += f" Improvement: the probability of beating a seed of {self.baseline.name}."
        return self._table(map(columns, self.teachers), about)

    def performance_profile(self) -> pd.DataFrame:
        require(
            self.metric.is_percentage,
            f"a performance profile needs one scale on all challenges, which {self.metric.name} "
            "lacks: use score or auc",
        )

        def columns(teacher: Sample) -> dict[str, Any]:
            above = clustered.share(self.scores(teacher) > _THRESHOLDS[:, None, None])
            return {"threshold": _THRESHOLDS} | estimate_columns("above", 100 * above)

        about = "The % of runs that score above each threshold."
        return self._table(map(columns, self.teachers), about)

    @cached_property
    def _shares(self) -> np.ndarray:
        """The shares of the budget at which the least often tested challenge is tested."""
        require(self.metric.has_curve, f"{self.metric.name} has no curve: use score or mean_return")
        tests = min(len(run.curve) for run in self.teachers[0].counted)
        return np.arange(1, tests + 1) / tests

    def curves(self, teacher: Sample, key: str) -> np.ndarray:
        """Interpolate the curves, in an array of shape (shares, seeds, challenges)."""

        def interpolated(run: StoredRun) -> np.ndarray:
            tested = np.arange(1, len(run.curve) + 1) / len(run.curve)
            return np.interp(self._shares, tested, [point[key] for point in run.curve])

        return self.matrix(teacher, interpolated)

    def sample_efficiency(self) -> pd.DataFrame:
        shares = self._shares
        costs = cpu_columns(self.teachers, self.baseline)

        def columns(teacher: Sample) -> dict[str, Any]:
            counts = ("steps", "trained_steps")
            steps = {key: self.curves(teacher, key).mean(axis=(1, 2)) for key in counts}
            # Only a run's total is stored, so its time is taken to be spread evenly.
            cost = {name: total * shares for name, total in costs[teacher].items()}
            centres = self._centres(self.curves(teacher, self.metric.name))
            return {"budget": 100 * shares, **steps, **cost, **centres}

        about = "The score after each % of the budget, with a run's mean steps."
        about = f"{about} {cpu_caption(self.teachers, self.baseline)}".strip()
        return self._table(map(columns, self.teachers), about)

    def steps_to_threshold(self, threshold: float | None) -> pd.DataFrame:
        shares, levels = self._shares, np.full(len(self.shared.challenges), threshold)
        if threshold is None:
            require(self.baseline, f"there is no {self.against} to reach: give a threshold")
            assert self.baseline
            levels = self.scores(self.baseline).mean(axis=0)

        def columns(teacher: Sample) -> dict[str, Any]:
            passed = self.curves(teacher, self.metric.name) >= levels - 1e-9
            steps = self.curves(teacher, "steps")
            budget = np.broadcast_to(100 * shares[:, None, None], steps.shape)
            return (
                estimate_columns("reached", 100 * clustered.share(passed.any(axis=0)))
                | estimate_columns("budget", clustered.cost_until(passed, budget))
                | estimate_columns("steps", clustered.cost_until(passed, steps))
            )

        goal = f"{self.against}'s final mean" if threshold is None else f"{threshold:g}"
        about = (
            f"The % of runs whose score reached {goal}, and the mean % of the budget "
            "and steps until then. A run that never did counts with its whole budget."
        )
        return self._table(map(columns, self.teachers), about)
