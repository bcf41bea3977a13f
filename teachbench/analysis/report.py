"""The report: one HTML file that needs nothing else."""

import base64
import io
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib import rc_context, rcParamsDefault

from teachbench.analysis import export, figures, statistics
from teachbench.analysis.baselines import baselines_for
from teachbench.analysis.colours import SCRIPT
from teachbench.analysis.comparisons import describe_test
from teachbench.analysis.figures.canvas import FittedFigure, NothingToDraw
from teachbench.analysis.figures.curriculum import curriculum_gif
from teachbench.analysis.figures.inheritance import has_classroom
from teachbench.analysis.ground import common_ground, worth_ranking
from teachbench.analysis.labels import count_text, differing, grouped, setting_text
from teachbench.analysis.results import Results, samples_of
from teachbench.analysis.runs import StoredRun, read_runs
from teachbench.analysis.samples import Sample, all_samples, script_scores, variant
from teachbench.errors import InputError
from teachbench.knowledge import LEVELS
from teachbench.storage import store
from teachbench.storage.damage import Damaged
from teachbench.version import __version__

REPORT = "report.html"
# Animations are the heaviest figures, and a radar chart with more axes cannot be read.
_MOST_ANIMATIONS, _MOST_RADAR_AXES = 4, 8
# Text stays text, for the browser to draw. The salt makes the same results give the same file.
_SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "teachbench"}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    source: str = ""
    problem: str = ""
    """Why there is no picture."""


def _picture(title: str, caption: str, kind: str, draw: Callable[[], bytes]) -> Picture:
    try:
        data = base64.b64encode(draw()).decode()
    except (NothingToDraw, Damaged) as error:
        return Picture(title, caption, problem=str(error))
    return Picture(title, caption, source=f"data:image/{kind};base64,{data}")


def _figure(
    title: str, caption: str, plot: Callable[..., Any], results: Results, **options: Any
) -> Picture:
    def draw() -> bytes:
        figure, file = FittedFigure(), io.BytesIO()
        plot(results, figure.add_subplot(), **options)
        figure.savefig(file, format="svg", metadata=_NO_METADATA)
        return file.getvalue()

    return _picture(title, caption, "svg+xml", draw)


def _final_tasks(run: StoredRun) -> pd.DataFrame | None:
    """None if damaged: the figure of mastered tasks says so."""
    try:
        return run.final_evaluation
    except Damaged:
        return None


def _with_episodes(results: Results) -> Results:
    """Without the teachers whose finished runs keep no episodes, as published ones do not."""
    (samples,) = samples_of(results).values()
    kept = [
        sample.label
        for sample in samples
        if not sample.counted or any((run.folder / store.EPISODES).exists() for run in sample.runs)
    ]
    return results.filter(label=kept) if kept else results


def _pictures(results: Results, runs: Sequence[StoredRun], animated: bool) -> Iterator[Picture]:
    tasks = next((tasks for tasks in map(_final_tasks, runs) if tasks is not None), None)
    bands = "Mean over seeds. A band is a 95% interval, and needs two seeds or more."
    yield _figure("Learning curves", bands, figures.plot_curves, results)
    if "profile" in runs[0].pooled_over:  # Each profile has its own tasks, in its own section.
        return
    smoke = runs[0].settings.get("smoke")
    if not smoke and any(run.result["trained_steps"] < run.result["steps"] for run in runs):
        caption = "The same curves without the steps that teachers spent scouting."
        yield _figure("By trained steps", caption, figures.plot_curves, results, x="trained_steps")
    caption = "At the last evaluation."
    yield _figure("Test tasks mastered", caption, figures.plot_mastery, results)
    if tasks is not None and tasks["group"].notna().any():
        yield _figure("Solved rate by family", caption, figures.plot_families, results)
    results = _with_episodes(results)
    if any(map(has_classroom, runs)):
        caption = "A lesson is one of the earlier student's mixtures. At most 24 seeds a teacher."
        yield _figure("Earlier students chosen", caption, figures.plot_priors, results)
        caption = "For each teacher's first four seeds. Grey: the lessons hardly draw there."
        yield _figure("The curriculum inherited", caption, figures.plot_inheritance, results)
    if tasks is not None and "task.grid" in tasks:
        caption = "The level trained on at ten evenly spaced moments of each teacher's first seed."
        yield _figure("Levels over time", caption, figures.plot_levels, results)
        titles = {"walls": "Walls", "path_length": "Path length", "solvable": "Solvable share"}
        for measure, title in titles.items():
            title = f"{title} of training levels"
            yield _figure(title, bands, figures.plot_level_measure, results, measure=measure)
        return
    caption = "A band per parameter, low values at its foot, over all seeds. Grey: no episodes."
    yield _figure("Where the student was sent", caption, figures.plot_curriculum, results)
    if animated and not smoke:
        caption = "Training tasks over the first two parameters, a tenth of the run at a time."
        yield _picture("The curriculum in motion", caption, "gif", partial(curriculum_gif, results))


def _radars(results: Results) -> Iterator[Picture]:
    challenges = worth_ranking(samples_of(results))
    groups = {"": list(challenges)}
    if len(challenges) > _MOST_RADAR_AXES:
        groups = defaultdict(list)
        for name, samples in challenges.items():
            for student in {run.settings["student"] for sample in samples for run in sample.runs}:
                groups[f", {student}"].append(name)
    for suffix, names in sorted(groups.items()):
        if len(names) < 3:
            continue
        own = results.filter(challenge=names)
        runs = [run for name in names for sample in challenges[name] for run in sample.runs]
        standing = {level: tuple(level in run.levels for run in runs) for level in LEVELS}
        for stands, levels in grouped(LEVELS, standing.get).items():
            if any(stands):
                title = f"Ratio to random with {' or '.join(levels)} knowledge{suffix}"
                caption = "Each teacher's mean score divided by random's."
                yield _figure(title, caption, figures.plot_radar, own, knowledge=levels[0])


def _engine_gap(runs: Sequence[StoredRun]) -> dict[str, Any] | None:
    """Over the runs that were scored on another engine than they trained on."""
    crossed = []
    for run in runs:
        tasks = _final_tasks(run)
        engine = None if tasks is None else tasks["engine"].iloc[0]
        if isinstance(engine, str) and engine != run.settings["engine"]:
            crossed.append((run, engine))
    if not crossed:
        return None
    scored = np.array([run.result["score"] for run, _ in crossed])
    trained = np.array([run.result["training_engine_score"] for run, _ in crossed])
    first, engine = crossed[0]
    return {
        "engines": (first.settings["engine"], engine),
        "runs": len(crossed),
        "scores": (trained.mean(), scored.mean()),
        "largest": np.abs(scored - trained).max(),
    }


def _measures(samples: Sequence[Sample]) -> dict[str, dict[str, statistics.Estimate]]:
    """By name and label: what a profile measures beside the score."""
    names = dict.fromkeys(key for each in samples for run in each.counted for key in run.measures)

    def estimate(sample: Sample, name: str) -> statistics.Estimate:
        values = sample.by_seed(lambda run: run.measures.get(name, np.nan))
        return statistics.mean(values if np.isfinite(values).all() else [])

    return {name: {sample.label: estimate(sample, name) for sample in samples} for name in names}


def _shared_settings(runs: Sequence[StoredRun], owner: str) -> list[str]:
    varied = differing(run.settings for run in runs)
    return [
        setting_text(key.removeprefix(f"{owner}."), value)
        for key, value in runs[0].settings.items()
        if key.startswith((f"{owner}.", f"{owner}_")) and key not in varied
    ]


def _section(name: str, results: Results, animated: bool) -> dict[str, Any]:
    samples = samples_of(results)[name]
    everything = [run for sample in samples for run in sample.runs]
    counted = [run for sample in samples for run in sample.counted]
    summary = results.summary()
    notes = [[part for part in note.split("; ") if part] for note in summary["note"]]
    shared = [part for part in notes[0] if all(part in note for note in notes)]
    shared = [part for part in shared if not part[0].isdigit()]  # Counts are each teacher's own.
    summary["note"] = ["; ".join(part for part in note if part not in shared) for note in notes]
    settings = [(owner, _shared_settings(everything, owner)) for owner in ("profile", "student")]
    settings += [(sample.label, _shared_settings(sample.runs, "teacher")) for sample in samples]
    return {
        "name": name,
        "config": everything[0].settings,
        "pooled": sorted(set(map(variant, everything)) - {""}),
        "rows": summary.to_dict("records"),
        "controls": {
            each.label: each.scores.mean() for each in samples if each.control and each.seeds
        },
        "scripts": script_scores(samples),
        "notes": shared,
        "compared": summary["p_holm"].notna().any() or summary["improvement"].notna().any(),
        "scouting": (summary["trained_steps"] < summary["steps"]).any(),
        "measures": _measures(samples),
        "gap": _engine_gap(counted),
        "pictures": list(_pictures(results, counted, animated)) if counted else [],
        "settings": [(owner, words) for owner, words in settings if words],
    }


def _contents(folder: Path, baselines: bool) -> dict[str, Any]:
    own = read_runs(folder)
    runs = own + baselines_for(own) if baselines else own
    results, alone = Results(runs), Results(own)
    challenges = samples_of(results)
    samples = all_samples(challenges)
    versions = defaultdict(list)
    for name, version in sorted({(key, str(x)) for run in runs for key, x in run.versions.items()}):
        versions[name].append(version)
    radars = list(_radars(results))
    if radars and not any(radar.source for radar in radars):
        radars = [replace(radars[0], title="Ratio to random")]
    overview, worth = [], worth_ranking(challenges)
    if len(worth) > 1:
        caption = "Grey: no finished run, or no script."
        overview = [_figure("Scores by challenge", caption, figures.plot_leaderboard, results)]
    return {
        "title": folder.resolve().name,
        "version": __version__,
        "finished": len(alone.scores),
        "published": len(results.scores) - len(alone.scores),
        "teachers": len({sample.teacher for sample in samples if not sample.control}),
        "cpu_seconds": alone.scores["cpu_seconds"].sum(),
        "smoke": any(run.settings.get("smoke") for run in runs),
        "colours": {sample.label: sample.colour for sample in samples},
        "script_colour": SCRIPT,
        "unfinished": grouped(results.unfinished.to_dict("records"), lambda row: row["state"]),
        "leaderboard": results.leaderboard().to_dict("records"),
        "overall": results.overall().set_index("label").to_dict("index"),
        "ground": (ground := common_ground(challenges)),
        "test": describe_test(ground.teachers),
        "ranked": len(worth),
        "on_validation": any(samples[0].runs[0].validation for samples in worth.values()),
        "overview": overview,
        "radars": radars,
        "sections": [
            _section(name, results.filter(challenge=name), index < _MOST_ANIMATIONS)
            for index, name in enumerate(results.challenges)
        ],
        "versions": versions,
    }


def write_report(folder: Path, baselines: bool = False) -> Path:
    """Write report.html into a results folder, and return its path.

    Args:
        folder: The results folder.
        baselines: Whether the published runs of the same challenges stand beside its own.
    """
    folder = Path(folder).expanduser()
    defaults = {key: item for key, item in rcParamsDefault.items() if key != "backend"}
    with rc_context(defaults | _SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # The browser has more fonts.
        contents = _contents(folder, baselines)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("teachbench.analysis"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": export.number_text, "steps": count_text, "p": export.p_text}
    page = pages.get_template(REPORT).render(contents, interval=export.interval_text)
    try:
        with store.replacing(folder / REPORT, durable=False) as file:
            file.write(page.encode(errors="replace"))
    except OSError as error:
        raise InputError(f"cannot write {folder / REPORT}: {error.strerror}") from None
    return folder / REPORT
