"""A finding's sentence, with its effect and interval, and the table beneath it."""

from math import isnan

import numpy as np
import pandas as pd
from pages import NOT_RUN, markdown, seeds_text
from scipy import stats

from teachbench.analysis import differences, statistics
from teachbench.analysis.differences import LEVEL
from teachbench.analysis.export import estimate_text, number_text, p_text


def lead(first, second, found, where=""):
    """Say which side leads in this `Difference`, or else how large a lead the data allow."""
    gap, low, high = found.estimate
    if isnan(found.p):
        return NOT_RUN
    if found.p >= LEVEL:
        text = (
            f"we cannot tell{where}: {first} minus {second} is {estimate_text(found.estimate)} "
            f"points, so the data allow a lead of up to {number_text(high)} for the first, "
            f"or {number_text(-low)} for the second"
        )
    elif gap > 0:
        text = f"{first} leads {second}{where} by {estimate_text(found.estimate)} points"
    else:
        text = f"{first} trails {second}{where} by {estimate_text((-gap, -high, -low))} points"
    return f"**{text[0].upper()}{text[1:]}.**\n"


def welch(own, other):
    return differences.welch(np.array(own, float), np.array(other, float))


def family(scores, members):
    """Each seed's mean over these teachers, on the seeds that they all have."""
    return pd.DataFrame(scores).reindex(columns=members).dropna().mean(axis=1)


def contrasts(first, second, rows):
    """Welch's test for each row of (leading cells, the first's scores, the second's)."""
    rows = [row for row in rows if len(row[1]) and len(row[2])]
    found = [welch(own, other) for _, own, other in rows]
    corrected = statistics.holm([each.p for each in found])

    def ahead(gap, p):
        return "cannot tell" if isnan(p) or p >= LEVEL else (second, first)[gap > 0]

    table = (
        cells
        | {
            "Seeds": seeds_text(own, other),
            first: number_text(np.mean(own)),
            second: number_text(np.mean(other)),
            "Difference": estimate_text(each.estimate),
            "p (Holm)": p_text(p),
            "Ahead": ahead(each.estimate[0], p),
        }
        for (cells, own, other), each, p in zip(rows, found, corrected, strict=True)
    )
    return markdown(table, usual={"Seeds": "5"})


def rank_correlation(first, second):
    """Spearman's ρ between the teachers' means in two settings, as a row's cells."""
    both = [name for name in first if name in second and name != "control"]
    ranks = [stats.rankdata([side[name].mean() for name in both]) for side in (first, second)]
    rho, p = stats.pearsonr(*ranks, method=stats.PermutationMethod(rng=0))
    # Fisher's transform, with Bonett and Wright's variance for ranks. It fails at ±1.
    margin = stats.norm.ppf(1 - LEVEL / 2) * np.sqrt((1 + rho**2 / 2) / (len(both) - 3))
    centre = np.nan if np.isclose(abs(rho), 1) else np.arctanh(rho)
    interval = rho, np.tanh(centre - margin), np.tanh(centre + margin)
    return {"Teachers": len(both), "Spearman's ρ": estimate_text(interval, 2), "p": p_text(p)}
