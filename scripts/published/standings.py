"""A suite's overall table in docs/leaderboard.md, and the teachers that it lacks."""

from functools import cache, partial

from pages import changes, commands, mark, markdown, teacher_cell
from sweeps import HARD_TEACHERS, LEADERBOARDS

import teachbench as tb
from teachbench.analysis.differences import LEVEL
from teachbench.analysis.export import cpu_text, estimate_text, number_text, ranks_text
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
    """The suite's runs on its ranked profiles, of the teachers that have them all."""
    results = tb.published(suite).filter(profile=_profiles(suite))
    played = results.scores.groupby("label")["profile"].nunique()
    return results.filter(label=list(played.index[played == len(_profiles(suite))]))


def profile_of(challenge):
    return challenge.partition(" · ")[0]


def overall_cells(row):
    return {
        "Overall": estimate_text((row.mean, row.mean_low, row.mean_high))
        + mark(row.p_holm, row.difference),
        "Rank": ranks_text(row.rank_low, row.rank_high),
        "Area": number_text(row.auc),
        "CPU": cpu_text(row.cpu_ratio, row.cpu_seconds),
    }


def told_apart(results):
    pairs = results.pairwise().dropna(subset="p")
    holm, fdr = ((pairs[name] < LEVEL).sum() for name in ("p_holm", "p_fdr"))
    return (
        f"Of the {len(pairs):,} pairs, {holm} ({holm / len(pairs):.0%}) differ after Holm's "
        f"correction, and {fdr} ({fdr / len(pairs):.0%}) at a false discovery rate of 5%.\n"
    )


def _cells(summary, label):
    return dict.fromkeys(map(profile_of, summary["challenge"])) | {
        profile_of(row.challenge): f"{row.mean:.0f}{mark(row.p_holm, row.ratio - 1)}"
        for row in summary.query("label == @label and seeds > 0").itertuples()
    }


def _best_scripts(scores):
    best = scores.filter(like="script.").max(axis=1).groupby(scores["profile"]).max().dropna()
    row = {"Teacher": "The best script"} | best.map("{:.0f}".format).to_dict()
    return [row] if len(best) else []


def standings(suite):
    results = ranked(suite)
    overall, summary = results.overall(), results.summary()
    runs = results.scores.groupby("label")
    levels = runs["knowledge"].agg(lambda each: max(each, key=list(LEVELS).index))
    scouting = 1 - runs["trained_steps"].sum() / runs["steps"].sum()
    parts = {"plain": [], "high": [], "control": _best_scripts(results.scores)}
    for row in overall.itertuples():
        shown = {"Teacher": f"`{row.label}`"} | _cells(summary, row.label)
        if row.teacher == "control":
            parts["control"].insert(0, shown | {"Overall": overall_cells(row)["Overall"]})
            continue
        shown |= overall_cells(row) | {
            "Seeds": row.seeds,
            "Knowledge": levels[row.label],
            "Scouting": f"{scouting[row.label]:.0%}",
        }
        parts["high" if row.privileged else "plain"].append(shown)
    titles = {"high": "**Privileged**", "control": "**For reference**"}
    rows = parts.pop("plain")
    for name, part in parts.items():
        rows += [dict.fromkeys(rows[0], "") | {"Teacher": titles[name]}, *part] if part else []
    about = changes(results) + "\n" + told_apart(results)
    return markdown(rows, usual={"Seeds": 5}) + about + commands(LEADERBOARDS[suite])


def core():
    results = ranked("core")
    rows = [{"Teacher": teacher_cell(x)} | overall_cells(x) for x in results.overall().itertuples()]
    return markdown(rows) + changes(results) + "\n" + told_apart(results)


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
    "core": core,
    **{suite: partial(standings, suite) for suite in ("hard", "stumps", "prompts")},
    **{f"{suite}_unranked": partial(unranked, suite) for suite in ("hard", "stumps")},
}
