"""TeachMyAgent's radar chart: each teacher's ratio to Random, with an axis per challenge."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from teachbench.analysis import tables
from teachbench.analysis.captions import caption
from teachbench.analysis.figures.canvas import Box, Canvas, NothingToDraw, Panels, add_legend
from teachbench.analysis.figures.curves import line_styles
from teachbench.analysis.figures.style import FAINT, MOST_OVERLAID, RULE, height_of, wrapped
from teachbench.analysis.labels import short_names
from teachbench.analysis.results import Results, samples_of
from teachbench.analysis.samples import Sample, all_samples, seeds_text
from teachbench.analysis.shared import rankable
from teachbench.analysis.tables import baseline_name, baseline_of

Rows = dict[Sample, pd.DataFrame]
"""Each teacher's rows of the summary, one for each axis."""


class _Web:
    """The grid of a radar chart, whose axes run counter-clockwise from the right."""

    def __init__(self, canvas: Canvas, box: Box, count: int, rings: np.ndarray) -> None:
        self.canvas, self.box, self.rings = canvas, box, rings
        self.angles = np.linspace(0, 2 * np.pi, count + 1)
        outlines = [self.points(np.full(count, ring)) for ring in rings]
        spokes = [[(box.x(0.5), box.y(0.5)), tip] for tip in outlines[-1]]
        web = LineCollection([*outlines, *spokes], colors=RULE, linewidths=0.6, zorder=1)
        canvas.ax.add_collection(web, autolim=False)
        canvas.ax.plot(*self.points(np.ones(count)).T, "--", color=FAINT, lw=0.9)

    def points(self, radii: np.ndarray, beyond: float = 1) -> np.ndarray:
        """A closed outline. The rings are evenly spaced, whatever their values."""
        steps = np.linspace(0, 0.42, 1 + len(self.rings))
        reach = beyond * np.interp(np.append(radii, radii[0]), [0, *self.rings], steps)
        x, y = 0.5 + reach * np.cos(self.angles), 0.5 + reach * np.sin(self.angles)
        return np.column_stack([self.box.x(x), self.box.y(y)])

    def tips(self) -> np.ndarray:
        return self.points(np.full(len(self.angles) - 1, self.rings[-1]), 1.12)[:-1]

    def draw(self, rows: pd.DataFrame, style: dict[str, Any]) -> Any:
        points = self.points(rows["ratio"].to_numpy())
        stars = points[:-1][((rows["p_holm"] < 0.05) & (rows["ratio"] > 1)).to_numpy()]
        (line,) = self.canvas.ax.plot(*points.T, lw=1.4, **style)
        if len(stars):
            self.canvas.ax.plot(*stars.T, "*", color=style["color"], ms=3 * style["ms"])
        return line


def _overlay(
    ax: Axes | None, rows: Rows, axes: list[str], rings: np.ndarray, about: str, context: str
) -> Canvas:
    canvas = Canvas(ax, 3.8, f"{about} {context}")
    web = _Web(canvas, Box(1.0, 0.25, 3.2, 3.2), len(axes), rings)
    for name, (x, y), angle in zip(axes, web.tips(), web.angles, strict=False):
        side = ("right", "center", "left")[1 + int(np.sign(np.cos(angle).round(1)))]
        canvas.text(x, y, wrapped(name, 1.05), ha=side)
    for ring in rings:
        x, y = web.points(np.full(len(axes), ring))[:2].mean(axis=0)
        canvas.note(x, y, f"{ring:g}×")
    styles = line_styles(list(rows))
    lines = [web.draw(own, style) for own, style in zip(rows.values(), styles, strict=True)]
    titles = [wrapped(_title(sample, own), 1.4) for sample, own in rows.items()]
    add_legend(canvas.ax, lines, titles, loc="upper right")
    return canvas


def _title(sample: Sample, rows: pd.DataFrame) -> str:
    missing = int(rows["missing"].sum())
    return sample.name + f" [{missing} unfinished]" * bool(missing)


def _side_by_side(
    ax: Axes | None, rows: Rows, axes: list[str], rings: np.ndarray, about: str, context: str
) -> Canvas:
    key = ",  ".join(f"{number}: {name}" for number, name in enumerate(axes, 1))
    key = wrapped(f"{key}. Rings: {', '.join(f'{ring:g}×' for ring in rings)}.", 7.4)
    footer = height_of(key)
    titles = [_title(sample, own) for sample, own in rows.items()]
    panels = Panels(
        ax, list(rows), margin=0.2, footer=footer, titles=titles, about=about, context=context
    )
    for box, (sample, own) in zip(panels.boxes, rows.items(), strict=True):
        web = _Web(panels, box, len(axes), rings)
        web.draw(own, {"color": sample.colour, "marker": "o", "ms": 2.2})
        for number, (x, y) in enumerate(web.tips() if box in panels.leftmost else (), 1):
            panels.note(x, y, str(number))
    panels.note(0.2, panels.height - footer, key, "left", va="top")
    return panels


def _rings(highest: float) -> np.ndarray:
    """Space the rings linearly up to 4, and otherwise double them, so that small ratios show."""
    if highest > 4:
        return 2.0 ** np.arange(1 + np.ceil(np.log2(highest)))
    return np.array(MaxNLocator(4, steps=[1, 2, 5]).tick_values(0, max(1.2, highest)))[1:]


def plot_radar(
    results: Results,
    ax: Axes | None = None,
    *,
    knowledge: str | None = None,
    against: str = "random",
    metric: str = "score",
) -> Axes:
    """Each teacher's ratio to Random on each challenge. Past 4×, the rings double.

    Args:
        results: Runs of three challenges or more, Random's among them.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
        knowledge: Keeps the runs that stand at this level. Without it, all are drawn.
        against: The teacher, or label, in Random's place.
        metric: As for `Results.summary`. Values below 0 give no ratio.
    """
    challenges = rankable(samples_of(results, metric))
    against = baseline_name(challenges, against)
    results = results.filter(challenge=list(challenges))
    if knowledge is not None:
        results = results.filter(knowledge=knowledge)
    kept = samples_of(results, metric)
    samples, baselines = all_samples(kept), [baseline_of(each, against) for each in kept.values()]
    teachers = {each.label: each for each in samples if each not in baselines and not each.control}
    summary = tables.summary(kept, against)
    summary = summary[summary["label"].isin(teachers) & summary["challenge"].isin(challenges)]
    axes = list(summary.dropna(subset="ratio")["challenge"].unique())
    if len(axes) < 3:
        raise NothingToDraw(
            f"a radar chart needs 3 challenges with a teacher to compare and with {against} "
            f"above 0, and has {len(axes)}"
        )
    rows = {
        sample: summary[summary["label"] == label].set_index("challenge").reindex(axes)
        for label, sample in teachers.items()
    }
    rings = _rings(summary["ratio"].max())
    baseline = next(filter(None, baselines)).label
    about = (
        f"Ratio of the mean {samples[0].metric.meaning} over {seeds_text(samples)}; no interval. "
        f"Dashed: {baseline}. Star: better than it (Holm, p < 0.05)."
    )
    if left_out := len(challenges) - len(axes):
        about += f" Challenges left out for lack of a ratio: {left_out}."
    draw = _overlay if len(rows) <= MOST_OVERLAID else _side_by_side
    return draw(
        ax, rows, short_names(axes), rings, about, caption({name: kept[name] for name in axes})
    ).ax
