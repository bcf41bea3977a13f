"""The summary and the leaderboard."""

from collections import Counter
from collections.abc import Sequence
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from teachbench.analysis import statistics
from teachbench.analysis.labels import grouped
from teachbench.analysis.runs import StoredRun
from teachbench.analysis.samples import Challenges, Sample, all_samples
from teachbench.analysis.statistics import Estimate


def within_scale(estimate: Estimate) -> Estimate:
    return Estimate(*np.clip(estimate, 0, 100).tolist())


def _columns(name: str, estimate: Estimate) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))


def _area(run: StoredRun) -> float:
    steps, scores = zip(*((point["steps"], point["score"]) for point in run.curve), strict=True)
    return statistics.area_under_curve(steps, scores)


def baseline_of(samples: Sequence[Sample], against: str = "random") -> Sample | None:
    """The one sample with this label, or else of this teacher."""
    found = [sample for sample in samples if sample.label == against]
    found = found or [sample for sample in samples if sample.teacher == against]
    return found[0] if len(found) == 1 else None


def _notes(sample: Sample, baseline: Sample | None, against: str) -> list[str]:
    states = Counter(run.state for run in sample.runs if not run.finished)
    notes = [f"{count} {state}" for state, count in states.items()]
    if sample.lacking:
        notes.append(f"seeds without {' or '.join(sample.lacking)} do not count")
    if not sample.seeds:
        return notes
    if sample.runs[0].settings.get("smoke"):
        notes.append("smoke runs")
    if sample.runs[0].validation:
        notes.append("scored on validation tasks")
    if sample.control:
        notes.append("told the test distribution: not ranked")
    if len(sample.seeds) == 1:
        notes.append("one seed: no interval or test")
    elif isnan(statistics.mean(sample.scores).low):
        notes.append("all seeds scored alike: no interval")
    elif isnan(statistics.interquartile_mean(sample.scores).low):
        notes.append("the middle seeds scored alike: no interval for the IQM")
    if baseline is None or not baseline.seeds:
        notes.append(f"no finished {against} to compare with: no ratio or test")
    elif not baseline.scores.any():
        notes.append(f"{against} is at 0%: no ratio")
    elif len(baseline.seeds) == 1 < len(sample.seeds):
        notes.append(f"{against} has one seed: no test")
    return notes


def _row(sample: Sample, baseline: Sample | None, against: str) -> dict[str, Any]:
    scores = sample.scores
    rival = baseline.scores if baseline and baseline is not sample else np.empty(0)
    ratio = statistics.ratio(scores, rival)
    if baseline is sample and scores.any():
        ratio = Estimate(1.0)
    return {
        "label": sample.label,
        "teacher": sample.teacher,
        "seeds": len(scores),
        "missing": sample.missing,
        **_columns("mean", within_scale(statistics.mean(scores))),
        **_columns("iqm", within_scale(statistics.interquartile_mean(scores))),
        **_columns("auc", within_scale(statistics.mean(sample.by_seed(_area)))),
        **_columns("ratio", ratio),
        **_columns("improvement", statistics.probability_of_improvement(scores, rival)),
        "p": statistics.welch_test(scores, rival),
        "p_holm": np.nan,
        "steps": statistics.mean(sample.by_seed(lambda run: run.result["steps"])).value,
        "trained_steps": statistics.mean(
            sample.by_seed(lambda run: run.result["trained_steps"])
        ).value,
        "note": "; ".join(_notes(sample, baseline, against)),
    }


def summary(challenges: Challenges, against: str = "random") -> pd.DataFrame:
    rows = []
    for challenge, samples in challenges.items():
        baseline = baseline_of(samples, against)
        family = [_row(sample, baseline, against) for sample in samples if not sample.control]
        for row, p in zip(family, statistics.holm([row["p"] for row in family]), strict=True):
            row["p_holm"] = p
        family.sort(key=lambda row: -row["mean"] if row["seeds"] else np.inf)
        controls = [_row(sample, baseline, against) for sample in samples if sample.control]
        rows += [{"challenge": challenge, **row} for row in family + controls]
    return pd.DataFrame(rows)


def worth_ranking(challenges: Challenges) -> Challenges:
    """Validation runs, and after them smoke runs, are ranked only where there is nothing better."""
    firsts = {name: samples[0].runs[0] for name, samples in challenges.items()}
    kinds = {
        name: (bool(run.settings.get("smoke")), run.validation) for name, run in firsts.items()
    }
    return {name: challenges[name] for name in kinds if kinds[name] == min(kinds.values())}


def leaderboard(challenges: Challenges) -> pd.DataFrame:
    """Ranked by wins, since a mean of scores would favour a teacher that skips a hard challenge."""
    challenges = {
        name: [sample for sample in samples if not sample.control]
        for name, samples in worth_ranking(challenges).items()
    }
    rows: dict[str, dict[str, Any]] = {}
    for label, group in grouped(all_samples(challenges), lambda sample: sample.label).items():
        rows[label] = {"label": label, "teacher": group[0].teacher}
        rows[label]["challenges"] = sum(bool(sample.seeds) for sample in group)
        rows[label]["missing"] = sum(sample.missing for sample in group)
    wins: dict[str, list[float]] = {}
    for challenge, samples in challenges.items():
        scores = {sample.label: sample.scores for sample in samples if sample.seeds}
        for label, own in scores.items():
            rows[label][challenge] = own.mean()
            shares = [statistics.share_of_wins(own, scores[x]) for x in scores if x != label]
            if shares:
                wins.setdefault(label, []).append(float(np.mean(shares)))
    columns = ["label", "teacher", "win_rate", "mean", "challenges", "missing", *challenges]
    table = pd.DataFrame(list(rows.values()), columns=columns)
    table["win_rate"] = [100 * statistics.mean(wins.get(label, [])).value for label in rows]
    table["mean"] = table[list(challenges)].mean(axis=1, skipna=False)
    return table.sort_values(["win_rate", "mean"], ascending=False, ignore_index=True)
