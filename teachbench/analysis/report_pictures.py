"""Which figures the report has, each as a picture that the page can hold."""

import base64
import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from teachbench.analysis import figures
from teachbench.analysis.figures.canvas import FittedFigure, NothingToDraw
from teachbench.analysis.figures.curriculum import curriculum_gif
from teachbench.analysis.figures.inheritance import has_classroom
from teachbench.analysis.labels import grouped
from teachbench.analysis.metrics import Metric
from teachbench.analysis.results import Results, samples_of
from teachbench.analysis.runs import StoredRun
from teachbench.analysis.series import logged_names
from teachbench.analysis.shared import rankable
from teachbench.analysis.tables import baseline_of
from teachbench.knowledge import LEVELS
from teachbench.storage.damage import Damaged

_MOST_RADAR_AXES = 8  # More cannot be read.
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    source: str = ""
    problem: str = ""
    """Why there is no picture."""


class View(NamedTuple):
    """What the report compares, and with whom."""

    against: str
    metric: Metric

    def options(self, results: Results) -> dict[str, Any]:
        """Return a figure's keywords, without `against` if these runs lack the baseline."""
        groups = samples_of(results).values()
        has_baseline = any(baseline_of(samples, self.against) for samples in groups)
        return {"metric": self.metric.name} | ({"against": self.against} if has_baseline else {})


def _picture(title: str, caption: str, kind: str, draw: Callable[[], bytes]) -> Picture:
    try:
        data = base64.b64encode(draw()).decode()
    except (NothingToDraw, Damaged) as error:
        return Picture(title, caption, problem=str(error))
    return Picture(title, caption, source=f"data:image/{kind};base64,{data}")


def figure_picture(
    title: str, caption: str, plot: Callable[..., Any], results: Results, **options: Any
) -> Picture:
    def draw() -> bytes:
        figure, file = FittedFigure(), io.BytesIO()
        plot(results, figure.add_subplot(), **options)
        figure.savefig(file, format="svg", metadata=_NO_METADATA)
        return file.getvalue()

    return _picture(title, caption, "svg+xml", draw)


def final_tasks(run: StoredRun) -> pd.DataFrame | None:
    """Return the last evaluation, or None if it is damaged, which a figure reports."""
    try:
        return run.final_evaluation
    except Damaged:
        return None


def _diagnostic_pictures(results: Results) -> Iterator[Picture]:
    caption = (
        "Mastered: the return passed the threshold. Partly solved: it got over halfway there from "
        "the lowest return. Steps on tasks that are always mastered or always failed teach little."
    )
    yield figure_picture("Where the steps went", caption, figures.plot_step_shares, results)
    (samples,) = samples_of(results).values()
    with suppress(Damaged):  # The figure above says so.
        if logged_names(samples, "tag."):
            caption = "By the text in each task's tag."
            yield figure_picture(
                "Steps by tag", caption, figures.plot_step_shares, results, by="tag"
            )
        if logged_names(samples, "student.", "teacher."):
            caption = "The student's updates, and what the teachers logged."
            yield figure_picture("Diagnostics", caption, figures.plot_diagnostics, results)


def challenge_pictures(
    results: Results, runs: Sequence[StoredRun], view: View, animated: bool
) -> Iterator[Picture]:
    tasks = next((tasks for tasks in map(final_tasks, runs) if tasks is not None), None)
    bands = "Mean over seeds. A band is a 95% interval, and needs two seeds or more."
    options: dict[str, Any] = view.options(results)
    options |= {} if view.metric.has_curve else {"metric": "score"}
    plot_curves = partial(figures.plot_curves, **options)
    yield figure_picture("Learning curves", bands, plot_curves, results)
    if "profile" in runs[0].pooled_over:  # Each profile has its own tasks, in its own section.
        return
    smoke = runs[0].settings.get("smoke")
    if not smoke and any(run.result["trained_steps"] < run.result["steps"] for run in runs):
        caption = "The same curves without the steps that teachers spent scouting."
        yield figure_picture("By trained steps", caption, plot_curves, results, x="trained_steps")
    caption = "At the last evaluation."
    yield figure_picture("Test tasks mastered", caption, figures.plot_mastery, results)
    if tasks is not None and tasks["group"].notna().any():
        yield figure_picture("Solved rate by family", caption, figures.plot_families, results)
    if not smoke and any(run.has_diagnostics for run in runs):
        yield from _diagnostic_pictures(results)
    if any(map(has_classroom, runs)):
        caption = "A lesson is one of the earlier student's mixtures. At most 24 seeds a teacher."
        yield figure_picture("Earlier students chosen", caption, figures.plot_priors, results)
        caption = "For each teacher's first four seeds. Grey: the lessons hardly draw there."
        yield figure_picture("The curriculum inherited", caption, figures.plot_inheritance, results)
    if tasks is not None and "task.grid" in tasks:
        caption = "The level trained on at ten evenly spaced moments of each teacher's first seed."
        yield figure_picture("Levels over time", caption, figures.plot_levels, results)
        titles = {"walls": "Walls", "path_length": "Path length", "solvable": "Solvable share"}
        titles |= {"needs_key": "Locked share"} if "task.needs_key" in tasks else {}
        for measure, title in titles.items():
            title = f"{title} of training levels"
            yield figure_picture(title, bands, figures.plot_level_measure, results, measure=measure)
        return
    caption = "A band per parameter, low values at its foot, over all seeds. Grey: no episodes."
    yield figure_picture("Where the student was sent", caption, figures.plot_curriculum, results)
    if animated and not smoke:
        caption = "Training tasks over the first two parameters, a tenth of the run at a time."
        yield _picture("The curriculum in motion", caption, "gif", partial(curriculum_gif, results))


def aggregate_pictures(results: Results, view: View) -> Iterator[Picture]:
    plots: dict[str, Callable[..., Any]] = {"Aggregates": figures.plot_aggregate}
    if view.metric.is_percentage:
        plots["Performance profiles"] = figures.plot_performance_profile
    if view.metric.has_curve:
        plots["Sample efficiency"] = figures.plot_sample_efficiency
    for title, plot in plots.items():
        yield figure_picture(title, "", plot, results, **view.options(results))


def radar_pictures(results: Results, view: View) -> Iterator[Picture]:
    challenges = rankable(samples_of(results, view.metric.name))
    groups = {"": list(challenges)}
    if len(challenges) > _MOST_RADAR_AXES:
        groups = defaultdict(list)
        for name, samples in challenges.items():
            for student in {run.settings["student"] for sample in samples for run in sample.runs}:
                groups[f", {student}"].append(name)
    for suffix, names in sorted(groups.items()):
        own = results.filter(challenge=names) if len(names) >= 3 else None
        if not own or (view.against != "random" and "against" not in view.options(own)):
            continue
        runs = [run for name in names for sample in challenges[name] for run in sample.runs]
        standing = {level: tuple(level in run.levels for run in runs) for level in LEVELS}
        for stands, levels in grouped(LEVELS, standing.get).items():
            if any(stands):
                title = f"Ratio to {view.against} with {' or '.join(levels)} knowledge{suffix}"
                caption = f"Each teacher's mean divided by {view.against}'s."
                options = view.options(own) | {"knowledge": levels[0]}
                yield figure_picture(title, caption, figures.plot_radar, own, **options)
