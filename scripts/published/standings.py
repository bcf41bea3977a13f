"""A suite's overall table in docs/leaderboard.md, and the teachers that it lacks."""

from functools import cache, partial
from itertools import combinations
from string import ascii_letters

from costs import over_random
from pages import commands, mark, markdown, with_interval
from sweeps import HARD_TEACHERS, LEADERBOARDS

import teachbench as tb
from teachbench.analysis.differences import LEVEL
from teachbench.analysis.export import NOTHING
from teachbench.analysis.labels import grouped
from teachbench.benchmarks.profiles.suites import SUITES
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.knowledge import LEVELS
from teachbench.names import TEACHERS

_NOT_RUN = "It can run here, and its runs are not made yet"
_NOT_CHOSEN = "It can run here. To save CPU time, a few teachers stand for each family"


def _profiles(suite):
    return SUITES[suite].ranked or SUITES[suite].profiles


@cache
def ranked(suite):
    return tb.published(suite).filter(profile=_profiles(suite))


def leaders(suite):
    """Those with all their seeds and less than knowledge `high`, the best first."""
    results = ranked(suite)
    plain = results.scores.query("knowledge != 'high' and teacher != 'control'")["label"]
    overall = results.overall()
    # The best of many single seeds is mostly luck.
    return list(overall[overall["label"].isin(plain)].query("seeds == seeds.max()")["label"])


def letters(order, apart):
    """Each longest stretch of the order in which no pair is `apart` gets a letter."""
    found, groups, reached = dict.fromkeys(order, ""), iter(ascii_letters), 0
    for start in range(len(order)):
        end = max(reached, start + 1)
        while end < len(order) and not apart & set(combinations(order[start : end + 1], 2)):
            end += 1
        if end > reached:
            letter, reached = next(groups), end
            found |= {label: found[label] + letter for label in order[start:end]}
    return found


def _cells(summary, label):
    return dict.fromkeys(name.partition(" · ")[0] for name in summary["challenge"]) | {
        row.challenge.partition(" · ")[0]: f"{row.mean:.0f}{mark(row.p_holm, row.ratio - 1)}"
        for row in summary.query("label == @label and seeds > 0").itertuples()
    }


def _best_scripts(scores):
    best = scores.filter(like="script.").max(axis=1).groupby(scores["profile"]).max().dropna()
    row = {"Teacher": "The best script"} | best.map("{:.0f}".format).to_dict()
    return [row] if len(best) else []


def standings(suite):
    results = ranked(suite)
    overall, summary = results.overall(), results.summary()
    pairs = results.pairwise().dropna(subset="p")
    apart = set(pairs.loc[pairs["p_holm"] < LEVEL, ["first", "second"]].itertuples(False, None))
    compared = overall.query("seeds > 1 and teacher != 'control'")
    groups, runs = letters(list(compared["label"]), apart), results.scores.groupby("label")
    levels = runs["knowledge"].agg(lambda each: max(each, key=list(LEVELS).index))
    scouting = 1 - runs["trained_steps"].sum() / runs["steps"].sum()
    cost = results.scores["run"].map(over_random(suite)).groupby(results.scores["label"]).median()
    cost = cost.dropna().map("{:.1f}×".format)
    parts = {"plain": [], "high": [], "control": _best_scripts(results.scores)}
    for row in overall.itertuples():
        shown = {"Teacher": f"`{row.label}`"} | _cells(summary, row.label)
        mean = with_interval((row.mean, row.mean_low, row.mean_high))
        if row.teacher == "control":
            parts["control"].insert(0, shown | {"Overall": mean})
            continue
        shown |= {
            "Overall": mean + mark(row.p_holm, row.difference),
            "Groups": groups.get(row.label),
            "Seeds": row.seeds,
            "Knowledge": levels[row.label],
            "Scouting": f"{scouting[row.label]:.0%}",
            "CPU": cost.get(row.label, NOTHING),
        }
        parts["high" if levels[row.label] == "high" else "plain"].append(shown)
    titles = {"high": "**With knowledge `high`**", "control": "**For reference**"}
    rows = parts.pop("plain")
    for name, part in parts.items():
        rows += [dict.fromkeys(rows[0], "") | {"Teacher": titles[name]}, *part] if part else []
    counted = ", ".join(f"`{name.partition(' · ')[0]}`" for name in overall.attrs["challenges"])
    about = f"\nOverall is the mean on {counted}.\n"
    if tested := len(pairs):
        told = f"{len(apart)} of the {tested} pairs ({len(apart) / tested:.0%})"
        about += f"After Holm's correction, {told} differ significantly.\n"
    return markdown(rows, usual={"Seeds": 5}) + about + commands(LEADERBOARDS[suite])


def _why_not(suite, teacher):
    for profile in _profiles(suite):
        try:
            configure(profile, teacher)
        except Refusal as refusal:
            return f"On `{profile}` it{str(refusal).removeprefix(teacher)}"
    return _NOT_CHOSEN if suite == "hard" and teacher not in HARD_TEACHERS else _NOT_RUN


def unranked(suite):
    absent = sorted(set(TEACHERS.entries) - {"control", *ranked(suite).scores["teacher"]})
    reasons = grouped(absent, partial(_why_not, suite))
    return markdown(
        {"Not ranked": ", ".join(f"`{name}`" for name in names), "Why": why}
        for why, names in reasons.items()
    )


TABLES = {
    **{suite: partial(standings, suite) for suite in ("hard", "stumps")},
    **{f"{suite}_unranked": partial(unranked, suite) for suite in ("hard", "stumps")},
}
