"""The report: one HTML file that needs nothing else."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib import rc_context, rcParamsDefault

from teachbench.analysis import comparisons, export, figures, statistics
from teachbench.analysis.baselines import baselines_for
from teachbench.analysis.captions import conditions_text
from teachbench.analysis.colours import SCRIPT
from teachbench.analysis.cpu_cost import cpu_caption
from teachbench.analysis.labels import count_text, differing, grouped, setting_text
from teachbench.analysis.metrics import Metric
from teachbench.analysis.report_pictures import (
    Picture,
    View,
    aggregate_pictures,
    challenge_pictures,
    figure_picture,
    final_tasks,
    radar_pictures,
)
from teachbench.analysis.results import Results, samples_of
from teachbench.analysis.runs import StoredRun, read_runs
from teachbench.analysis.samples import Sample, all_samples, script_scores, variant
from teachbench.analysis.shared import rankable, shared_challenges
from teachbench.analysis.significance import describe_test
from teachbench.analysis.tables import baseline_name, baseline_of
from teachbench.analysis.tables import summary as summary_of
from teachbench.analysis.verdict import verdict
from teachbench.errors import writing
from teachbench.storage import store
from teachbench.version import __version__

REPORT = "report.html"
_MOST_ANIMATIONS = 4  # They are the heaviest figures.
# Text stays text, for the browser to draw. The salt makes the same results give the same file.
_SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "teachbench"}


def _engine_gap(runs: Sequence[StoredRun]) -> dict[str, Any] | None:
    """Compare the two scores of runs that were scored on another engine than they trained on."""
    crossed = []
    for run in runs:
        tasks = final_tasks(run)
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
    """Estimate the profile's other measures, by name and label."""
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


def _any_seed(samples: Sequence[Sample]) -> bool:
    return any(sample.seeds for sample in samples)


def _section(name: str, results: Results, view: View, animated: bool) -> dict[str, Any]:
    samples = samples_of(results)[name]
    samples = samples_of(results, view.metric.name)[name] if _any_seed(samples) else samples
    everything = [run for sample in samples for run in sample.runs]
    counted = [run for sample in samples for run in sample.counted]
    summary = summary_of({name: samples}, view.against)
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
        "digits": export.digits_for(summary["mean"]) if not view.metric.is_percentage else 1,
        "rows": summary.to_dict("records"),
        "controls": {
            each.label: each.scores.mean() for each in samples if each.control and each.seeds
        },
        "scripts": script_scores(samples),
        "notes": shared,
        "signal": comparisons.signal({name: samples})["signal"][0],
        "compared": summary["p_holm"].notna().any() or summary["improvement"].notna().any(),
        "scouting": (summary["trained_steps"] < summary["steps"]).any(),
        "measures": _measures(samples),
        "gap": _engine_gap(counted),
        "pictures": list(challenge_pictures(results, counted, view, animated)) if counted else [],
        "settings": [(owner, words) for owner, words in settings if words],
    }


def _contents(
    folder: Path, own: list[StoredRun], published: list[StoredRun], against: str, metric: str
) -> dict[str, Any]:
    runs = own + published
    results, alone = Results(runs), Results(own)
    challenges = samples_of(results, metric)
    view = View(baseline_name(challenges, against), Metric.named(metric, runs))
    samples, shared = all_samples(samples_of(results)), shared_challenges(challenges)
    overall = comparisons.overall(shared, view.against)
    shown = list(results.summary(metric=metric)["challenge"].unique()) if samples else []
    versions = defaultdict(list)
    for name, version in sorted({(key, str(x)) for run in runs for key, x in run.versions.items()}):
        versions[name].append(version)
    radars = list(radar_pictures(results, view))
    if radars and not any(radar.source for radar in radars):
        radars = [replace(radars[0], title=f"Ratio to {view.against}")]
    overview: list[Picture] = []
    ranked = rankable(challenges)
    if len(ranked) > 1:
        caption = "Grey: no finished run, or no script."
        overview = [
            figure_picture("Overall", "", figures.plot_overall, results, **view.options(results)),
            figure_picture(
                "Scores by challenge", caption, figures.plot_leaderboard, results, metric=metric
            ),
            *aggregate_pictures(results, view),
        ]
    return {
        "title": folder.resolve().name,
        "version": __version__,
        "finished": len(alone.scores),
        "published": len(results.scores) - len(alone.scores),
        "teachers": len({sample.teacher for sample in samples if not sample.control}),
        "cpu_seconds": alone.scores["cpu_seconds"].sum(),
        "smoke": any(run.settings.get("smoke") for run in runs),
        "colours": {sample.label: sample.colour for sample in samples},
        "names": {sample.label: sample.name for sample in samples},
        "conditions": conditions_text(challenges),
        "cpu_caption": cpu_caption(shared.teachers, baseline_of(shared.teachers, view.against)),
        "script_colour": SCRIPT,
        "unfinished": grouped(results.unfinished.to_dict("records"), lambda row: row["state"]),
        "leaderboard": comparisons.leaderboard(challenges).to_dict("records"),
        "overall": overall.set_index("label").to_dict("index"),
        "digits": 1 if view.metric.is_percentage else export.digits_for(overall["mean"]),
        "shared": shared,
        "baseline": view.against,
        "metric": view.metric,
        "test": describe_test(shared.teachers),
        "verdict": verdict(shared, None, view.against),
        "ranked": len(ranked),
        "on_validation": any(samples[0].runs[0].validation for samples in ranked.values()),
        "overview": overview,
        "radars": radars,
        "sections": [
            _section(name, results.filter(challenge=name), view, index < _MOST_ANIMATIONS)
            for index, name in enumerate(shown)
        ],
        "versions": versions,
    }


def write_report(
    folder: Path, baselines: bool = False, *, against: str = "random", metric: str = "score"
) -> Path:
    """Write report.html into a results folder, and return its path.

    Args:
        folder: The results folder.
        baselines: Whether the published runs of the same challenges stand beside its own.
        against: The teacher, or label, that ratios and tests compare with.
        metric: As for `Results.summary`.
    """
    own = read_runs(folder := Path(folder).expanduser())
    return report_runs(folder, own, baselines_for(own) if baselines else [], against, metric)


def report_runs(
    folder: Path,
    own: list[StoredRun],
    published: list[StoredRun],
    against: str = "random",
    metric: str = "score",
) -> Path:
    """Write the report of a folder's own runs, with these published ones beside them."""
    defaults = {key: item for key, item in rcParamsDefault.items() if key != "backend"}
    with rc_context(defaults | _SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # The browser has more fonts.
        contents = _contents(folder, own, published, against, metric)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("teachbench.analysis"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": export.number_text, "steps": count_text, "p": export.p_text}
    pages.globals |= {"ranks": export.ranks_text, "cpu": export.cpu_text}
    page = pages.get_template(REPORT).render(contents, interval=export.interval_text)
    with writing(folder / REPORT), store.replacing(folder / REPORT, durable=False) as file:
        file.write(page.encode(errors="replace"))
    return folder / REPORT
