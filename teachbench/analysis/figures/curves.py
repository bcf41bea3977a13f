"""Curves over training, with intervals over seeds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from teachbench.analysis.captions import challenge_caption
from teachbench.analysis.colours import CONTROL, SCRIPT, distinct
from teachbench.analysis.figures.canvas import (
    Panels,
    add_caption,
    add_legend,
    checked_width,
    one_challenge,
    plain_frame,
    sized_axes,
)
from teachbench.analysis.figures.page import fit_to_page, shown_text, top_samples
from teachbench.analysis.figures.style import (
    FAINT,
    MOST_COLOURS,
    MOST_OVERLAID,
    PAGE_WIDTH,
    height_of,
    wrapped,
)
from teachbench.analysis.labels import count_text
from teachbench.analysis.results import Results
from teachbench.analysis.samples import Sample, script_scores, seeds_text
from teachbench.analysis.series import Curve, learning_curve
from teachbench.analysis.tables import baseline_name, baseline_of
from teachbench.errors import match_name, require

_MARKERS = "osD^vPX<>h"
_MOST_MARKERS = 21
_NARROW = 5.0
_BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.02, 1)}
_ABOVE: dict[str, Any] = {
    "loc": "lower right",
    "bbox_to_anchor": (1, 1),
    "ncols": 2,
    "columnspacing": 1,
}
_DASHES = ("-", "--", ":", "-.")
CONTROL_LINE: dict[str, Any] = {"color": CONTROL, "ls": (0, (5, 2)), "lw": 1.2}
_SCRIPT_DOTS = ((0, (1, 1)), (0, (1, 3)), (0, (3, 1, 1, 1)), (0, (1, 1, 1, 4)))


Curves = dict[Sample, Curve]


def line_styles(samples: Sequence[Sample]) -> list[dict[str, Any]]:
    """Markers tell teachers apart without colour, and dashes tell one teacher's variants apart."""
    seen: Counter[str] = Counter()
    styles = []
    colours = distinct([sample.colour for sample in samples])
    for sample, colour, marker in zip(samples, colours, cycle(_MARKERS), strict=False):
        dashes = _DASHES[seen[sample.teacher] % len(_DASHES)]
        seen[sample.teacher] += 1
        styles.append({"color": colour, "ls": dashes, "marker": marker, "ms": 3.5})
    return styles


@dataclass(frozen=True)
class _Chart:
    curves: Curves
    scripts: Mapping[str, float]
    names: tuple[str, str]
    """The names of the x and y axes."""
    limits: tuple[float, float]
    about: str
    context: str
    """What the curves cover, and under which conditions they were run."""

    def script_titles(self) -> list[str]:
        return [f"{name} ({score:.0f})" for name, score in self.scripts.items()]

    def shares(self, values: Any) -> Any:
        bottom, top = self.limits
        return np.clip((np.asarray(values) - bottom) / (top - bottom), 0, 1)


def _overlay(ax: Axes | None, chart: _Chart, width: float) -> Axes:
    curves, is_narrow = chart.curves, width < _NARROW
    titles = [sample.title + " (told the test)" * sample.control for sample in curves]
    titles += [f"script: {title}" for title in chart.script_titles()]
    titles = [wrapped(title, width / 2 - 0.55 if is_narrow else 1.7) for title in titles]
    legend_height = sum(height_of(title) + 0.05 for title in titles)
    height = 2.4 + legend_height / 2 if is_narrow else max(3.2, legend_height + 0.8)
    height += height_of(wrapped(chart.context, 1.1 * width))
    ax = sized_axes(ax, height, bare=False, width=width)
    lines = []
    for (sample, curve), style in zip(curves.items(), line_styles(list(curves)), strict=True):
        low, high = np.clip([curve.low, curve.high], *chart.limits)
        look = CONTROL_LINE | {"marker": "_"} if sample.control else style | {"lw": 1.7}
        alpha = min(0.06 if sample.control else 0.14, 0.5 / len(curves))  # Bands add up.
        ax.fill_between(curve.x, low, high, color=look["color"], alpha=alpha, linewidth=0)
        look |= {"markevery": 1 + len(curve.x) // _MOST_MARKERS}
        lines += ax.plot(curve.x, curve.mean, clip_on=False, label=sample.label, **look)
    for (name, score), dots in zip(chart.scripts.items(), cycle(_SCRIPT_DOTS), strict=False):
        lines.append(ax.axhline(score, color=SCRIPT, ls=dots, lw=1.8, clip_on=False, label=name))
    add_legend(ax, lines, titles, **(_ABOVE if is_narrow else _BESIDE))
    ax.set(xlim=(0, None), ylim=chart.limits)
    ax.xaxis.set_major_formatter(FuncFormatter(lambda steps, _: count_text(steps)))
    plain_frame(ax, "y")
    ax.set_xlabel(chart.names[0], color=FAINT, size=8)
    ax.set_ylabel(chart.names[1], color=FAINT, size=8)
    add_caption(ax, f"{chart.about} {chart.context}")
    return ax


def _side_by_side(ax: Axes | None, chart: _Chart, baseline: Sample | None) -> Axes:
    curves, shares = chart.curves, chart.shares
    controls = [curve for sample, curve in curves.items() if sample.control]
    about = f"{chart.names[1]}, by {chart.names[0]}. {chart.about}"
    about += f" Dashed: {baseline.name}." if baseline else ""
    about += " Black: the control." * bool(controls)
    about += f" Dotted: {', '.join(chart.script_titles())}." * bool(chart.scripts)
    panels = Panels(ax, list(curves), height=0.95, footer=0, about=about, context=chart.context)
    end = max(curve.x.max(initial=1) for curve in curves.values())
    for box, (sample, curve) in zip(panels.boxes, curves.items(), strict=True):
        panels.frame(box)
        if baseline and baseline is not sample:
            behind = curves[baseline]
            panels.ax.plot(box.x(behind.x / end), box.y(shares(behind.mean)), "--", c=FAINT, lw=0.8)
        for control in controls:
            panels.ax.plot(box.x(control.x / end), box.y(shares(control.mean)), c=CONTROL, lw=0.6)
        for score in chart.scripts.values():
            panels.ax.plot([box.x(0), box.x(1)], [box.y(shares(score))] * 2, ":", c=SCRIPT, lw=1.2)
        x, (mean, low, high) = box.x(curve.x / end), box.y(shares(curve[1:]))
        if len(sample.seeds) > 1:
            panels.ax.fill_between(x, low, high, color=sample.colour, alpha=0.2, linewidth=0)
        panels.ax.plot(x, mean, ".-", color=sample.colour, lw=1.4, ms=3 * (len(x) < _MOST_MARKERS))
    panels.x_axis("0", count_text(end))
    panels.y_axis(f"{chart.limits[0]:g}", f"{chart.limits[1]:g}")
    return panels.ax


def _limits(curves: Curves, least: float, ceiling: float) -> tuple[float, float]:
    """Choose y limits that cover 0, `least` and every band. A percentage stays within 0 to 100."""
    lowest = min(np.nanmin(curve.low, initial=0) for curve in curves.values())
    lowest = lowest if np.isinf(ceiling) else 0
    highest = max(np.nanmax(curve.high, initial=least) for curve in curves.values())
    highest = min(highest, ceiling)
    ticks = MaxNLocator(5).tick_values(lowest, highest if highest > lowest else 1)
    return ticks[0] + 0.0, min(ceiling, ticks[-1])


def draw_curves(
    ax: Axes | None,
    curves: Curves,
    names: tuple[str, str],
    *,
    scale: tuple[float, float],
    panels: bool | None,
    scripts: Mapping[str, float] | None = None,
    against: str = "random",
    width: float = PAGE_WIDTH,
    statistic: str = "Mean",
    context: str | None = None,
    most_panels: int | None = None,
) -> Axes:
    """`names` are those of the x and y axes. The y axis ends between the two values of `scale`."""
    scripts, samples = scripts or {}, list(curves)
    if panels is None:
        panels = width == PAGE_WIDTH and sum(not x.control for x in samples) > MOST_OVERLAID
    require(width == PAGE_WIDTH or not panels, "panels take the page's width: give no width")
    shown = top_samples(samples, (most_panels or len(samples)) if panels else MOST_COLOURS, against)
    curves = {sample: curves[sample] for sample in shown}
    about = f"{statistic} over {seeds_text(shown)}, with its 95% interval."
    about = about if any(len(each.seeds) > 1 for each in shown) else "1 seed, so no interval."
    limits = _limits(curves, max([scale[0], *scripts.values()]), scale[1])
    about += shown_text(len(shown), len(samples))
    chart = _Chart(curves, scripts, names, limits, about, context or challenge_caption(shown))
    if panels:
        return _side_by_side(ax, chart, baseline_of(samples, against))
    return _overlay(ax, chart, width)


@fit_to_page
def plot_curves(
    results: Results,
    ax: Axes | None = None,
    *,
    x: Literal["steps", "trained_steps"] = "steps",
    panels: bool | None = None,
    against: str = "random",
    metric: str = "score",
    width: float | None = None,
) -> Axes:
    """Mean score over training, with its 95% interval. A control and scripts are reference lines.

    Args:
        results: Runs of one challenge.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
        x: Which steps the x axis counts: all of them, or only those that the student learned from.
        panels: Whether each teacher gets a panel. Without it, they do past six teachers. One
            panel shows at most ten: the baseline, your own, and the best of the rest.
        against: The teacher, or label, that is drawn behind each panel.
        metric: "score" or "mean_return", the two that are measured throughout a run.
        width: Of the figure that is made, in inches: 3.25 for one column of two. It has one panel.
    """
    count, samples = (
        match_name("x axis", x, ("steps", "trained_steps")),
        one_challenge(results, metric),
    )
    measured = samples[0].metric
    require(measured.has_curve, f"{measured.name} has no curve: draw score or mean_return")
    curves = {sample: learning_curve(sample, count) for sample in samples}
    return draw_curves(
        ax,
        curves,
        (count.replace("_", " "), measured.meaning),
        scale=(10, 100) if measured.is_percentage else (0, np.inf),
        panels=panels,
        scripts=script_scores(samples),
        against=baseline_name({"": samples}, against),
        width=checked_width(width),
    )
