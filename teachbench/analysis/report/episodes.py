"""Which test episodes the report holds. Playing them is left to a `Recorder`."""

from collections.abc import Callable, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from teachbench.analysis.report.plain import Data, missing
from teachbench.analysis.report.training import lack_text
from teachbench.analysis.runs import StoredRun
from teachbench.analysis.samples import Challenges, Sample, baseline_of, best_first, variant
from teachbench.errors import InputError

Recorder = Callable[[Path, Sequence[int]], list[Data]]
"""A function that plays the test tasks at some places with the policy in a run's folder."""
_MOST_STUDENTS, _MOST_EPISODES, _MOST_TASKS = 24, 96, 8


def _with_policy(sample: Sample) -> StoredRun | None:
    return next((run for run in sample.counted if run.has_policy), None)


def _in_order(samples: Sequence[Sample], against: str) -> list[Sample]:
    """List those with a policy: the best, the baseline and the worst, and then the others."""
    able = [each for each in best_first(samples) if _with_policy(each)]
    competing = [each for each in able if not each.control]
    first = [*competing[:1], baseline_of(able, against), *competing[-1:]]
    return list(dict.fromkeys(filter(None, [*first, *able])))


def _places(runs: Sequence[StoredRun], count: int) -> list[int]:
    """Choose test tasks from easy to hard, if possible among those that a student mastered."""
    finals = [run.final_evaluation for run in runs]
    finals = [each for each in finals if len(each) == len(finals[0])]
    order = np.argsort(-np.mean([each["return"] for each in finals], axis=0), kind="stable")
    mastered = np.any([each["mastered"] for each in finals], axis=0)
    order = order[mastered[order]] if mastered.sum() >= count else order
    return list(dict.fromkeys(order[np.linspace(0, len(order) - 1, count).astype(int)].tolist()))


def _recorded(run: StoredRun, places: Sequence[int], record: Recorder) -> Data:
    with TemporaryDirectory() as root:
        films = record(run.packed.unpack(Path(root)) if run.packed else run.folder, places)
    about = ", ".join(filter(None, [f"seed {run.settings['seed']}", variant(run)]))
    return {"about": about, "tasks": places, "films": films}


def episodes(challenges: Challenges, against: str, record: Recorder | None) -> dict[Sample, Data]:
    """Record a few episodes of each sample's first stored policy, or say why there are none."""
    queues = [_in_order(samples, against) for samples in challenges.values()]
    chosen = [*filter(None, chain.from_iterable(zip_longest(*queues)))][:_MOST_STUDENTS]
    count = min(_MOST_TASKS, _MOST_EPISODES // max(1, len(chosen)))
    found = {}
    for samples in challenges.values():
        runs = {each: run for each in samples if each in chosen and (run := _with_policy(each))}
        for sample in (each for each in samples if each.seeds):
            if not _with_policy(sample):
                found[sample] = missing(lack_text(sample.counted[0], "policies"))
            elif record is None:
                found[sample] = missing(
                    "This report was written without playing any. `teachbench report` plays them"
                )
            elif sample not in runs:
                found[sample] = missing(
                    f"To stay small, a report holds episodes of {_MOST_STUDENTS} students. "
                    "To film another, use `teachbench replay RUN`"
                )
            else:
                try:
                    found[sample] = _recorded(
                        runs[sample], _places([*runs.values()], count), record
                    )
                except InputError as error:
                    found[sample] = missing(f"No episode could be played: {error}")
    return found
