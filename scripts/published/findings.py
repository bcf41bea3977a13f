"""The tables of docs/findings.md."""

from functools import cache
from itertools import combinations
from math import isnan

import numpy as np
import pandas as pd
from controls import load, runs_of
from pages import commands, markdown, seeds_text
from scipy import stats
from standings import ranked
from sweeps import (
    COUNTED,
    DEVELOPED_ON,
    FINALISTS,
    FINDINGS,
    HELD_BACK,
    OTHER_TERMS,
    STARTERS,
    label_of,
)

import teachbench as tb
from teachbench.analysis import differences, statistics
from teachbench.analysis.export import estimate_text, number_text, p_text
from teachbench.analysis.results import samples_of
from teachbench.analysis.shared import shared_challenges

PROGRESS = ("alp-gmm", "covar-gmm", "riac")
REGRET = ("plr", "robust-plr", "accel", "paired", "traced")
_UNFEASIBLE = "mostly-unfeasible"
_FEWEST_TO_CORRELATE = 5  # With fewer, not even the very same order would be significant.
_NO_SEEDS = pd.Series(dtype=float)


@cache
def _leaderboards():
    """By profile and label, the score of each seed."""
    return {
        challenge.partition(" · ")[0]: {
            sample.label: pd.Series(sample.score_by_seed) for sample in samples if sample.seeds
        }
        for results in (ranked("stumps"), ranked("hard"), tb.published("parkour"))
        for challenge, samples in samples_of(results).items()
    }


def _scores(profile, teacher):
    """A regret teacher has its preset `laptop`, which may be in its label."""
    labels = _leaderboards()[profile]
    return labels.get(f"{teacher}, laptop", labels.get(label_of(teacher), _NO_SEEDS))


def _unfeasible(teacher, **changes):
    return runs_of(_UNFEASIBLE, teacher, **changes).set_index("seed")["score"]


def contrasts(first, second, rows):
    """Welch's test for each row of (leading cells, the first's scores, the second's)."""
    rows = [row for row in rows if len(row[1]) and len(row[2])]
    found = [differences.welch(np.array(own), np.array(other)) for _, own, other in rows]
    corrected = statistics.holm([each.p for each in found])

    def ahead(lead, p):
        return "cannot tell" if isnan(p) or p >= differences.LEVEL else (second, first)[lead > 0]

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


def family(members):
    """The mean of the members that have two seeds or more, on the seeds that they share."""
    counted = {name: scores for name, scores in members.items() if len(scores) > 1}
    return list(counted), pd.DataFrame(counted).dropna().mean(axis=1)


def families():
    rows = []
    for profile in COUNTED:
        progress, regret = (
            family({name: _scores(profile, name) for name in names})[1]
            for names in (PROGRESS, REGRET)
        )
        cells = {"Profile": f"`{profile}`"}
        rows.append((cells, progress, regret))
    return contrasts("Progress", "Regret", rows)


def scouting():
    rows = [
        (
            {"Profile": f"`{profile}`", "Teacher": "PLR"},
            *(_scores(profile, name) for name in ("plr", "robust-plr")),
        )
        for profile in COUNTED
    ]
    cells = {"Profile": f"`{_UNFEASIBLE}`", "Teacher": "ACCEL"}
    rows.append(
        (
            cells,
            _unfeasible("accel", count_scouting=False),
            _leaderboards()[_UNFEASIBLE][label_of("accel")],
        )
    )
    return contrasts("Free", "Paid", rows) + commands(FINDINGS["scouting"])


def knowledge():
    rows = [
        ({"Teacher": f"`{name}`"}, _unfeasible(name, knowledge="high"), _scores(_UNFEASIBLE, name))
        for name in STARTERS
    ]
    return contrasts("Told", "Not told", rows) + commands(FINDINGS["knowledge"])


def _rank_correlation(first, second):
    shuffles = stats.PermutationMethod(rng=0)
    return stats.pearsonr(stats.rankdata(first), stats.rankdata(second), method=shuffles)


def toy_prediction():
    on_toy, found = tb.published("toy").summary().set_index("label")["mean"], {}
    for suite in ("stumps", "hard"):
        overall = ranked(suite).overall().query("seeds > 1").set_index("label")["mean"]
        both = pd.concat([on_toy, overall], axis=1, join="inner").to_numpy()
        if len(both) >= _FEWEST_TO_CORRELATE:
            found[suite] = len(both), *_rank_correlation(*both.T)
    corrected = statistics.holm([p for _, _, p in found.values()])
    return markdown(
        {"Suite": f"`{suite}`", "Teachers": count, "Spearman's ρ": number_text(rho, 2)}
        | {"p (Holm)": p_text(p)}
        | {"Related": "yes" if p < differences.LEVEL else "cannot tell"}
        for (suite, (count, rho, _)), p in zip(found.items(), corrected, strict=True)
    )


def other_terms():
    terms = {
        "`ppo`, 6M": {},
        "`ppo`, 20M": {"budget": 20e6},
        "`sac`, 2M": {"student": "sac", "budget": 2e6, "student.n_envs": 32},
    }
    rows = [
        (
            {"Student": name, "Name": f"`{label_of(teacher)}`"},
            *(_unfeasible(each, **changes).loc[:4] for each in (teacher, "random")),
        )
        for name, changes in terms.items()
        for teacher in ("alp-gmm", *OTHER_TERMS)
    ]
    return contrasts("Teacher", "Random", rows) + commands(FINDINGS["other_terms"])


def _place(profile):
    labels = _leaderboards()[profile]
    means = pd.Series({label: each.mean() for label, each in labels.items() if label != "control"})
    return f"{means.rank(ascending=False, method='min')[label_of('ascent')]:.0f} of {len(means)}"


def _ascent_on(profiles):
    rows = [
        (
            {"Profile": f"`{profile}`", "Place": _place(profile)},
            *(_scores(profile, name) for name in ("ascent", "random")),
        )
        for profile in profiles
        if len(_scores(profile, "ascent"))
    ]
    return contrasts(label_of("ascent"), "Random", rows)


def ascent_developed_on():
    return _ascent_on(DEVELOPED_ON)


def ascent_held_back():
    return _ascent_on(HELD_BACK)


def _final(suite):
    results = load("finalists")
    profiles = set(results.scores["profile"]).intersection(ranked(suite).scores["profile"])
    results = results.filter(profile=profiles)
    fresh = {each.label: each.scores for each in shared_challenges(samples_of(results)).compared}
    rows = [
        ({f"Pair on `{suite}`": f"`{first}`, `{second}`"}, fresh[first], fresh[second])
        for first, second in combinations(map(label_of, FINALISTS[suite]), 2)
    ]
    return contrasts("First", "Second", rows)


def finalists():
    return "\n".join(map(_final, FINALISTS)) + commands(FINDINGS["finalists"])


TABLES = {
    table.__name__: table
    for table in (
        *(families, scouting, knowledge, toy_prediction, other_terms),
        *(ascent_developed_on, ascent_held_back, finalists),
    )
}
