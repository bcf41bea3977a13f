"""What is compared: one number for each finished run, of which more is better."""

from collections.abc import Iterable
from math import nan
from typing import NamedTuple

from teachbench.analysis import statistics
from teachbench.analysis.runs import StoredRun
from teachbench.errors import match_name

_MEANINGS = {
    "score": "% of test tasks mastered",
    "mean_return": "return on the test tasks",
    "auc": "area under the curve, in % mastered",
    "training_engine_score": "% mastered on the training engine",
}
_MEASURE = "measure."


class Metric(NamedTuple):
    name: str = "score"

    @classmethod
    def named(cls, name: str, runs: Iterable[StoredRun]) -> Metric:
        return cls(check_metric(name, dict.fromkeys(key for run in runs for key in run.measures)))

    @property
    def meaning(self) -> str:
        return _MEANINGS.get(self.name, self.name.removeprefix(_MEASURE))

    @property
    def is_percentage(self) -> bool:
        return self.name in ("score", "auc", "training_engine_score")

    @property
    def has_curve(self) -> bool:
        return self.name in ("score", "mean_return")

    def of(self, run: StoredRun) -> float:
        """Return a run's value, or NaN if its profile has no such measure."""
        if self.name.startswith(_MEASURE):
            return run.measures.get(self.name.removeprefix(_MEASURE), nan)
        return self.area(run) if self.name == "auc" else run.result[self.name]

    def area(self, run: StoredRun) -> float:
        """The mean height of its curve, or of the score's where it has none."""
        key = self.name if self.has_curve else "score"
        steps, heights = zip(*((point["steps"], point[key]) for point in run.curve), strict=True)
        return statistics.area_under_curve(steps, heights)

    def bounded(self, estimate: statistics.Estimate) -> statistics.Estimate:
        if not self.is_percentage:
            return estimate
        return statistics.Estimate(*(min(max(each, 0.0), 100.0) for each in estimate))


SCORE = Metric()


def check_metric(name: str, measures: Iterable[str]) -> str:
    """Return the metric's own spelling, given the names of the measures that the runs have."""
    return match_name("metric", name, [*_MEANINGS, *(_MEASURE + key for key in measures)])
