"""The tables and the radar chart of the README, docs/leaderboard.md and docs/speed.md."""

import json
from functools import partial

from pages import commands, mark, markdown, with_interval
from standings import ranked
from sweeps import CHALLENGES, LEADERBOARDS

import teachbench as tb
from teachbench.analysis import figures
from teachbench.analysis.baselines import published_runs
from teachbench.analysis.export import number_text, p_text
from teachbench.analysis.figures.canvas import FittedFigure
from teachbench.analysis.labels import count_text
from teachbench.storage import store

RADAR = "docs/images/radar.png"
_NOT_RUN = markdown([])
# Ratios to Random in the order of CHALLENGES, read off figure 3 of Romac et al. (2021).
_PAPER = {
    "alp-gmm": (2.4, 2.4, 1.5, 1.4, 1.4),
    "covar-gmm": (2.2, 1.8, 1.1, 1.3, 1.4),
    "riac": (1.2, 1.1, 1.3, 1.2, 1.2),
    "spdl": (0.4, 0.9, 0.4, 0.6, 0.4),
    "adr": (0.4, 1.2, 0.8, 0.6, 0.7),
    "goal-gan": (0.7, 2.1, 0.4, 1.1, 0.7),
    "setter-solver": (1.4, 2.0, 1.2, 1.1, 1.1),
}


def _span(counts):
    return " to ".join(map(str, sorted({min(counts), max(counts)})))


def _mark(row):
    return mark(row.p_holm, row.ratio - 1)


def _across(results, cell):
    """A row for each teacher, the best mean first, and a column for each profile."""
    summary, rows = results.summary().query("seeds > 0"), []
    levels = results.scores.groupby("label")["knowledge"].first()
    for teacher in results.leaderboard().itertuples():
        own = summary[summary["label"] == teacher.label]
        if len(own):
            rows.append(
                {
                    "Teacher": f"`{teacher.label}`",
                    "Knowledge": levels[teacher.label],
                    "Seeds": _span(own["seeds"]),
                    **{row.challenge.partition(" · ")[0]: cell(row) for row in own.itertuples()},
                    "Overall": number_text(teacher.mean),
                }
            )
    return markdown(rows)


def _mean(row):
    return with_interval((row.mean, row.mean_low, row.mean_high))


def _score(row):
    return _mean(row) + _mark(row)


def headline():
    return _across(ranked("stumps"), lambda row: f"{row.mean:.0f}{_mark(row)}")


def _ratio(row):
    ours = number_text(row.ratio, 1) + _mark(row)
    if row.label == "random":
        return ours
    return f"{ours} ({_PAPER[row.label][CHALLENGES.index(row.challenge.partition(' · ')[0])]})"


def ratios():
    results = ranked("stumps").filter(teacher=["random", *_PAPER])
    return _across(results, _ratio).replace("| Overall |", "| Overall score |")


def parkour():
    table = _across(tb.published("parkour"), _score) if published_runs("parkour") else _NOT_RUN
    return table + commands(LEADERBOARDS["parkour"])


def _in_full(results):
    summary, levels = results.summary(), results.scores.groupby("label")["knowledge"].first()
    scouts = (summary["trained_steps"] < summary["steps"]).any()
    several = summary["challenge"].nunique() > 1
    return markdown(
        {
            **({"Student": f"`{row.challenge.partition(' · ')[2]}`"} if several else {}),
            "Teacher": f"`{row.label}`",
            "Knowledge": levels[row.label],
            "Seeds": row.seeds,
            "Score": _score(row),
            "Area under the curve": number_text(row.auc),
            "p (Holm)": p_text(row.p_holm),
            **({"Trained steps": count_text(row.trained_steps)} if scouts else {}),
        }
        for row in summary.itertuples()
    )


def _suite(name):
    table = _in_full(tb.published(name)) if published_runs(name) else _NOT_RUN
    return table + commands(LEADERBOARDS[name])


def students():
    table = _in_full(tb.published("stumps").filter(profile="baseline"))
    return table + commands(LEADERBOARDS["students"])


def _timed(suite):
    """Release 1's runs of the default student, with the make of processor."""
    makes = {
        run.name: " ".join(run.versions["processor"].replace("(R)", "").split()[:2])
        for run in published_runs(suite)
        if "arithmetic" not in json.loads((run.folder / store.RUN).read_bytes())
    }
    scores = tb.published(suite).scores.query("student == 'ppo'")
    return scores.assign(processor=scores["run"].map(makes)).dropna(subset="processor")


def run_times():
    return markdown(
        {"Profile": f"`{profile}`", "Steps": count_text(runs["budget"].iloc[0])}
        | {
            processor: f"{seconds.mean():.0f} s ({len(seconds)} runs)"
            for processor, seconds in runs.groupby("processor")["cpu_seconds"]
        }
        for suite in ("stumps", "parkour", "maze")
        for profile, runs in _timed(suite).groupby("profile", sort=False)
    )


def draw():
    figure = FittedFigure(dpi=130)
    figures.plot_radar(ranked("stumps"), figure.add_subplot())
    figure.savefig(RADAR, metadata={"Software": None})


TABLES = {
    **{table.__name__: table for table in (headline, ratios, students, parkour, run_times)},
    **{name: partial(_suite, name) for name in ("toy", "meta", "maze")},
}
