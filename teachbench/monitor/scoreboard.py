"""Each teacher's seeds and score so far, as the overall table would give them at this moment."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from teachbench.analysis.export import interval_text, number_text
from teachbench.analysis.labels import challenge_labels, grouped, short_names, teacher_labels
from teachbench.analysis.runs import StoredRun, spell_alike, with_defaults
from teachbench.analysis.samples import Sample, make_samples, measured
from teachbench.analysis.shared import rankable, shared_challenges
from teachbench.errors import InputError
from teachbench.monitor.progress import Progress


class Row(NamedTuple):
    """A teacher's cells."""

    name: str
    seeds: str
    score: str
    interval: str
    failed: str = ""
    running: str = ""


class Scoreboard:
    """Reads each result once, and computes statistics only after a run has finished.

    Args:
        runs: Every run, finished or not.
        metric: What is shown as the score.
        trials: In a study, the name of each folder's trial. Trials then take the teachers' place.
    """

    def __init__(
        self,
        runs: Iterable[StoredRun],
        metric: str = "score",
        trials: Mapping[Path, str] | None = None,
    ) -> None:
        spell_alike(known := with_defaults([run for run in runs if run.settings]))
        self.metric, self.subject = metric, "trial" if trials else "teacher"
        self._runs = {run.folder: run for run in known}
        labels = [trials[folder] for folder in self._runs] if trials else teacher_labels(known)
        self._labels = dict(zip(self._runs, labels, strict=True))
        self._challenges: dict[Path, str] = {}
        # A trial's settings of the student must not make it a challenge of its own.
        for own in grouped(known, lambda run: (trials or {}).get(run.folder)).values():
            names = short_names(challenge_labels(own))
            self._challenges |= {run.folder: name for run, name in zip(own, names, strict=True)}
        self._by_challenge = grouped(self._runs, self._challenges.get)
        self._seeds = {
            label: [set(each) for each in grouped(folders, self._seed).values()]
            for label, folders in grouped(self._runs, self._labels.get).items()
        }
        self._read = {run.folder for run in known if run.finished}
        self._samples: dict[str, Sequence[Sample]] = {}
        self._rescore(self._by_challenge)

    def _seed(self, folder: Path) -> int:
        return self._runs[folder].settings["seed"]

    def _rescore(self, challenges: Iterable[str]) -> None:
        colours = dict.fromkeys(self._seeds, "")
        for name in challenges:
            labels = {self._runs[each]: self._labels[each] for each in self._by_challenge[name]}
            self._samples[name] = make_samples([*labels], labels, colours)
        samples = {}
        with suppress(InputError):  # No finished run has this measure yet.
            samples = dict(measured(self._samples, self.metric))
        shared = shared_challenges(samples)
        count, total = len(shared.challenges), len(rankable(self._samples))
        is_partial = 0 < count < total
        self.note = f"Scores so far are on {count} of {total} challenges." if is_partial else ""
        # The best come first, and a teacher that is not ranked last.
        self._rows = {each.label: self._row(each.label, each) for each in shared.teachers}
        self._rows |= {x: self._row(x, None) for x in self._seeds if x not in self._rows}

    def _row(self, label: str, sample: Sample | None) -> Row:
        seeds = self._seeds[label]
        done = f"{sum(folders <= self._read for folders in seeds)}/{len(seeds)}"
        if sample is None:
            return Row(label, done, "", "")
        mean, digits = sample.mean, 1 if sample.metric.is_percentage else 2
        interval = interval_text(mean.low, mean.high, digits)
        score = number_text(mean.value, digits) if sample.seeds else ""
        return Row(sample.name, done, score, interval)

    def _catch_up(self, finished: set[Path]) -> None:
        new = [folder for folder in finished - self._read if folder in self._runs]
        for folder in new:
            settings = self._runs[folder].settings
            self._runs[folder] = replace(StoredRun.read(folder), settings=settings)
        self._read.update(new)
        if new:
            self._rescore({self._challenges[folder] for folder in new})

    def _place(self, folder: Path) -> str:
        """Say which of a teacher's runs this is."""
        challenge = f"{self._challenges[folder]} " * (len(self._by_challenge) > 1)
        return f"{challenge}seed {self._seed(folder)}"

    def failures(self, progress: Progress) -> list[str]:
        """Return a line for each teacher and reason, since seeds often fail alike."""
        lines = (
            f"failed: {self._labels.get(folder) or folder.name}: {reason}"
            for folder, reason in progress.failed.items()
        )
        return list(dict.fromkeys(lines))

    def rows(self, progress: Progress) -> list[Row]:
        self._catch_up(progress.finished)
        failed, running = (
            grouped(folders, self._labels.get) for folders in (progress.failed, progress.running)
        )
        return [
            row._replace(
                failed=str(len(failed.get(label, ())) or ""),
                running=", ".join(
                    f"{progress.running[folder]:.0%} of {self._place(folder)}"
                    for folder in running.get(label, ())
                ),
            )
            for label, row in self._rows.items()
        ]
