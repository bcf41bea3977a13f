"""The published runs, as the tables select them."""

from functools import cache
from pathlib import Path

import pandas as pd

import teachbench as tb
from teachbench.analysis.results import samples_of
from teachbench.analysis.shared import shared_challenges


@cache
def load(pack):
    """Return the pack's runs, or None if it is not made yet."""
    return tb.load(path) if (path := Path("results", pack)).is_dir() else None


@cache
def core():
    return tb.published("core")


def overall_scores(results):
    """By teacher, each seed's mean over the challenges. A teacher must have one label."""
    samples = shared_challenges(samples_of(results)).teachers if results else []
    scores = {each.teacher: pd.Series(each.score_by_seed, dtype=float) for each in samples}
    if len(scores) < len(samples):
        raise LookupError(f"a teacher has two labels among {[x.label for x in samples]}")
    return scores


@cache
def on_core(*profiles):
    """`overall_scores` on these profiles of core, or else on all."""
    return overall_scores(core().filter(profile=profiles) if profiles else core())


def study(pack, **terms):
    """`overall_scores` of the runs of a pack that have these values in `scores`."""
    if not (results := load(pack)) or not terms.keys() <= set(results.scores):
        return {}
    rows = results.scores[results.scores[list(terms)].eq(pd.Series(terms)).all(axis=1)]
    return overall_scores(results.filter(run=list(rows["run"]))) if len(rows) else {}
