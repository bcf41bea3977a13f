"""The summary: statistics over seeds, challenge by challenge."""

from collections import Counter
from collections.abc import Collection, Iterable
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from teachbench.analysis import statistics
from teachbench.analysis.cpu_cost import cpu_columns
from teachbench.analysis.samples import Challenges, Sample, all_samples, baseline_of, best_first
from teachbench.analysis.significance import against_baseline
from teachbench.analysis.statistics import Estimate
from teachbench.errors import match_name, require


def estimate_columns(name: str, estimate: Iterable[Any]) -> dict[str, Any]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))


def spelled_name(name: object, valid: Collection[str]) -> str:
    """Resolve the name of a label or teacher. `Mine` will do for `my.py:Mine`."""
    name = getattr(name, "__name__", name)
    short = [each for each in valid if each.rpartition(":")[2] == name]
    if isinstance(name, str) and name in valid:
        return name
    return short[0] if len(short) == 1 else match_name("teacher", name, valid)


def baseline_name(challenges: Challenges, against: str) -> str:
    """Resolve the baseline's name among the samples. Only Random, the default, may be absent."""
    if against == "random":
        return against
    samples = all_samples(challenges)
    name = spelled_name(against, dict.fromkeys(x for s in samples for x in (s.teacher, s.label)))
    if name not in {sample.label for sample in samples}:
        for group in challenges.values():
            found = [sample.label for sample in group if sample.teacher == name]
            require(len(found) < 2, f"{name} is ambiguous: name {' or '.join(found)}")
    return name


def own_notes(sample: Sample) -> list[str]:
    """List what a reader should know of a sample's statistics, whatever the baseline."""
    states = Counter(run.state for run in sample.runs if not run.finished)
    notes = [f"{count} {state}" for state, count in states.items()]
    if sample.lacking:
        notes.append(f"seeds without {' or '.join(sample.lacking)} do not count")
    if not sample.seeds:
        return notes
    notes += sample.caveats
    if len(sample.seeds) == 1:
        notes.append("one seed: no interval or test")
    elif isnan(statistics.mean(sample.scores).low):
        notes.append("all seeds scored alike: no interval")
    elif isnan(statistics.interquartile_mean(sample.scores).low):
        notes.append("the middle seeds scored alike: no interval for the IQM")
    return notes


def _notes(sample: Sample, baseline: Sample | None, against: str) -> list[str]:
    notes = own_notes(sample)
    if not sample.seeds:
        return notes
    if baseline is None or not baseline.seeds:
        notes.append(f"no finished {against} to compare with: no ratio or test")
    elif min(sample.scores.min(), baseline.scores.min()) < 0:
        notes.append("values below 0: no ratio")
    elif not baseline.scores.any():
        notes.append(f"{against} is at 0{'%' * sample.metric.is_percentage}: no ratio")
    elif len(baseline.seeds) == 1 < len(sample.seeds):
        notes.append(f"{against} has one seed: no test")
    return notes


def against_columns(sample: Sample, baseline: Sample | None) -> dict[str, Any]:
    """Return the ratio to the baseline, and the probability of improving on it."""
    scores, ratio = sample.scores, Estimate()
    others = baseline.scores if baseline and baseline is not sample else np.empty(0)
    if (scores >= 0).all() and (others >= 0).all():
        is_unit = baseline is sample and scores.any()
        ratio = Estimate(1.0) if is_unit else statistics.ratio(scores, others)
    improvement = statistics.probability_of_improvement(scores, others)
    return estimate_columns("ratio", ratio) | estimate_columns("improvement", improvement)


def _row(sample: Sample, baseline: Sample | None, against: str) -> dict[str, Any]:
    scores, metric = sample.scores, sample.metric
    areas = sample.by_seed(metric.area) if metric.has_curve else np.empty(0)
    return {
        "label": sample.label,
        "teacher": sample.teacher,
        "seeds": len(scores),
        "missing": sample.missing,
        **estimate_columns("mean", sample.mean),
        **estimate_columns("iqm", metric.bounded(statistics.interquartile_mean(scores))),
        **estimate_columns("auc", metric.bounded(statistics.mean(areas))),
        **against_columns(sample, baseline),
        "p": np.nan,
        "p_holm": np.nan,
        "steps": statistics.mean(sample.by_seed(lambda run: run.result["steps"])).value,
        "trained_steps": statistics.mean(
            sample.by_seed(lambda run: run.result["trained_steps"])
        ).value,
        "cpu_seconds": np.nan,
        "cpu_ratio": np.nan,
        "note": "; ".join(_notes(sample, baseline, against)),
    }


def summary(challenges: Challenges, against: str = "random") -> pd.DataFrame:
    rows = []
    for challenge, samples in challenges.items():
        baseline = baseline_of(samples, against)
        tests = against_baseline(samples, against)
        filled = cpu_columns(samples, baseline)
        for sample, (found, corrected) in tests.items():
            filled[sample] |= {"p": found.p, "p_holm": corrected}
        rows += [
            {"challenge": challenge} | _row(sample, baseline, against) | filled[sample]
            for sample in best_first(samples)
        ]
    return pd.DataFrame(rows)
