"""Results folders as tables."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from teachbench.analysis import export, labels, tables
from teachbench.analysis.baselines import SUITES, baselines_for, published_runs
from teachbench.analysis.colours import teacher_colours
from teachbench.analysis.parkour import pooled_parkour
from teachbench.analysis.runs import POINT, StoredRun, frozen, read_runs, with_defaults
from teachbench.analysis.samples import Sample, all_samples, make_samples
from teachbench.errors import InputError, match_name, require
from teachbench.names import PROFILES, TEACHERS

Location = str | os.PathLike[str]
_LEADING = ("run", "profile", "teacher", "student", "knowledge", "seed")
_ALWAYS = ("budget", "engine", "profile_version")
_OF_RESULT = (*POINT, "training_engine_score", "cpu_seconds")
_TAKEN = {*_LEADING, *_ALWAYS, *_OF_RESULT, "challenge", "label", "state", "reason", "evaluations"}
_TABLES = ("summary", "leaderboard", "scores", "curves", "unfinished")


def _column(key: str) -> str:
    """A profile's settings go by their own names: body, not profile.body."""
    short = key.removeprefix("profile.")
    return key if short in _TAKEN else short


def _further(run: StoredRun) -> dict[str, float]:
    kinds = {"measure": run.measures, "script": run.scripts}
    return {f"{kind}.{name}": item for kind in kinds for name, item in kinds[kind].items()}


def _distinct(runs: Iterable[StoredRun]) -> list[StoredRun]:
    """A run that lies in two folders is still one seed."""
    kept, names = [], set()
    alike = labels.grouped(runs, lambda run: labels.signature(run.settings) or run.folder)
    for copies in alike.values():
        run = max(copies, key=lambda copy: copy.finished)
        if len({copy.result["score"] for copy in copies if copy.finished}) > 1:
            message = f"copies of {run.name} have different scores; the one in {run.folder} counts"
            warnings.warn(message, stacklevel=4)
        kept.append(replace(run, name=str(run.folder)) if run.name in names else run)
        names.add(run.name)
    return kept


def _position(name: str, names: Iterable[str]) -> tuple[int, str]:
    known = list(names)
    return known.index(name) if name in known else len(known), name


class Results:
    """Runs in any state. `teachbench.load` makes one.

    Args:
        runs: The stored runs. One that lies in two folders counts once.
    """

    def __init__(self, runs: Iterable[StoredRun]) -> None:
        self._runs = _distinct(with_defaults(list(runs)))
        described = [run for run in self._runs if run.settings]
        self._label = dict(zip(described, labels.teacher_labels(described), strict=True))
        self._challenge = dict(zip(described, labels.challenge_labels(described), strict=True))
        self._keys = list(dict.fromkeys([*_ALWAYS, *labels.telling_columns(described)]))
        described.sort(
            key=lambda run: (
                _position(run.settings["profile"], PROFILES.entries),
                self._challenge[run],
                run.control,
                _position(run.settings["teacher"], TEACHERS.entries),
                self._label[run],
                run.settings["seed"],
            )
        )
        self._runs = described + [run for run in self._runs if not run.settings]

    def _subset(self, runs: Sequence[StoredRun]) -> "Results":
        """Some of the runs, with the labels and columns that they have among all."""
        subset = object.__new__(Results)
        subset._runs, subset._keys = list(runs), self._keys
        subset._label, subset._challenge = self._label, self._challenge
        return subset

    def _identity(self, run: StoredRun) -> dict[str, Any]:
        return {
            "run": run.name,
            **{_column(key): run.settings.get(key) for key in (*_LEADING[1:], *self._keys)},
            "challenge": self._challenge.get(run),
            "label": self._label.get(run),
        }

    def _frame(self, rows: list[dict[str, Any]], middle: Sequence[str]) -> pd.DataFrame:
        trailing = [*map(_column, self._keys), "challenge", "label"]
        return pd.DataFrame(rows, columns=list(dict.fromkeys([*_LEADING, *middle, *trailing])))

    def _finished_rows(self, *, whole_curves: bool) -> pd.DataFrame:
        runs = [run for run in self._runs if run.finished]
        further = dict.fromkeys(column for run in runs for column in _further(run))
        rows = []
        for run in runs:
            identity = self._identity(run)
            for point in run.curve[:-1] if whole_curves else ():
                rows.append(identity | point | {"training_engine_score": point["score"]})
            rows.append(identity | run.result | _further(run))
        return self._frame(rows, ["steps", "score", *_OF_RESULT, *further])

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each finished run."""
        return self._finished_rows(whole_curves=False)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The same columns, with a row for each evaluation of each finished run."""
        return self._finished_rows(whole_curves=True)

    @cached_property
    def unfinished(self) -> pd.DataFrame:
        """A row for each run that is failed, damaged, interrupted, running or waiting.

        The columns `state` and `reason` say which, and why.
        """
        rows = [
            self._identity(run) | {"state": run.state, "reason": run.reason}
            for run in self._runs
            if not run.finished
        ]
        return self._frame(rows, ["state", "reason"])

    @cached_property
    def _samples(self) -> dict[str, list[Sample]]:
        groups = labels.grouped((run for run in self._runs if run.settings), self._challenge.get)
        colours = teacher_colours(run.settings["teacher"] for run in self._label)
        return {name: make_samples(runs, self._label, colours) for name, runs in groups.items()}

    @cached_property
    def _overall(self) -> "Results":
        """Runs that count a second time, in a challenge that pools several profiles."""
        overall = self._subset([])
        overall._label, overall._challenge = dict(self._label), {}
        for name, run in pooled_parkour(self._runs, self._label, self._challenge):
            twin = replace(run, pooled_over=(*run.pooled_over, "profile"))
            overall._runs.append(twin)
            overall._label[twin], overall._challenge[twin] = self._label[run], name
        return overall

    @property
    def challenges(self) -> list[str]:
        """The names of the challenges: within one, runs differ only in teacher and seed."""
        return [*self._samples, *self._overall._samples]

    def summary(self, against: str = "random") -> pd.DataFrame:
        """Statistics over seeds, with a row for each teacher on each challenge.

        Args:
            against: The teacher, or label, that ratios and tests compare with.
        """
        if against != "random":
            samples = all_samples(self._samples)
            names = [name for sample in samples for name in (sample.teacher, sample.label)]
            against = against if against in names else match_name("teacher", against, names)
            for group in self._samples.values():
                found = [sample.label for sample in group if sample.teacher == against]
                require(len(found) < 2, f"{against} is ambiguous: name {' or '.join(found)}")
        return tables.summary(self._samples | self._overall._samples, against)

    def leaderboard(self) -> pd.DataFrame:
        """A row for each competing teacher, the best first, with its mean on each challenge."""
        return tables.leaderboard(self._samples)

    def _values(self, run: StoredRun) -> dict[str, tuple[Any, ...]]:
        """What a filter may ask of a run."""
        values = run.settings | {_column(key): item for key, item in run.settings.items()}
        values |= {"run": run.name, "state": run.state}
        values |= {"challenge": self._challenge.get(run), "label": self._label.get(run)}
        return {key: (value,) for key, value in values.items()} | {"knowledge": run.levels}

    def filter(self, **conditions: Any) -> "Results":
        """The runs that match, as in `filter(teacher=["adr", "random"], body="spider")`.

        Args:
            **conditions: A value, or a list of values, for any setting or for `run`, `state`,
                `challenge` or `label`. `knowledge` keeps every run that stands at that level, so
                Random is kept at each.
        """
        if str(conditions.get("challenge")) in self._overall._samples:
            return self._overall.filter(**conditions)
        values = {run: self._values(run) for run in self._runs}
        keys = dict.fromkeys(name for own in values.values() for name in own)
        kept = self._runs
        for key, wanted in conditions.items():
            key = key if key in keys else match_name("column", key, keys)
            present = dict.fromkeys(item for own in values.values() for item in own.get(key, ()))
            several = isinstance(wanted, list | set | range | np.ndarray | pd.Series)
            several |= isinstance(wanted, tuple) and wanted not in present
            items = wanted if several else [wanted]
            chosen = {_spelled(key, frozen(item), present) for item in items}
            kept = [run for run in kept if chosen.intersection(values[run].get(key, ()))]
        asked = " and ".join(f"{key}={value!r}" for key, value in conditions.items())
        require(kept, f"no run has {asked}")
        return self._subset(kept)

    def merge(self, *others: "Results") -> "Results":
        """These runs and the others' together, labelled afresh.

        Args:
            *others: Other loaded results.
        """
        require(all(isinstance(other, Results) for other in others), "merge takes loaded results")
        return Results(
            replace(run, pooled_over=tuple(key for key in run.pooled_over if key != "profile"))
            for results in (self, *others)
            for run in results._runs
        )

    def _run(self, name: str | None) -> StoredRun:
        runs = {run.name: run for run in self._runs}
        if name is None:
            require(len(runs) == 1, f"there are {len(runs)} runs: name one from the run column")
            return self._runs[0]
        require(name in runs, f"there is no run {name!r}: name one from the run column")
        return runs[name]

    def episodes(self, run: str | None = None) -> pd.DataFrame:
        """One run's episodes.

        Where the profile stores only a sample, `weight` is how many episodes a row stands for.

        Args:
            run: A name from the `run` column. It may be left out when there is only one run.
        """
        return self._run(run).episodes()

    def evaluations(self, run: str | None = None) -> pd.DataFrame:
        """One run's evaluations, with a row for each test task each time.

        Args:
            run: A name from the `run` column. It may be left out when there is only one run.
        """
        return self._run(run).evaluations()

    def snapshots(self, run: str | None = None) -> list[dict[str, Any]]:
        """What one run's teacher saved of itself: dicts of "step" and "snapshot".

        Args:
            run: A name from the `run` column. It may be left out when there is only one run.
        """
        return self._run(run).snapshots()

    def _export(
        self, write: Callable[[pd.DataFrame], str], path: Location | None, table: str
    ) -> str:
        table = match_name("table", table, _TABLES)
        found = getattr(self, table)
        frame = found() if callable(found) else found
        if table == "summary" and write is not export.as_csv:
            frame = export.readable_summary(frame)
        text = write(frame)
        if path is not None:
            try:
                Path(path).write_text(text, encoding="utf-8")
            except OSError as error:
                raise InputError(f"cannot write {path}: {error.strerror}") from None
        return text

    def to_csv(self, path: Location | None = None, *, table: str = "summary") -> str:
        """A table as CSV. Text that starts like a formula gets a leading apostrophe.

        Args:
            path: A file to write it to as well.
            table: "summary", "leaderboard", "scores", "curves" or "unfinished".
        """
        return self._export(export.as_csv, path, table)

    def to_markdown(self, path: Location | None = None, *, table: str = "summary") -> str:
        """A table as Markdown.

        Args:
            path: A file to write it to as well.
            table: "summary", "leaderboard", "scores", "curves" or "unfinished".
        """
        return self._export(export.as_markdown, path, table)

    def to_latex(self, path: Location | None = None, *, table: str = "summary") -> str:
        """A table for LaTeX's booktabs package.

        Args:
            path: A file to write it to as well.
            table: "summary", "leaderboard", "scores", "curves" or "unfinished".
        """
        return self._export(export.as_latex, path, table)

    def _census(self) -> str:
        counts = Counter(run.state for run in self._runs)
        states = ", ".join(f"{count} {state}" for state, count in counts.most_common())
        return f"{len(self._runs)} run{'s' * (len(self._runs) > 1)}: {states}"

    def _readable(self) -> pd.DataFrame:
        return export.readable_summary(self.summary()) if self._samples else self.unfinished

    def __repr__(self) -> str:
        return f"{self._census()}\n{self._readable().to_string(index=False, max_rows=60)}"

    def _repr_html_(self) -> str:
        table = self._readable().to_html(
            index=False, max_rows=60, border=0, classes="tex2jax_ignore mathjax_ignore"
        )
        return f"<p>{self._census()}</p>{table}"


def samples_of(results: Results) -> dict[str, list[Sample]]:
    """By challenge, for the figures and the report."""
    require(isinstance(results, Results), "a figure takes the results that teachbench.load returns")
    return results._samples


def _spelled(key: str, value: Any, present: Iterable[Any]) -> Any:
    """The value as the runs have it: "ALP_GMM" finds alp-gmm."""
    if value in present or not isinstance(value, str):
        return value
    return match_name(key, value, [item for item in present if isinstance(item, str)])


def load(*folders: Location, baselines: bool = False) -> Results:
    """The runs in these results folders. A single run's folder will do too.

    Args:
        *folders: One or more. A folder that is missing, empty, wholly damaged or of a newer format
            raises `InputError`.
        baselines: Whether the published runs of the same challenges stand beside them.
    """
    require(folders, "load needs a results folder")
    for folder in folders:
        kind = type(folder).__name__
        require(isinstance(folder, str | os.PathLike), f"load takes folder names, not a {kind}")
    runs = [run for folder in folders for run in read_runs(Path(folder).expanduser())]
    results = Results(runs + baselines_for(runs) if baselines else runs)
    if not all(run.finished for run in results._runs):
        message = f"{results._census()}. Only finished runs have scores; see .unfinished"
        warnings.warn(message, stacklevel=2)
    return results


def published(suite: str) -> Results:
    """The published runs of a suite, with their curves and their last test, task by task.

    Args:
        suite: Its name, such as "stumps".
    """
    runs = published_runs(match_name("suite", suite, SUITES))
    require(runs, f"no runs of {suite} have been published")
    return Results(runs)
