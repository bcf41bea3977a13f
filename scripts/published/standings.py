"""The overall tables of docs/leaderboard.md and docs/prompts.md."""

from collections import defaultdict
from functools import partial

from pages import NOT_RUN, changes, commands, mark, markdown, profile_of, teacher_cell
from stored import core
from sweeps import LEADERBOARDS, PRIVILEGED

import teachbench as tb
from teachbench.analysis.differences import LEVEL
from teachbench.analysis.export import cpu_text, estimate_text, number_text, ranks_text
from teachbench.analysis.labels import grouped
from teachbench.analysis.results import samples_of
from teachbench.analysis.samples import seeds_text
from teachbench.analysis.shared import shared_challenges
from teachbench.benchmarks.profiles.suites import SUITES
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.knowledge import LEVELS
from teachbench.names import TEACHERS


def overall_cells(row):
    score = estimate_text((row.mean, row.mean_low, row.mean_high))
    return {
        "Overall": score + mark(row.p_holm, row.difference),
        "Rank": ranks_text(row.rank_low, row.rank_high),
        "Area": number_text(row.auc),
        "CPU": cpu_text(row.cpu_ratio, row.cpu_seconds),
    }


def told_apart(results):
    pairs = results.pairwise().dropna(subset="p")
    seeds = seeds_text(shared_challenges(samples_of(results)).compared)
    holm, fdr = ((pairs[name] < LEVEL).sum() for name in ("p_holm", "p_fdr"))
    return (
        f"\nWith {seeds}, {holm} of the {len(pairs):,} pairs of teachers "
        f"({holm / len(pairs):.0%}) differ after Holm's correction, and {fdr} "
        f"({fdr / len(pairs):.0%}) at a false discovery rate of 5%.\n"
    )


def _by_profile(results):
    """By label, a cell for each challenge."""
    cells = defaultdict(dict)
    for row in results.summary().query("seeds > 0").itertuples():
        score = f"{row.mean:.0f}{mark(row.p_holm, row.ratio - 1)}"
        cells[row.label][profile_of(row.challenge)] = score
    return cells


def _overall(results):
    """By label, the cells that hold across challenges."""
    runs = results.scores.groupby("label")
    levels = runs["knowledge"].agg(lambda each: max(each, key=list(LEVELS).index))
    scouting = 1 - runs["trained_steps"].sum() / runs["steps"].sum()
    return {
        row.label: overall_cells(row)
        | {
            "Knowledge": None if row.teacher == "control" else levels[row.label],
            "Scouting": f"{scouting[row.label]:.0%}",
        }
        for row in results.overall().itertuples()
    }


def _table(results, *parts):
    order = sorted(
        results.overall().itertuples(), key=lambda x: (x.teacher == "control", x.privileged)
    )
    rows = {row.label: {"Teacher": teacher_cell(row)} for row in order}
    for part in parts:
        for label, cells in part(results).items():
            rows[label] |= cells
    return markdown(rows.values())


def core_overall():
    return _table(core(), _overall) + changes(core()) + told_apart(core())


def core_challenges():
    return _table(core(), _by_profile) + commands(LEADERBOARDS["core"])


def privileged():
    results = tb.published("stumps")
    if not (present := set(results.scores["teacher"]).intersection(PRIVILEGED)):
        return NOT_RUN + commands(LEADERBOARDS["privileged"])
    results = results.filter(teacher=["random", *present])
    return _table(results, _by_profile, _overall) + commands(LEADERBOARDS["privileged"])


def prompts():
    results = tb.published("prompts")
    about = changes(results) + told_apart(results) + commands(LEADERBOARDS["prompts"])
    return _table(results, _by_profile, _overall) + about


def _why_not(profiles, teacher):
    for profile in profiles:
        try:
            configure(profile, teacher)
        except Refusal as refusal:
            return f"On `{profile}` it{str(refusal).removeprefix(teacher)}"
    return "Its runs are not made yet"


def unranked():
    absent = sorted(set(TEACHERS.entries) - {*core().scores["teacher"], *PRIVILEGED, "control"})
    reasons = grouped(absent, partial(_why_not, SUITES["core"].profiles))
    return markdown(
        {"Not ranked": ", ".join(f"`{name}`" for name in names), "Why": why}
        for why, names in reasons.items()
    )


TABLES = {
    table.__name__: table
    for table in (core_overall, core_challenges, privileged, prompts, unranked)
}
