"""Tables that compare teachers across challenges, on the shared challenges."""

from collections.abc import Sequence
from itertools import combinations
from math import inf, isnan, nan, sqrt
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

from teachbench.analysis import differences, statistics
from teachbench.analysis.differences import LEVEL, Difference
from teachbench.analysis.labels import grouped
from teachbench.analysis.samples import Challenges, Sample, all_samples
from teachbench.analysis.shared import SharedChallenges, rankable, shared_challenges
from teachbench.analysis.tables import baseline_of, estimate_columns
from teachbench.errors import require

_DIFFERENCE = ("difference", "difference_low", "difference_high")


def compare(first: Sample, second: Sample) -> Difference:
    paired = first.seeds_are_students and second.seeds_are_students
    return differences.difference(first.score_by_seed, second.score_by_seed, paired)


def against_baseline(
    samples: Sequence[Sample], against: str
) -> dict[Sample, tuple[Difference, float]]:
    """Test each sample against the baseline, with Holm's correction over all but controls."""
    baseline = baseline_of(samples, against)
    found = {each: compare(each, baseline) for each in samples if baseline and each is not baseline}
    corrected = statistics.holm([nan if each.control else found[each].p for each in found])
    return {each: (found[each], p) for each, p in zip(found, corrected, strict=True)}


def describe_test(*groups: Sequence[Sample]) -> str:
    kinds = {sample.seeds_are_students for group in groups for sample in group if sample.seeds}
    if len(kinds) > 1:
        return "Welch's t-test, or a paired one where each seed is a student"
    return "a t-test paired by seed" if any(kinds) else "Welch's t-test"


def _test_notes(found: Difference, *samples: Sample) -> list[str]:
    if not found.pairs and min(len(sample.seeds) for sample in samples) < 2:
        return ["a test needs two seeds of each"]
    notes = [f"paired over {found.pairs} seeds"] if found.pairs else []
    return notes + ["no spread between seeds: no test"] * isnan(found.p)


def _table(
    rows: list[dict[str, Any]], columns: Sequence[str], shared: SharedChallenges
) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=list(columns))
    table.attrs = {"challenges": list(shared.challenges), "left_out": shared.left_out}
    return table


def _overall_notes(
    sample: Sample, baseline: Sample | None, found: Difference, name: str
) -> list[str]:
    if not sample.seeds:
        return ["not compared: no seed finished every shared challenge"]
    notes = [f"seeds left out, as they lack a run: {sample.missing}"] * bool(sample.missing)
    notes += sample.caveats
    if not (baseline and baseline.seeds):
        return [*notes, f"no {name} to compare with: no test"]
    return notes if sample is baseline else notes + _test_notes(found, sample, baseline)


def overall(shared: SharedChallenges, against: str) -> pd.DataFrame:
    tests, rows = against_baseline(shared.teachers, against), []
    baseline = baseline_of(shared.teachers, against)
    for sample in shared.teachers:
        found, corrected = tests.get(sample, (Difference(), nan))
        notes = [*_overall_notes(sample, baseline, found, against), shared.omissions]
        rows.append(
            {"label": sample.label, "teacher": sample.teacher, "seeds": len(sample.seeds)}
            | estimate_columns("mean", sample.mean)
            | {"p": found.p, "p_holm": corrected}
            | estimate_columns("difference", found.estimate)
            | {"challenges": len(shared.challenges), "note": "; ".join(filter(None, notes))}
        )
    first = "label", "teacher", "seeds", "mean", "mean_low", "mean_high", "p", "p_holm"
    return _table(rows, (*first, *_DIFFERENCE, "challenges", "note"), shared)


def pairwise(shared: SharedChallenges) -> pd.DataFrame:
    rows = []
    absent = [each.label for each in shared.teachers if not (each.seeds or each.control)]
    common = [shared.omissions, f"not compared: {', '.join(absent)}" * bool(absent)]
    for first, second in combinations(shared.compared, 2):
        found = compare(first, second)
        note = "; ".join(filter(None, [*_test_notes(found, first, second), *common]))
        rows.append(
            {"first": first.label, "second": second.label, "p": found.p, "note": note}
            | estimate_columns("difference", found.estimate)
        )
    table = _table(rows, ("first", "second", *_DIFFERENCE, "p", "p_holm", "note"), shared)
    table["p_holm"] = statistics.holm(table["p"])
    return table


def _win_rate(label: str, shared: SharedChallenges) -> float:
    shares: list[float] = []
    for samples in shared.challenges.values():
        scores = {each.label: each.scores for each in samples if each.seeds and not each.control}
        if (own := scores.pop(label, None)) is not None:
            shares += [statistics.share_of_wins(own, other) for other in scores.values()]
    return 100 * statistics.mean(shares).value


def leaderboard(everything: Challenges) -> pd.DataFrame:
    """Rank teachers on the shared challenges, so that none gains by skipping a hard one."""
    shared, challenges = shared_challenges(everything), rankable(everything)
    own = grouped(all_samples(challenges), lambda sample: sample.label)
    rows = {
        sample.label: {
            "label": sample.label,
            "teacher": sample.teacher,
            "win_rate": _win_rate(sample.label, shared),
            "mean": sample.mean.value,
            "challenges": sum(bool(each.seeds) for each in own[sample.label]),
            "missing": sum(each.missing for each in own[sample.label]),
        }
        for sample in shared.teachers
        if not sample.control
    }
    for name, samples in challenges.items():
        for sample in (each for each in samples if not each.control):
            rows[sample.label][name] = sample.mean.value
    columns = "label", "teacher", "win_rate", "mean", "challenges", "missing", *challenges
    return _table(list(rows.values()), columns, shared)


def _deviation(samples: Sequence[Sample], paired: bool) -> tuple[float, int]:
    """Return the pooled deviation of scores or paired gaps, and its degrees of freedom."""
    groups = [sample.scores for sample in samples]
    dof = sum(len(group) - 1 for group in groups)
    if paired:
        pairs = combinations([sample.score_by_seed for sample in samples], 2)
        groups = [np.array([a[seed] - b[seed] for seed in a if seed in b]) for a, b in pairs]
        dof -= max(len(sample.seeds) for sample in samples) - 1
    groups = [group for group in groups if len(group) > 1]
    if not groups:
        return nan, 0
    variances, weights = [each.var(ddof=1) for each in groups], [len(each) - 1 for each in groups]
    return sqrt(np.average(variances, weights=weights)), dof


def _plan(samples: Sequence[Sample], gap: float, power: float, level: float) -> dict[str, Any]:
    samples = [each for each in samples if each.seeds and not each.control]
    paired = len(samples) > 1 and all(each.seeds_are_students for each in samples)
    paired = paired and not isnan(_deviation(samples, paired=True)[0])
    deviation, dof = _deviation(samples, paired)
    row = {"deviation": deviation, "test": "paired" if paired else "Welch"}
    if not deviation > 1e-9:
        return row | {"note": "it takes two seeds of a teacher that score differently"}
    seeds = differences.seeds_for_power(gap / deviation, power, paired, level)
    if isnan(seeds):
        return row | {"note": f"more than {differences.MOST_SEEDS:,} seeds"}
    highest = deviation * sqrt(dof / chdtri(dof, 0.95))
    return row | {
        "seeds": seeds,
        "power": differences.power_of_test(gap / deviation, int(seeds), paired, level),
        "seeds_high": differences.seeds_for_power(gap / highest, power, paired, level),
        "note": "",
    }


def seeds_needed(challenges: Challenges, gap: float, power: float, tests: int) -> pd.DataFrame:
    require(0 < gap < inf, f"difference must be above 0, not {gap:g}")
    require(LEVEL < power < 1, f"power must lie between {LEVEL} and 1, such as 0.8, not {power:g}")
    require(tests >= 1, f"rivals must be at least 1, not {tests}")
    shared = shared_challenges(challenges)
    rows = [
        {"challenge": name} | _plan(samples, gap, power, LEVEL / tests)
        for name, samples in (*challenges.items(), ("overall", shared.teachers))
    ]
    rows[-1]["note"] = "; ".join(filter(None, [rows[-1]["note"], shared.omissions]))
    columns = "challenge", "seeds", "power", "seeds_high", "deviation", "test", "note"
    return _table(rows, columns, shared).astype({"seeds": "Int64", "seeds_high": "Int64"})
