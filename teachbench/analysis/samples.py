"""A sample: the runs of one teacher on one challenge, seed by seed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np

from teachbench.analysis import statistics
from teachbench.analysis.colours import CONTROL
from teachbench.analysis.labels import grouped, marked, setting_text
from teachbench.analysis.metrics import SCORE, Metric
from teachbench.analysis.runs import StoredRun


@dataclass(frozen=True, eq=False)
class Sample:
    """The runs of one teacher on one challenge.

    Where a profile pools variants, a seed counts only once all its runs have finished. Counting
    part of a seed would reward a teacher for failing on the harder body.
    """

    label: str
    colour: str
    runs: list[StoredRun]
    """All its runs, finished or not."""
    seeds: list[list[StoredRun]]
    lacking: list[str]
    """Pooled variants that some seed has not finished."""
    metric: Metric = SCORE
    weights: list[float] | None = None
    """The weight of each run in a seed, where the sample spans challenges."""

    @property
    def teacher(self) -> str:
        return self.runs[0].settings["teacher"]

    @property
    def control(self) -> bool:
        return self.runs[0].control

    @property
    def counted(self) -> list[StoredRun]:
        return [run for seed in self.seeds for run in seed]

    @property
    def missing(self) -> int:
        """How many seeds do not count."""
        return len({run.settings["seed"] for run in self.runs}) - len(self.seeds)

    @property
    def privileged(self) -> bool:
        return any(run.privileged for run in self.runs)

    @property
    def name(self) -> str:
        """The label, marked if the teacher is privileged."""
        return marked(self.label, self.privileged)

    @property
    def title(self) -> str:
        """The name, with the number of seeds if some do not count."""
        seeds = len(self.seeds)
        return self.name + f" [{seeds} of {seeds + self.missing} seeds]" * bool(self.missing)

    @property
    def caveats(self) -> list[str]:
        """Notes on why its scores are no ordinary result."""
        notes = ["smoke runs"] * bool(self.runs[0].settings.get("smoke"))
        notes += ["scored on validation tasks"] * self.runs[0].validation
        return notes + ["told the test distribution: not ranked"] * self.control

    @property
    def scores(self) -> np.ndarray:
        """The value of the metric for each seed."""
        return np.array([*self.score_by_seed.values()])

    @cached_property
    def score_by_seed(self) -> dict[int, float]:
        """Each seed's mean. Challenges weigh the same, however many variants each pools."""
        return {
            self.number_of(seed): float(
                np.average([self.metric.of(run) for run in seed], weights=self.weights)
            )
            for seed in self.seeds
        }

    @property
    def mean(self) -> statistics.Estimate:
        return self.metric.bounded(statistics.mean(self.scores))

    @property
    def seeds_are_students(self) -> bool:
        return any(run.has_traits for run in self.counted)

    @staticmethod
    def number_of(seed: Sequence[StoredRun]) -> int:
        return seed[0].settings["seed"]

    def by_seed(self, measure: Callable[[StoredRun], Any]) -> np.ndarray:
        """Average a measure over each seed's runs, in an array of shape (seeds, ...)."""
        return np.array([np.mean([measure(run) for run in seed], axis=0) for seed in self.seeds])


Challenges = Mapping[str, Sequence[Sample]]


def all_samples(challenges: Challenges) -> list[Sample]:
    return [sample for samples in challenges.values() for sample in samples]


def baseline_of(samples: Sequence[Sample], against: str = "random") -> Sample | None:
    """The one sample with this label, or else of this teacher."""
    found = [sample for sample in samples if sample.label == against]
    found = found or [sample for sample in samples if sample.teacher == against]
    return found[0] if len(found) == 1 else None


def best_first(samples: Sequence[Sample]) -> list[Sample]:
    """Order by mean, with those that have no seed after the others, and controls last."""
    return sorted(
        samples,
        key=lambda each: (each.control, not each.seeds, -each.scores.mean() if each.seeds else 0),
    )


def seeds_text(samples: Sequence[Sample]) -> str:
    """Describe the number of seeds, such as "5 seeds", or "3 to 5 seeds"."""
    counts = [len(sample.seeds) for sample in samples if sample.seeds] or [0]
    span = " to ".join(map(str, sorted({min(counts), max(counts)})))
    return f"{span} seed{'s' * (span != '1')}"


def measured(challenges: Challenges, name: str) -> Challenges:
    """Score the samples by this metric, leaving out challenges that lack it."""
    metric = Metric.named(name, (run for each in all_samples(challenges) for run in each.counted))
    if metric == SCORE:
        return challenges

    def by_metric(sample: Sample) -> Sample:
        seeds = [seed for seed in sample.seeds if np.isfinite([*map(metric.of, seed)]).all()]
        return replace(sample, metric=metric, seeds=seeds)

    found = {name: [*map(by_metric, samples)] for name, samples in challenges.items()}
    return {
        name: samples
        for name, samples in found.items()
        if any(each.seeds for each in samples) or not any(each.seeds for each in challenges[name])
    }


def script_scores(samples: Sequence[Sample]) -> dict[str, float]:
    """Return the scores of a challenge's scripted policies, best first. Other metrics have none."""
    samples = [sample for sample in samples if sample.metric == SCORE]
    pairs = [pair for sample in samples for run in sample.counted for pair in run.scripts.items()]
    means = {
        name: float(np.mean([score for _, score in own]))
        for name, own in grouped(pairs, itemgetter(0)).items()
    }
    return dict(sorted(means.items(), key=itemgetter(1), reverse=True))


def variant(run: StoredRun) -> str:
    return " ".join(setting_text(key, run.settings.get(key)) for key in run.pooled_over)


def make_samples(
    runs: Sequence[StoredRun], labels: Mapping[StoredRun, str], colours: Mapping[str, str]
) -> list[Sample]:
    """The samples of one challenge."""
    variants = set(map(variant, runs))
    samples = []
    for label, own in grouped(runs, labels.__getitem__).items():
        seeds, lacking = [], set()
        for group in grouped(own, lambda run: run.settings["seed"]).values():
            absent = variants - {variant(run) for run in group if run.finished}
            lacking |= absent
            if not absent:
                seeds.append(group)
        colour = CONTROL if own[0].control else colours[label]
        named = sorted(lacking) if len(variants) > 1 else []
        samples.append(Sample(label, colour, own, seeds, named))
    return samples
