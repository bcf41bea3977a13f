"""The mazes that each teacher chose."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from teachbench.analysis.figures.canvas import Box, NothingToDraw, Panels, keeping
from teachbench.analysis.figures.curves import draw_curves
from teachbench.analysis.figures.page import fit_to_page
from teachbench.analysis.figures.style import WIDTH
from teachbench.analysis.figures.training_tasks import (
    training_tasks,
    training_tasks_by_sample,
)
from teachbench.analysis.results import Results
from teachbench.analysis.runs import StoredRun
from teachbench.analysis.samples import Sample
from teachbench.analysis.series import LEVEL_SHARES, Curve, task_means
from teachbench.analysis.summaries import PERIODS
from teachbench.environments.maze import levels, pictures
from teachbench.errors import InputError, match_name
from teachbench.storage import store
from teachbench.storage.damage import Damaged

_MEASURES = {
    "path_length": "shortest path of solvable levels",
    "solvable": "% of levels solvable",
    "needs_key": "% of levels that need a key",
}
_LEVELS_SHOWN = 10
_PIXELS = 120


def _maze_samples(results: Results) -> tuple[list[Sample], str]:
    samples, left_out = keeping(results, store.EPISODES)
    if not any("task.grid" in table for table in training_tasks_by_sample(samples)):
        raise NothingToDraw("these tasks are not mazes")
    return samples, left_out


def _picture(run: StoredRun, grid: str) -> np.ndarray:
    """Draw a level, padded to a square and with its last row first."""
    try:
        level = levels.from_text(grid)
    except InputError as error:
        raise Damaged(f"the episodes of {run.name} are damaged: {error}") from None
    picture = pictures.draw(level, tile=max(2, _PIXELS // max(level.shape)))
    height, width, _ = picture.shape
    padding = (0, max(0, width - height)), (0, max(0, height - width)), (0, 0)
    return np.pad(picture, padding, constant_values=255)[::-1]


@fit_to_page
def plot_levels(results: Results, ax: Axes | None = None) -> Axes:
    """For each teacher's first seed, the level trained on at ten evenly spaced moments.

    Args:
        results: Runs of one challenge on mazes.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
    """
    samples, left_out = _maze_samples(results)
    pitch = (WIDTH - 0.3) / _LEVELS_SHOWN
    about = "Single levels of 1 seed, the first; no statistic or interval." + left_out
    panels = Panels(ax, samples, height=pitch - 0.06, columns=1, margin=0.2, footer=0, about=about)
    moments = np.linspace(0, 1, _LEVELS_SHOWN)
    for box, sample in zip(panels.boxes, samples, strict=True):
        tasks = training_tasks(sample.counted[0]) if sample.seeds else pd.DataFrame()
        if tasks.empty:
            continue
        nearest = np.abs(tasks["time"].to_numpy() - moments[:, None]).argmin(axis=1)
        for column, grid in enumerate(tasks["task.grid"].iloc[nearest].map(str)):
            square = Box(box.left + column * pitch, box.top, box.height, box.height)
            panels.image(square, _picture(sample.counted[0], grid))
    panels.x_axis("start of training", "end")
    return panels.ax


@fit_to_page
def plot_level_measure(
    results: Results,
    ax: Axes | None = None,
    *,
    measure: str = "walls",
    panels: bool | None = None,
) -> Axes:
    """A measure of the levels trained on, in each tenth of the run, with its 95% interval.

    Args:
        results: Runs of one challenge on mazes.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
        measure: A number that `results.episodes` has for each task, such as "walls", "solvable",
            "needs_key" or "path_length". The last counts solvable levels only.
        panels: Whether each teacher gets a panel. Without it, they do past six teachers.
    """
    samples, _ = _maze_samples(results)
    tables = (table.filter(regex=r"^task\.") for table in training_tasks_by_sample(samples))
    columns = (key for table in tables for key in table.select_dtypes(["number", "bool"]))
    measures = dict.fromkeys(key.removeprefix("task.") for key in columns)
    name, curves = match_name("measure", measure, measures), {}
    for sample in samples:
        end = max((run.result["steps"] for run in sample.counted), default=0)
        values = sample.by_seed(lambda run: task_means(run.curriculum(), [name]))
        values = values.reshape(-1, PERIODS)
        curves[sample] = Curve.over_seeds(end * (np.arange(PERIODS) + 0.5) / PERIODS, values)
    ceiling = 100 if name in LEVEL_SHARES else np.inf
    return draw_curves(
        ax, curves, ("steps", _MEASURES.get(name, name)), scale=(10, ceiling), panels=panels
    )
