"""Fitting a figure to a page of a paper."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, cast

from matplotlib.axes import Axes

from teachbench.analysis.figures.canvas import one_challenge
from teachbench.analysis.figures.style import FAINT, LINE, PAGE_HEIGHT
from teachbench.analysis.results import Results
from teachbench.analysis.samples import Sample
from teachbench.analysis.tables import baseline_of
from teachbench.names import TEACHERS


def top_samples(samples: Sequence[Sample], most: int, against: str = "random") -> list[Sample]:
    """Select the baseline, the user's teachers and then the best, keeping their order."""
    baseline = baseline_of(samples, against)

    def rank(sample: Sample) -> tuple[bool, bool, float]:
        is_named = any(run.alias and not run.is_published for run in sample.runs)
        is_ours = sample.teacher in TEACHERS.entries and not is_named
        return sample is not baseline, is_ours, -sample.mean.value if sample.seeds else float("inf")

    kept = sorted(samples, key=rank)[:most]
    return [sample for sample in samples if sample in kept]


def shown_text(shown: int, count: int) -> str:
    return f" Shown: {shown} of {count} teachers." * (shown < count)


def fit_to_page[Plot: Callable[..., Axes]](plot: Plot) -> Plot:
    """Decorate a plot with a panel per teacher, so that its own figure shows as many as fit."""

    @wraps(plot)
    def fitted(results: Results, ax: Axes | None = None, **options: Any) -> Axes:
        drawn: Any = plot(results, ax, **options)
        if ax is not None:
            return drawn
        from matplotlib import pyplot

        samples = one_challenge(results)
        shown, room = len(samples), PAGE_HEIGHT - LINE
        while (height := drawn.figure.get_figheight()) > room and shown > 1:
            pyplot.close(drawn.figure)
            shown = max(1, int(shown * room / height))
            labels = [sample.label for sample in top_samples(samples, shown)]
            drawn = plot(results.filter(label=labels), None, **options)
        if words := shown_text(shown, len(samples)):
            drawn.figure.set_figheight(height + LINE)
            strip = LINE / (height + LINE)
            drawn.set_position((0, strip, 1, 1 - strip))
            drawn.figure.text(0.5, strip / 2, words, size=7, color=FAINT, ha="center", va="center")
        return drawn

    return cast(Plot, fitted)
