"""Figures across challenges. Each draws one table of `Results`, and computes nothing."""

from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from teachbench.analysis.aggregates import Aggregates
from teachbench.analysis.captions import shared_caption
from teachbench.analysis.cpu_cost import cpu_caption
from teachbench.analysis.figures.canvas import Box, Canvas, NothingToDraw, checked_width
from teachbench.analysis.figures.curves import Curves, draw_curves
from teachbench.analysis.figures.page import shown_text, top_samples
from teachbench.analysis.figures.style import (
    FAINT,
    LETTER,
    RULE,
    WIDTH,
    height_of,
    wrapped,
)
from teachbench.analysis.results import Results, samples_of
from teachbench.analysis.series import Curve
from teachbench.analysis.shared import shared_challenges
from teachbench.errors import match_name

_HEADINGS = {
    "mean": "Mean",
    "iqm": "IQM",
    "optimality_gap": "Optimality gap",
    "improvement": "P(improvement)",
}
_MOST_ROWS = 36
_MOST_PANELS = 20


def _aggregates(results: Results, metric: str, against: str) -> Aggregates:
    challenges = samples_of(results, metric)
    if not shared_challenges(challenges).compared:
        raise NothingToDraw("no teacher has a seed that finished every shared challenge")
    return Aggregates(challenges, against)


def _estimates(table: pd.DataFrame, name: str) -> np.ndarray:
    """Return a column and its interval, in shape (3, rows). A missing interval has no width."""
    value, low, high = table[[name, f"{name}_low", f"{name}_high"]].to_numpy(float).T
    return np.array([value, np.fmin(low, value), np.fmax(high, value)])


def _curves(source: Aggregates, table: pd.DataFrame, x: str, y: str) -> Curves:
    rows = {teacher: table[table["label"] == teacher.label] for teacher in source.teachers}
    return {teacher: Curve(own[x].to_numpy(), *_estimates(own, y)) for teacher, own in rows.items()}


def plot_aggregate(
    results: Results, ax: Axes | None = None, *, against: str = "random", metric: str = "score"
) -> Axes:
    """Draw `results.aggregate()`: mean, IQM, optimality gap and probability of improvement.

    Args:
        results: Runs of any number of challenges.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
        against: The teacher, or label, to improve on. A dashed line marks it.
        metric: As for `Results.summary`.
    """
    source = _aggregates(results, metric, against)
    table, shown = source.aggregate(), top_samples(source.teachers, _MOST_ROWS, source.against)
    about = table.attrs["caption"] + shown_text(len(shown), len(table))
    table = table.set_index("label").loc[[teacher.label for teacher in shown]]
    titles = [wrapped(teacher.title, 2.1) for teacher in shown]
    left = 0.45 + LETTER * max(len(line) for title in titles for line in title.split("\n"))
    tops = 0.3 + np.cumsum([0, *(0.04 + height_of(title) for title in titles)])
    canvas, middles = Canvas(ax, tops[-1] + 0.25, about), (tops[:-1] + tops[1:]) / 2
    for teacher, title, top in zip(shown, titles, tops, strict=False):
        canvas.name(0.1, top + 0.03, title, teacher.colour)
    names = [name for name in _HEADINGS if table[name].notna().any()]
    pitch = (WIDTH - left) / len(names)
    for column, name in enumerate(names):
        box = Box(left + column * pitch, tops[0], pitch - 0.35, tops[-1] - tops[0])
        estimates = _estimates(table, name)
        ends = (0, 1) if name == "improvement" else (np.nanmin(estimates), np.nanmax(estimates))
        ticks = np.array(MaxNLocator(3 - (name == "improvement")).tick_values(*ends))
        scale = ticks[[0, -1]], box.x(np.array([0, 1]))
        canvas.text(box.x(0.5), 0.17, _HEADINGS[name], ha="center")
        for tick, x in zip(ticks, np.interp(ticks, *scale), strict=True):
            canvas.ax.plot([x, x], tops[[0, -1]], color=RULE, lw=0.6)
            canvas.note(x, tops[-1] + 0.1, f"{tick:.3g}")
        if source.baseline:
            level = 0.5 if name == "improvement" else table[name][source.baseline.label]
            canvas.ax.plot(np.interp([level] * 2, *scale), tops[[0, -1]], "--", c=FAINT, lw=0.8)
        for teacher, y, (x, *span) in zip(
            shown, middles, np.interp(estimates, *scale).T, strict=True
        ):
            canvas.ax.plot(span, [y, y], color=teacher.colour, lw=1.5)
            canvas.ax.plot(x, y, "D", color=teacher.colour, ms=3.5, label=teacher.label)
    return canvas.ax


def plot_performance_profile(
    results: Results,
    ax: Axes | None = None,
    *,
    panels: bool = False,
    against: str = "random",
    metric: str = "score",
    width: float | None = None,
) -> Axes:
    """Draw `results.performance_profile()`: the share of runs above each score.

    Args:
        results: Runs of any number of challenges.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
        panels: Whether each teacher gets a panel, up to twenty. One panel shows at most ten: the
            baseline, your own, and the best of the rest.
        against: The teacher, or label, that is always drawn.
        metric: "score", "auc" or "training_engine_score".
        width: Of the figure that is made, in inches: 3.25 for one column of two.
    """
    source = _aggregates(results, metric, against)
    return draw_curves(
        ax,
        _curves(source, source.performance_profile(), "threshold", "above"),
        (f"threshold, in {source.metric.meaning}", "% of runs above the threshold"),
        scale=(100, 100),
        panels=panels,
        most_panels=_MOST_PANELS,
        against=source.against,
        width=checked_width(width),
        statistic="Share of runs",
        context=shared_caption(source.shared),
    )


def plot_sample_efficiency(
    results: Results,
    ax: Axes | None = None,
    *,
    x: Literal["steps", "trained_steps", "budget", "cpu_ratio"] = "steps",
    statistic: Literal["mean", "iqm"] = "mean",
    panels: bool = False,
    against: str = "random",
    metric: str = "score",
    width: float | None = None,
) -> Axes:
    """Draw `results.sample_efficiency()`: the score across challenges, by steps or CPU time.

    Args:
        results: Runs of any number of challenges.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
        x: The table's column for the x axis.
        statistic: Its column for the y axis.
        panels: As for `plot_performance_profile`.
        against: The teacher, or label, that is always drawn, and whose run is the unit of CPU time.
        metric: "score" or "mean_return".
        width: Of the figure that is made, in inches: 3.25 for one column of two.
    """
    source = _aggregates(results, metric, against)
    axes = {
        "steps": "steps, mean over challenges",
        "trained_steps": "trained steps, mean over challenges",
        "budget": "% of the budget",
        "cpu_ratio": f"CPU time, in runs of {source.against} on the same processor",
    }
    across, up = match_name("x axis", x, axes), match_name("statistic", statistic, ("mean", "iqm"))
    curves = _curves(source, source.sample_efficiency(), across, up)
    untimed = [teacher.label for teacher, curve in curves.items() if np.isnan(curve.x).any()]
    reason = f"no run of {source.against} on the same processor and release"
    if untimed and len(curves) - len(untimed) < 2:
        raise NothingToDraw(f"CPU times cannot be compared: {untimed[0]} has {reason}")
    context = f"Not drawn, with {reason}: {', '.join(untimed)}. " * bool(untimed)
    if across == "cpu_ratio":
        context += f"{cpu_caption(source.teachers, source.baseline)} "
    return draw_curves(
        ax,
        {teacher: curve for teacher, curve in curves.items() if teacher.label not in untimed},
        (axes[across], source.metric.meaning),
        scale=(10, 100) if source.metric.is_percentage else (0, np.inf),
        panels=panels,
        most_panels=_MOST_PANELS,
        against=source.against,
        width=checked_width(width),
        statistic=_HEADINGS[up],
        context=context + shared_caption(source.shared),
    )
