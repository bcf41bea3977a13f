"""What the report holds of each challenge, apart from its scores."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from PIL import Image

from teachbench.analysis import comparisons
from teachbench.analysis.export import number_text
from teachbench.analysis.labels import count_text, differing, setting_text
from teachbench.analysis.report import training
from teachbench.analysis.report.boards import Places
from teachbench.analysis.report.mastery import mastery
from teachbench.analysis.report.plain import Data, missing
from teachbench.analysis.runs import StoredRun
from teachbench.analysis.samples import Sample, seeds_text, variant
from teachbench.environments.maze import levels, pictures
from teachbench.errors import InputError
from teachbench.storage.damage import Damaged

_TILE = 64


def maze_tiles() -> Data:
    """Draw every kind of cell in a row, and below it again with the key held."""
    codes, file = np.arange(levels.OPEN + 1)[None], io.BytesIO()
    rows = [pictures.draw(codes, _TILE, holding) for holding in (False, True)]
    Image.fromarray(np.vstack(rows)).save(file, "PNG")
    source = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    return {"source": source, "size": _TILE, "characters": levels.CHARACTERS}


def _engine_gap(runs: Sequence[StoredRun]) -> str:
    """Compare the two scores of runs that were scored on another engine than they trained on."""
    try:
        engine = runs[0].final_evaluation["engine"].iloc[0]
    except Damaged:  # The view of the test tasks says so.
        return ""
    if not isinstance(engine, str) or engine == runs[0].settings["engine"]:
        return ""
    keys = "score", "training_engine_score"
    scored, trained = np.array([[run.result[key] for key in keys] for run in runs]).T
    return (
        f"Scores were played on the simulator {engine}. The same policies average "
        f"{scored.mean():.1f} there and {trained.mean():.1f} on {runs[0].settings['engine']}, "
        f"where they trained. The largest difference in one run is "
        f"{np.abs(scored - trained).max():.1f} points."
    )


def _about(samples: Sequence[Sample]) -> list[str]:
    runs = [run for sample in samples for run in sample.counted]
    config = samples[0].runs[0].settings
    steps = "trained steps, scouting aside" if config.get("count_scouting") is False else "steps"
    budget = f"Each student trains for {count_text(config['budget'])} {steps}"
    pooled = ", ".join(sorted(set(map(variant, runs)) - {""}))
    signal = comparisons.signal({"challenge": samples})["signal"][0]
    sentences = [
        f"{budget}, with {seeds_text(samples)} for each teacher.",
        f"A seed's score is its mean over {pooled}." * bool(pooled),
        f"Teachers differ {number_text(signal)} times as much as seeds do." * bool(signal >= 0.1),
        "Teachers differ no more than chance would make them." * bool(signal < 0.1),
        _engine_gap(runs) if runs else "",
    ]
    return [*filter(None, sentences)]


def _shared_settings(runs: Sequence[StoredRun], owner: str) -> str:
    varied = differing(run.settings for run in runs)
    return ", ".join(
        setting_text(key.removeprefix(f"{owner}."), value)
        for key, value in runs[0].settings.items()
        if key.startswith((f"{owner}.", f"{owner}_")) and key not in varied
    )


def _settings(samples: Sequence[Sample]) -> list[tuple[str, str]]:
    runs = [run for sample in samples for run in sample.runs]
    settings = [(owner, _shared_settings(runs, owner)) for owner in ("profile", "student")]
    settings += [(sample.label, _shared_settings(sample.runs, "teacher")) for sample in samples]
    return [(owner, words) for owner, words in settings if words]


def _or_reason(read: Callable[[], Data]) -> Data:
    try:
        return read()
    except Damaged as error:
        return missing(error)


def details(
    samples: Sequence[Sample], places: Places, episodes: Mapping[Sample, Data], room: int
) -> Data:
    """Gather a challenge's views. `room` is the bytes that one teacher's tasks may take."""
    data: Data = {"about": _about(samples), "settings": _settings(samples)}
    if "profile" in samples[0].runs[0].pooled_over:
        return data | missing("This is a mean over several challenges. Choose one of them")
    if not (samples := [each for each in samples if each.seeds]):
        return data | missing("No teacher has a finished seed on this challenge")
    try:
        data["tests"], mastered = mastery(samples)
    except InputError as error:
        data["tests"], mastered = None, [missing(error)] * len(samples)
    data["students"] = {
        places[sample.label]: {
            "mastery": own,
            "curriculum": _or_reason(partial(training.curriculum, sample, room)),
            "diagnostics": _or_reason(partial(training.diagnostics, sample)),
            "episodes": episodes[sample],
        }
        for sample, own in zip(samples, mastered, strict=True)
    }
    return data
