"""Tables that compare teachers across challenges, on the shared challenges."""

from collections.abc import Sequence
from math import inf, isnan, nan, sqrt
from typing import Any

import numpy as np
import pandas as pd

from teachbench.analysis import statistics
from teachbench.analysis.captions import caption, shared_caption, with_caption
from teachbench.analysis.cpu_cost import cpu_caption, cpu_columns
from teachbench.analysis.differences import LEVEL, Difference
from teachbench.analysis.labels import grouped
from teachbench.analysis.planning import plan_seeds, pooled_deviation
from teachbench.analysis.samples import Challenges, Sample, all_samples, baseline_of
from teachbench.analysis.shared import SharedChallenges, rankable, shared_challenges
from teachbench.analysis.significance import against_baseline, all_pairs, rank_ranges
from teachbench.analysis.tables import estimate_columns
from teachbench.errors import require

_DIFFERENCE = ("difference", "difference_low", "difference_high")
_RANKS = ("rank_low", "rank_high")
_BESIDE = ("auc", "cpu_seconds", "cpu_ratio")


def _test_notes(found: Difference, *samples: Sample) -> list[str]:
    if not found.pairs and min(len(sample.seeds) for sample in samples) < 2:
        return ["a test needs two seeds of each"]
    notes = [f"paired over {found.pairs} seeds"] if found.pairs else []
    return notes + ["no spread between seeds: no test"] * isnan(found.p)


def _table(
    rows: list[dict[str, Any]],
    columns: Sequence[str],
    shared: SharedChallenges,
    shown: Challenges | None = None,
    timed_against: str = "",
) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=list(columns))
    table.attrs = {"challenges": list(shared.challenges), "left_out": shared.left_out}
    cost = cpu_caption(shared.teachers, baseline_of(shared.teachers, timed_against))
    about = f"{shared_caption(shared, shown)} {cost}".strip()
    return with_caption(table, {"": shared.teachers}, about)


def own_notes(sample: Sample) -> list[str]:
    """List what a reader should know of a teacher's overall mean, whatever the baseline."""
    if not sample.seeds:
        return ["not compared: no seed finished every shared challenge"]
    notes = [f"seeds left out, as they lack a run: {sample.missing}"] * bool(sample.missing)
    return notes + sample.caveats


def _overall_notes(
    sample: Sample, baseline: Sample | None, found: Difference, name: str
) -> list[str]:
    notes = own_notes(sample)
    if not sample.seeds:
        return notes
    if not (baseline and baseline.seeds):
        return [*notes, f"no {name} to compare with: no test"]
    return notes if sample is baseline else notes + _test_notes(found, sample, baseline)


def _area(sample: Sample) -> float:
    if not sample.metric.has_curve:
        return nan
    areas = [[*map(sample.metric.area, seed)] for seed in sample.seeds]
    return statistics.mean([np.average(each, weights=sample.weights) for each in areas]).value


def area_and_cost(shared: SharedChallenges, against: str) -> dict[Sample, dict[str, float]]:
    """Return each teacher's area under the curve and CPU cost."""
    costs = cpu_columns(shared.teachers, baseline_of(shared.teachers, against))
    return {sample: {"auc": _area(sample)} | cost for sample, cost in costs.items()}


def overall(shared: SharedChallenges, against: str) -> pd.DataFrame:
    tests, rows = against_baseline(shared.teachers, against), []
    baseline = baseline_of(shared.teachers, against)
    ranks, beside = rank_ranges(shared.compared), area_and_cost(shared, against)
    for sample in shared.teachers:
        found, corrected = tests.get(sample, (Difference(), nan))
        notes = [*_overall_notes(sample, baseline, found, against), shared.omissions]
        rows.append(
            {"label": sample.label, "teacher": sample.teacher, "seeds": len(sample.seeds)}
            | estimate_columns("mean", sample.mean)
            | {"p": found.p, "p_holm": corrected}
            | estimate_columns("difference", found.estimate)
            | dict(zip(_RANKS, ranks.get(sample, (None, None)), strict=True))
            | beside[sample]
            | {"challenges": len(shared.challenges), "note": "; ".join(filter(None, notes))}
        )
    first = "label", "teacher", "seeds", "mean", "mean_low", "mean_high", "p", "p_holm"
    columns = *first, *_DIFFERENCE, *_RANKS, *_BESIDE, "challenges", "note"
    table = _table(rows, columns, shared, timed_against=against)
    return table.astype(dict.fromkeys(_RANKS, "Int64"))


def pairwise(shared: SharedChallenges) -> pd.DataFrame:
    rows = []
    absent = [each.label for each in shared.teachers if not (each.seeds or each.control)]
    common = [shared.omissions, f"not compared: {', '.join(absent)}" * bool(absent)]
    for (first, second), (found, corrected) in all_pairs(shared.compared).items():
        note = "; ".join(filter(None, [*_test_notes(found, first, second), *common]))
        rows.append(
            {"first": first.label, "second": second.label, "note": note}
            | {"p": found.p, "p_holm": corrected}
            | estimate_columns("difference", found.estimate)
        )
    table = _table(rows, ("first", "second", *_DIFFERENCE, "p", "p_holm", "p_fdr", "note"), shared)
    table["p_fdr"] = statistics.false_discovery_rate(table["p"])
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
    beside = area_and_cost(shared, "random")
    own = grouped(all_samples(challenges), lambda sample: sample.label)
    rows = {
        sample.label: {
            "label": sample.label,
            "teacher": sample.teacher,
            "win_rate": _win_rate(sample.label, shared),
            "mean": sample.mean.value,
            **beside[sample],
            "challenges": len(shared.challenges) * bool(sample.seeds),
            "finished": sum(bool(each.seeds) for each in own[sample.label]),
            "missing": sum(each.missing for each in own[sample.label]),
        }
        for sample in shared.teachers
        if not sample.control
    }
    for name, samples in challenges.items():
        for sample in (each for each in samples if not each.control):
            rows[sample.label][name] = sample.mean.value
    first = "label", "teacher", "win_rate", "mean"
    columns = *first, *_BESIDE, "challenges", "finished", "missing", *challenges
    return _table(list(rows.values()), columns, shared, challenges, "random")


def _signal(samples: Sequence[Sample]) -> dict[str, float]:
    samples = [each for each in samples if len(each.seeds) > 1 and not each.control]
    if len(samples) < 2:
        return {"teachers": len(samples)}
    within = pooled_deviation(samples, paired=False)[0]
    # The means would differ by this much even if the teachers did not.
    by_chance = np.mean([within**2 / len(each.seeds) for each in samples])
    between = sqrt(max(0, np.var([each.scores.mean() for each in samples], ddof=1) - by_chance))
    signal = between / within if within > 1e-9 else nan
    return {"teachers": len(samples), "between": between, "within": within, "signal": signal}


def signal(challenges: Challenges) -> pd.DataFrame:
    shown = rankable(challenges)
    rows = [{"challenge": name} | _signal(samples) for name, samples in shown.items()]
    table = pd.DataFrame(rows, columns=["challenge", "teachers", "between", "within", "signal"])
    return with_caption(table, shown, caption(shown))


def seeds_needed(challenges: Challenges, gap: float, power: float, tests: int) -> pd.DataFrame:
    require(0 < gap < inf, f"difference must be above 0, not {gap:g}")
    require(LEVEL < power < 1, f"power must lie between {LEVEL} and 1, such as 0.8, not {power:g}")
    require(tests >= 1, f"rivals must be at least 1, not {tests}")
    shared = shared_challenges(challenges)
    rows = [
        {"challenge": name} | plan_seeds(samples, gap, power, LEVEL / tests)
        for name, samples in (*challenges.items(), ("overall", shared.teachers))
    ]
    rows[-1]["note"] = "; ".join(filter(None, [rows[-1]["note"], shared.omissions]))
    columns = "challenge", "seeds", "power", "seeds_high", "deviation", "test", "note"
    return _table(rows, columns, shared).astype({"seeds": "Int64", "seeds_high": "Int64"})
