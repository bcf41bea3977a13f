"""The sequential test on real samples, and its outcome in a table and in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from teachbench.analysis.differences import Noise
from teachbench.analysis.samples import Sample
from teachbench.analysis.sequential import Outcome, SequentialTest
from teachbench.analysis.significance import against_baseline
from teachbench.analysis.tables import estimate_columns
from teachbench.analysis.verdict import sentence


class Decisions:
    """Each teacher's comparison with the baseline. All are named by their labels."""

    def __init__(
        self, teachers: Sequence[str], baseline: str, looks: tuple[int, ...], small_gap: float
    ) -> None:
        self.teachers, self.baseline = teachers, baseline
        self._test = SequentialTest((len(teachers),), looks, small_gap)
        self._samples: dict[str, Sample] = {}

    @property
    def open(self) -> list[str]:
        return [label for label, flag in zip(self.teachers, self._test.open, strict=True) if flag]

    def look(self, samples: Sequence[Sample]) -> None:
        """Test again, now that the baseline and the open teachers have the next look's seeds."""
        self._samples |= {x.label: x for x in samples if x.label in (self.baseline, *self.open)}
        tests = against_baseline([*self._samples.values()], self.baseline)
        found = [tests[self._samples[label]][0] for label in self.teachers]
        gaps, errors, dofs = np.array([(x.estimate[0], x.error, x.dof) for x in found]).T
        self._test.look(len(self._samples[self.baseline].seeds), gaps, Noise(errors, dofs))

    def table(self, challenges: int) -> pd.DataFrame:
        rows = [self._row(place, challenges) for place in range(len(self.teachers))]
        return pd.DataFrame(rows).sort_values("difference", ascending=False, ignore_index=True)

    def _row(self, place: int, challenges: int) -> dict[str, Any]:
        test, sample = self._test, self._samples[self.teachers[place]]
        gap, margin, outcome = test.gaps[place], test.margins[place], Outcome(test.outcomes[place])
        estimate, seeds = (gap, gap - margin, gap + margin), len(sample.seeds)
        where = f"on {challenges} challenge{'s' * (challenges > 1)}"
        where += f" {'at the limit of' if outcome == Outcome.UNDECIDED else 'after'} {seeds} seeds"
        pair, tests = (sample, self._samples[self.baseline]), len(self.teachers)
        return (
            {"label": sample.label, "against": self.baseline, "seeds": seeds}
            | {"outcome": outcome.name.lower()}
            | estimate_columns("difference", estimate)
            | {"verdict": sentence(pair, outcome, estimate, where, tests, test.small_gap)}
        )
