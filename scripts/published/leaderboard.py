"""The README's table and figure, and the smaller tables of docs/leaderboard.md."""

from functools import partial

from pages import changes, commands, mark, markdown, profile_of, teacher_cell
from standings import overall_cells, told_apart
from stored import core
from sweeps import CHALLENGES, LEADERBOARDS

import teachbench as tb
from teachbench.analysis import figures
from teachbench.analysis.export import cpu_text, estimate_text, number_text
from teachbench.analysis.figures.canvas import FittedFigure

SHOWN = 5
"""How many the README shows."""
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


def _mark(row):
    return mark(row.p_holm, row.ratio - 1)


def _mean(row):
    return estimate_text((row.mean, row.mean_low, row.mean_high))


def _score(row):
    return _mean(row) + _mark(row)


def headline():
    """The leaders of `core`, and Random."""
    rows = core().overall().query("index < @SHOWN or label == 'random'")
    table = markdown({"Teacher": teacher_cell(x)} | overall_cells(x) for x in rows.itertuples())
    return table + told_apart(core())


def _of_the_paper():
    return core().filter(profile=CHALLENGES, teacher=["random", *_PAPER])


def ratios():
    rows = {}
    for row in _of_the_paper().summary().query("label != 'random'").itertuples():
        profile = profile_of(row.challenge)
        paper = _PAPER[row.label.partition(",")[0]][CHALLENGES.index(profile)]
        cells = rows.setdefault(row.label, {"Teacher": f"`{row.label}`"})
        cells[profile] = f"{number_text(row.ratio, 1)}{_mark(row)} ({paper})"
    return markdown(rows.values())


def _in_full(suite):
    results = tb.published(suite)
    levels = results.scores.groupby("label")["knowledge"].first()
    table = markdown(
        {
            "Teacher": teacher_cell(row),
            "Knowledge": levels[row.label],
            "Score": _score(row),
            "Area": number_text(row.auc),
            "CPU": cpu_text(row.cpu_ratio, row.cpu_seconds),
        }
        for row in results.summary().itertuples()
    )
    return table + changes(results) + commands(LEADERBOARDS[suite])


def draw():
    pictures = {
        "radar": (figures.plot_radar, _of_the_paper()),
        "core": (figures.plot_overall, core()),
    }
    for name, (plot, results) in pictures.items():
        figure = FittedFigure(dpi=130)
        plot(results, figure.add_subplot())
        figure.savefig(f"docs/images/{name}.png", metadata={"Software": None})


TABLES = {
    **{table.__name__: table for table in (headline, ratios)},
    **{suite: partial(_in_full, suite) for suite in ("toy", "meta", "maze")},
}
