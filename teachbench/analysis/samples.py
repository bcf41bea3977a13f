"""A sample: the runs of one teacher on one challenge, seed by seed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from teachbench.analysis.colours import CONTROL
from teachbench.analysis.labels import grouped, setting_text
from teachbench.analysis.runs import StoredRun


@dataclass(frozen=True, eq=False)
class Sample:
    """A seed counts once all of its runs have finished: several, where a profile pools variants.

    Counting the rest of such a seed would reward a teacher for failing on the harder body.
    """

    label: str
    colour: str
    runs: list[StoredRun]
    """In any state."""
    seeds: list[list[StoredRun]]
    lacking: list[str]
    """Pooled variants that some seed has not finished."""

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
    def title(self) -> str:
        """The label, with the number of seeds if some do not count."""
        seeds = len(self.seeds)
        return self.label + f" [{seeds} of {seeds + self.missing} seeds]" * bool(self.missing)

    @property
    def scores(self) -> np.ndarray:
        return self.by_seed(lambda run: run.result["score"])

    def by_seed(self, measure: Callable[[StoredRun], Any]) -> np.ndarray:
        """A number or an array for each seed."""
        return np.array([np.mean([measure(run) for run in seed], axis=0) for seed in self.seeds])


Challenges = Mapping[str, Sequence[Sample]]


def all_samples(challenges: Challenges) -> list[Sample]:
    return [sample for samples in challenges.values() for sample in samples]


def script_scores(samples: Sequence[Sample]) -> dict[str, float]:
    """Of one challenge's scripts, the best first."""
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
        colour = CONTROL if own[0].control else colours[own[0].settings["teacher"]]
        named = sorted(lacking) if len(variants) > 1 else []
        samples.append(Sample(label, colour, own, seeds, named))
    return samples
