"""The report's tables and curves: a board for each metric, overall and on each challenge."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import isnan, nan
from typing import Any

import numpy as np
import pandas as pd

from teachbench.analysis import clustered, comparisons, tables
from teachbench.analysis.aggregates import Aggregates
from teachbench.analysis.differences import LEVEL, Difference
from teachbench.analysis.export import (
    NOTHING,
    cpu_text,
    digits_for,
    estimate_text,
    number_text,
    p_text,
    ranks_text,
)
from teachbench.analysis.report.plain import Data, curve_data, numbers
from teachbench.analysis.samples import Challenges, Sample, baseline_of, best_first, script_scores
from teachbench.analysis.series import Curve, learning_curve
from teachbench.analysis.significance import against_baseline, rank_ranges

Places = Mapping[str, int]
"""Each label's place in the page's list of teachers, by which all else refers to it."""
_FINDINGS = {"better": "better", "worse": "worse", "undecided": "not told apart from it"}


def _estimate(row: Mapping[str, Any], name: str) -> list[float]:
    return [row.get(name + end, nan) for end in ("", "_low", "_high")]


def _digits(samples: Sequence[Sample], table: pd.DataFrame) -> int:
    return 1 if samples[0].metric.is_percentage else digits_for(table["mean"])


def _row(sample: Sample, row: Mapping[str, Any], place: int, digits: int, note: str) -> Data:
    """Format a row of the summary or of the overall table, whichever columns it has."""
    cells = {
        name: estimate_text(_estimate(row, name), digits)
        for name in ("mean", "iqm", "auc", "optimality_gap")
    }
    seeds, runs = len(sample.seeds), sample.counted
    steps, trained = (sum(run.result[key] for run in runs) for key in ("steps", "trained_steps"))
    cells |= {
        "rank": ranks_text(row.get("rank_low"), row.get("rank_high")),
        "seeds": f"{seeds} of {seeds + sample.missing}" if sample.missing else str(seeds),
        "cpu": cpu_text(row["cpu_ratio"], row["cpu_seconds"]),
        "scouting": f"{1 - trained / steps:.0%}" if trained < steps else NOTHING,
    }
    return {"teacher": place, "mean": numbers(_estimate(row, "mean")), "note": note, "cells": cells}


def _finding(found: Difference, p: float) -> str:
    if isnan(p):
        return ""
    return "undecided" if p >= LEVEL else "better" if found.estimate[0] > 0 else "worse"


def _tally(findings: Sequence[str], baseline: Sample) -> str:
    counts = Counter(findings)
    said = [
        f"{counts[key]} {'is' if counts[key] == 1 else 'are'} {words}"
        for key, words in _FINDINGS.items()
        if counts[key]
    ]
    if not said:
        return f"No test against {baseline.name}: it takes two teachers with two seeds that differ."
    return f"Teachers tested against {baseline.name}: {'; '.join(said)}."


def _against(
    samples: Sequence[Sample], label: str, others: Sequence[Mapping[str, Any]], digits: int
) -> Data:
    """Compare each sample with a baseline. `others` has each one's ratio and improvement."""
    baseline = baseline_of(samples, label)
    if not (baseline and baseline.seeds):
        return {"tally": f"No test: {label} has no finished run here.", "rows": None}
    tests, rows = against_baseline(samples, label), []
    for sample, columns in zip(samples, others, strict=True):
        found, p = tests.get(sample, (Difference(), nan))
        ratio, improvement = (_estimate(columns, name) for name in ("ratio", "improvement"))
        estimates = (found.estimate, digits), (ratio, 2), (improvement, 2)
        texts = [estimate_text(*each) for each in estimates]
        rows.append([_finding(found, p), p_text(p), *texts])
    return {"tally": _tally([row[0] for row in rows], baseline), "rows": rows}


def _learning_curves(samples: Sequence[Sample], places: Places) -> Data:
    runs = [run for sample in samples for run in sample.counted]
    scouts = any(run.result["trained_steps"] < run.result["steps"] for run in runs)
    return {
        count: {
            places[each.label]: curve_data(learning_curve(each, count), each.metric.is_percentage)
            for each in samples
            if each.seeds
        }
        for count in ["steps", *["trained_steps"] * scouts]
    }


def challenge_board(
    samples: Sequence[Sample], against: str, baselines: Sequence[str], places: Places
) -> Data:
    samples = best_first(samples)
    table = tables.summary({"": samples}, against)
    ranks = rank_ranges([each for each in samples if each.seeds and not each.control])
    digits, rows = _digits(samples, table), []
    for sample, row in zip(samples, table.to_dict("records"), strict=True):
        row["rank_low"], row["rank_high"] = ranks.get(sample, (None, None))
        note = "; ".join(tables.own_notes(sample))
        rows.append(_row(sample, row, places[sample.label], digits, note))

    def compared(label: str) -> Data:
        baseline = baseline_of(samples, label)
        others = [tables.against_columns(sample, baseline) for sample in samples]
        return _against(samples, label, others, digits)

    return {
        "rows": rows,
        "against": [*map(compared, baselines)],
        "scripts": [[name, number_text(score)] for name, score in script_scores(samples).items()],
        "curves": _learning_curves(samples, places) if samples[0].metric.has_curve else {},
    }


def _curves_of(table: pd.DataFrame, x: str, y: str, places: Places) -> dict[int, Data]:
    curves = {}
    for label, own in table.groupby("label", sort=False):
        at, mean, low, high = own[[x, y, f"{y}_low", f"{y}_high"]].to_numpy(float).T
        curve = Curve(at, mean, np.fmin(low, mean), np.fmax(high, mean))
        curves[places[label]] = curve_data(curve, is_percentage=False)
    return curves


def overall_board(
    challenges: Challenges, against: str, baselines: Sequence[str], places: Places
) -> Data:
    """Tabulate the shared challenges. At least one teacher must have finished them."""
    aggregates = Aggregates(challenges)
    samples, metric = aggregates.shared.teachers, aggregates.metric
    table = comparisons.overall(aggregates.shared, against)
    further = aggregates.aggregate().set_index("label").to_dict("index")
    digits, rows = _digits(samples, table), []
    for sample, row in zip(samples, table.to_dict("records"), strict=True):
        note = "; ".join(comparisons.own_notes(sample))
        row = further.get(sample.label, {}) | row
        rows.append(_row(sample, row, places[sample.label], digits, note))
        if sample.control and not sample.seeds:  # Most challenges have no control.
            rows[-1]["cells"]["seeds"] = NOTHING
    scores = aggregates.to_rliable()

    def improvement(own: str, label: str) -> Data:
        if own == label or not {own, label} <= scores.keys():
            return {}
        estimate = clustered.probability_of_improvement(scores[own], scores[label])
        return tables.estimate_columns("improvement", estimate)

    curves = {}
    if metric.has_curve:
        curves["budget"] = _curves_of(aggregates.sample_efficiency(), "budget", "mean", places)
    if metric.is_percentage:
        profile = aggregates.performance_profile()
        curves["threshold"] = _curves_of(profile, "threshold", "above", places)
    return {
        "rows": rows,
        "against": [
            _against(samples, label, [improvement(x.label, label) for x in samples], digits)
            for label in baselines
        ],
        "scripts": [],
        "curves": curves,
    }
