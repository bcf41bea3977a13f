"""The overall comparison: each teacher's mean across challenges, and its test."""

from math import isnan
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from teachbench.analysis.captions import shared_caption
from teachbench.analysis.differences import LEVEL
from teachbench.analysis.export import p_text
from teachbench.analysis.figures import canvas
from teachbench.analysis.figures.style import FAINT, INK, LINE, height_of, wrapped
from teachbench.analysis.results import Results, samples_of
from teachbench.analysis.samples import seeds_text
from teachbench.analysis.shared import shared_challenges
from teachbench.analysis.significance import against_baseline, describe_test
from teachbench.analysis.tables import baseline_name, baseline_of


def _beside(ax: Axes, side: int, row: float, text: str, **style: Any) -> None:
    place = (side, row), (8 * side - 4, 0), ("axes fraction", "data"), "offset points"
    look: dict[str, Any] = {"size": 8, "color": INK, "va": "center", **canvas.AS_TEXT, **style}
    ax.annotate(text, *place, ha="left" if side else "right", annotation_clip=False, **look)


def plot_overall(
    results: Results,
    ax: Axes | None = None,
    *,
    against: str = "random",
    metric: str = "score",
    width: float | None = None,
) -> Axes:
    """What `results.overall()` holds: each teacher's mean and interval, its seeds, and its test.

    Args:
        results: Runs of any number of challenges.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
        against: The teacher, or label, to compare with.
        metric: As for `Results.summary`.
        width: Of the figure that is made, in inches: 3.25 for one column of two.
    """
    shared = shared_challenges(samples_of(results, metric))
    if not shared.compared:
        raise canvas.NothingToDraw("no teacher has a seed that finished every shared challenge")
    against, width = baseline_name({"": shared.teachers}, against), canvas.checked_width(width)
    samples = [sample for sample in shared.teachers if sample.seeds]
    baseline, tests = baseline_of(samples, against), against_baseline(samples, against)
    about = f"Mean over {seeds_text(samples)} with its 95% interval; dots are seeds."
    if baseline:
        about += f" p: {describe_test(samples)} against {baseline.label}, with Holm's correction."
    about += f" {shared_caption(shared)}"
    titles = [wrapped(x.title + " (told the test)" * x.control, 0.38 * width) for x in samples]
    about = wrapped(about, 1.1 * width)
    pitch = 0.07 + height_of(*titles)
    height = pitch * len(samples) + 0.6 + LINE * bool(baseline) + height_of(about)
    ax = canvas.sized_axes(ax, height, bare=False, width=width)
    for row, (sample, title) in enumerate(zip(samples, titles, strict=True)):
        (mean, low, high), rows = sample.mean, np.full(len(sample.seeds), row)
        ax.plot(sample.scores, rows, "o", color=sample.colour, ms=3, alpha=0.3, mew=0)
        ax.plot([low, high], [row, row], color=sample.colour, lw=1.5)
        ax.plot(mean, row, "D", color=sample.colour, ms=4.5, label=sample.label)
        _beside(ax, 0, row, title)
        if sample in tests and not isnan(p := tests[sample][1]):
            _beside(ax, 1, row, p_text(p), weight="bold" if p < LEVEL else "normal")
    if baseline:
        ax.axvline(baseline.mean.value, color=FAINT, ls="--", lw=0.8, zorder=1)
        _beside(ax, 1, -0.5, "p", color=FAINT, va="bottom")
    ax.set(ylim=(len(samples) - 0.5, -0.5), yticks=[])
    canvas.plain_frame(ax, "x")
    ax.set_xlabel(samples[0].metric.meaning, color=FAINT, size=8, **canvas.AS_TEXT)
    canvas.add_caption(ax, about)
    return ax
