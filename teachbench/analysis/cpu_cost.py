"""What a teacher costs in CPU time. Times compare only within one processor and release."""

from collections.abc import Sequence
from itertools import compress
from math import nan
from statistics import fmean, median

from teachbench.analysis.labels import challenge_settings, grouped, signature
from teachbench.analysis.runs import StoredRun
from teachbench.analysis.samples import Sample, variant


def _machine(run: StoredRun) -> tuple[str | None, ...]:
    return run.versions.get("processor"), run.versions.get("teachbench")


def _terms(run: StoredRun) -> tuple[object, ...]:
    return signature(challenge_settings(run)), variant(run), _machine(run)


def _timed(sample: Sample | None) -> list[StoredRun]:
    return [run for run in (sample.counted if sample else ()) if _seconds(run) > 0]


def _seconds(run: StoredRun) -> float:
    return run.result.get("cpu_seconds", nan)


def _usual_seconds(baseline: Sample | None) -> dict[tuple[object, ...], float]:
    own = grouped(_timed(baseline), _terms)
    return {terms: median(map(_seconds, runs)) for terms, runs in own.items()}


def cpu_caption(samples: Sequence[Sample], baseline: Sample | None) -> str:
    """Say what `cpu_ratio` is, and how many runs and which profiles it has to leave out."""
    usual = _usual_seconds(baseline)
    if not (baseline and usual):
        return ""
    text = f"CPU: the median time over {baseline.label}'s on the same processor and release"
    covered = [[_terms(run) in usual for run in _timed(sample)] for sample in samples]
    count, total = sum(map(sum, covered)), sum(map(len, covered))
    if count == total:
        return f"{text}."
    lacking: dict[str, None] = {}
    for sample, flags in zip(samples, covered, strict=True):
        profiles = [run.settings["profile"] for run in _timed(sample)]
        present = set(compress(profiles, flags))
        lacking |= dict.fromkeys(name for name in profiles if present and name not in present)
    gaps = f"; for some teachers, none on {', '.join(lacking)}" * bool(lacking)
    return f"{text}, which is known for {count:,} of {total:,} runs{gaps}."


def cpu_columns(
    samples: Sequence[Sample], baseline: Sample | None
) -> dict[Sample, dict[str, float]]:
    """Return each sample's `cpu_seconds` and `cpu_ratio`.

    The first is a run's mean time, if one processor and release made the whole table. The second is
    the median of a run's time over the baseline's on the same challenge, processor and release.
    """
    is_one_machine = len({_machine(run) for each in samples for run in _timed(each)}) == 1
    usual = _usual_seconds(baseline)
    columns = {}
    for sample in samples:
        runs = _timed(sample)
        ratios = [_seconds(run) / usual[terms] for run in runs if (terms := _terms(run)) in usual]
        columns[sample] = {
            "cpu_seconds": fmean(map(_seconds, runs)) if runs and is_one_machine else nan,
            "cpu_ratio": median(ratios) if ratios else nan,
        }
    return columns
