"""Curves over training, with intervals over seeds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from teachbench.analysis import statistics
from teachbench.analysis.colours import CONTROL, SCRIPT
from teachbench.analysis.figures.canvas import Panels, add_legend, one_challenge, sized_axes
from teachbench.analysis.figures.style import FAINT, MOST_OVERLAID, RULE, WIDTH, height_of, wrapped
from teachbench.analysis.labels import count_text
from teachbench.analysis.results import Results
from teachbench.analysis.samples import Sample, script_scores
from teachbench.analysis.tables import baseline_of
from teachbench.errors import match_name

_MARKERS = "osD^vP"
_DASHES = ("-", "--", ":", "-.")
_CONTROL_LINE: dict[str, Any] = {"color": CONTROL, "ls": (0, (5, 2)), "lw": 1.2}
_SCRIPT_DOTS = ((0, (1, 1)), (0, (1, 3)), (0, (3, 1, 1, 1)), (0, (1, 1, 1, 4)))


class Curve(NamedTuple):
    x: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def over_seeds(cls, x: np.ndarray, values: np.ndarray) -> "Curve":
        """`values` has a row for each seed, with NaN where that seed has nothing to say."""
        estimates = [statistics.mean(column[~np.isnan(column)]) for column in values.T]
        mean, low, high = np.reshape(estimates, (-1, 3)).T
        return cls(x, mean, np.fmin(low, mean), np.fmax(high, mean))


Curves = dict[Sample, Curve]


def line_styles(samples: Sequence[Sample]) -> list[dict[str, Any]]:
    """Markers tell teachers apart without colour, and dashes tell one teacher's variants apart."""
    seen: Counter[str] = Counter()
    styles = []
    for index, sample in enumerate(samples):
        dashes = _DASHES[seen[sample.teacher] % len(_DASHES)]
        seen[sample.teacher] += 1
        marker = _MARKERS[index % len(_MARKERS)]
        styles.append({"color": sample.colour, "ls": dashes, "marker": marker, "ms": 3.5})
    return styles


def _script_titles(scripts: Mapping[str, float]) -> list[str]:
    return [f"{name} ({score:.0f})" for name, score in scripts.items()]


def _overlay(ax: Axes | None, curves: Curves, scripts: Mapping[str, float], top: float) -> Axes:
    titles = [sample.title + " (told the test)" * sample.control for sample in curves]
    titles += [f"script: {title}" for title in _script_titles(scripts)]
    titles = [wrapped(title, 1.7) for title in titles]
    legend_height = sum(height_of(title) + 0.05 for title in titles)
    ax = sized_axes(ax, max(3.1, legend_height + 0.6), bare=False)
    lines = []
    for (sample, curve), style in zip(curves.items(), line_styles(list(curves)), strict=True):
        low, high = np.clip([curve.low, curve.high], 0, top)
        alpha = 0.06 if sample.control else 0.14
        ax.fill_between(curve.x, low, high, color=sample.colour, alpha=alpha, linewidth=0)
        look = _CONTROL_LINE | {"marker": "_"} if sample.control else style | {"lw": 1.7}
        lines += ax.plot(curve.x, curve.mean, clip_on=False, label=sample.label, **look)
    for (name, score), dots in zip(scripts.items(), cycle(_SCRIPT_DOTS), strict=False):
        lines.append(ax.axhline(score, color=SCRIPT, ls=dots, lw=1.8, clip_on=False, label=name))
    add_legend(ax, lines, titles, loc="upper left", bbox_to_anchor=(1.02, 1))
    ax.set(xlim=(0, None), ylim=(0, top), axisbelow=True)
    ax.xaxis.set_major_formatter(FuncFormatter(lambda steps, _: count_text(steps)))
    ax.grid(axis="y", color=RULE, linewidth=0.6)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(FAINT)
    ax.tick_params(colors=FAINT, labelsize=8, left=False)
    return ax


def _side_by_side(
    ax: Axes | None, curves: Curves, scripts: Mapping[str, float], top: float, about: str
) -> Axes:
    baseline = baseline_of(list(curves))
    controls = [curve for sample, curve in curves.items() if sample.control]
    about += ". Dashed: random" * bool(baseline) + ". Black: the control" * bool(controls)
    about += f". Dotted: {', '.join(_script_titles(scripts))}" * bool(scripts)
    about = wrapped(about, WIDTH)
    panels = Panels(ax, list(curves), height=0.95, footer=0.06 + height_of(about))
    end = max(curve.x.max(initial=1) for curve in curves.values())
    for box, (sample, curve) in zip(panels.boxes, curves.items(), strict=True):
        panels.frame(box)
        if baseline and baseline is not sample:
            behind = curves[baseline]
            panels.ax.plot(box.x(behind.x / end), box.y(behind.mean / top), "--", c=FAINT, lw=0.8)
        for control in controls:
            panels.ax.plot(box.x(control.x / end), box.y(control.mean / top), c=CONTROL, lw=0.6)
        for score in scripts.values():
            panels.ax.plot([box.x(0), box.x(1)], [box.y(score / top)] * 2, ":", c=SCRIPT, lw=1.2)
        x = box.x(curve.x / end)
        mean, low, high = box.y(np.clip(np.array(curve[1:]) / top, 0, 1))
        if len(sample.seeds) > 1:
            panels.ax.fill_between(x, low, high, color=sample.colour, alpha=0.2, linewidth=0)
        panels.ax.plot(x, mean, ".-", color=sample.colour, lw=1.4, ms=3)
    panels.x_axis("0", count_text(end))
    panels.y_axis("0", f"{top:g}")
    panels.note(WIDTH / 2, panels.height - 0.05 - height_of(about) / 2, about)
    return panels.ax


def draw_curves(
    ax: Axes | None,
    curves: Curves,
    names: tuple[str, str],
    *,
    ceiling: float,
    panels: bool | None,
    scripts: Mapping[str, float] | None = None,
) -> Axes:
    """Values from 0 to at most `ceiling`. `names` are those of the x and y axes."""
    scripts = scripts or {}
    # A wide interval must not flatten the curves.
    highest = max(np.nanmax(curve.mean, initial=0) for curve in curves.values())
    reach = max(np.nanmax(curve.high, initial=0) for curve in curves.values())
    shown = max(10, min(reach, 1.3 * highest), *scripts.values())
    top = min(ceiling, MaxNLocator(5).tick_values(0, shown)[-1])
    if panels or (panels is None and sum(not each.control for each in curves) > MOST_OVERLAID):
        return _side_by_side(ax, curves, scripts, top, f"{names[1]}, by {names[0]}")
    ax = _overlay(ax, curves, scripts, top)
    ax.set_xlabel(names[0], color=FAINT, size=8)
    ax.set_ylabel(names[1], color=FAINT, size=8)
    return ax


def plot_curves(
    results: Results,
    ax: Axes | None = None,
    *,
    x: Literal["steps", "trained_steps"] = "steps",
    panels: bool | None = None,
) -> Axes:
    """Mean score over training, with its 95% interval. A control and scripts are reference lines.

    Args:
        results: Runs of one challenge.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
        x: Which steps the x axis counts: all of them, or only those that the student learned from.
        panels: Whether each teacher gets a panel. Without it, they do past six teachers.
    """
    count = match_name("x axis", x, ("steps", "trained_steps"))
    curves = {}
    for sample in one_challenge(results):
        points = sample.by_seed(lambda run: [(each[count], each["score"]) for each in run.curve])
        points = points if sample.seeds else np.empty((1, 0, 2))
        curves[sample] = Curve.over_seeds(points[..., 0].mean(axis=0), points[..., 1])
    names = count.replace("_", " "), "% of test tasks mastered"
    scripts = script_scores(list(curves))
    return draw_curves(ax, curves, names, ceiling=100, panels=panels, scripts=scripts)
