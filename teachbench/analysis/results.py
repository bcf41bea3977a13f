"""Results folders as tables."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from html import escape
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from teachbench.analysis import comparisons, export, labels, paper, tables, verdict
from teachbench.analysis.aggregates import Aggregates, ScoreMatrices
from teachbench.analysis.baselines import SUITES, baselines_for, published_runs
from teachbench.analysis.captions import caption, changes_text, with_caption
from teachbench.analysis.colours import teacher_colours
from teachbench.analysis.groups import by_group
from teachbench.analysis.parkour import parkour_pools
from teachbench.analysis.runs import POINT, StoredRun, frozen, read_runs, spell_alike, with_defaults
from teachbench.analysis.samples import Challenges, Sample, baseline_of, make_samples, measured
from teachbench.analysis.shared import shared_challenges
from teachbench.errors import checked_label, match_name, require, writing
from teachbench.names import PROFILES, TEACHERS
from teachbench.settings import convert
from teachbench.storage import store
from teachbench.storage.published import CORE

Location = str | os.PathLike[str]
_LEADING = ("run", "profile", "teacher", "student", "knowledge", "seed")
_ALWAYS = ("budget", "engine", "profile_version")
_OF_RESULT = (*POINT, "training_engine_score", "cpu_seconds")
_TRAILING = ("processor", "privileged", "settings", "challenge", "label")
_TAKEN = {*_LEADING, *_ALWAYS, *_OF_RESULT, *_TRAILING, "state", "reason", "evaluations"}
_OF_RUNS = ("scores", "curves", "unfinished")
_TABLES = (
    *("summary", "paper", "overall", "pairwise", "leaderboard", "aggregate", "by_group"),
    *("performance_profile", "sample_efficiency", "steps_to_threshold", *_OF_RUNS),
)


def _column(key: str) -> str:
    """Return a setting's column name: body for profile.body, unless that name is taken."""
    short = key.removeprefix("profile.")
    return key if short in _TAKEN else short


def _number(threshold: float | None) -> float | None:
    return None if threshold is None else convert(threshold, float, "threshold")


def _extra_columns(run: StoredRun) -> dict[str, float]:
    kinds = {"measure": run.measures, "script": run.scripts}
    return {f"{kind}.{name}": item for kind in kinds for name, item in kinds[kind].items()}


def _distinct(runs: Iterable[StoredRun]) -> list[StoredRun]:
    """Drop duplicates, so that a run in two folders counts as one seed."""
    kept, names = [], set()
    alike = labels.grouped(runs, lambda run: labels.signature(run.settings) or run.folder)
    for copies in alike.values():
        run = max(copies, key=lambda copy: copy.finished)
        if len({copy.result["score"] for copy in copies if copy.finished}) > 1:
            message = f"copies of {run.name} have different scores; the one in {run.folder} counts"
            warnings.warn(message, stacklevel=4)
        if alias := next(filter(None, (copy.alias for copy in copies)), None):
            run = replace(run, alias=alias)
        kept.append(replace(run, name=str(run.folder)) if run.name in names else run)
        names.add(run.name)
    return kept


def _position(name: str, names: Iterable[str]) -> tuple[int, str]:
    known = list(names)
    return known.index(name) if name in known else len(known), name


def _exporter(form: str, description: str) -> Callable[..., str]:
    """Make the method of `Results` that writes a table in this format."""

    def method(
        self: Results,
        path: Location | None = None,
        *,
        table: str = "summary",
        against: str = "random",
        metric: str = "score",
        threshold: float | None = None,
    ) -> str:
        """Return a table as FORMAT.

        Args:
            path: A file to write it to as well.
            table: "paper", or the name of a table, such as "summary", "aggregate" or "scores".
            against: The teacher, or label, to compare with, where the table has one.
            metric: As for `summary`.
            threshold: As for `aggregate` and `steps_to_threshold`.
        """
        text = self._text(form, table, against, metric, threshold)
        if path is not None:
            with writing(path):
                Path(path).write_text(text, encoding="utf-8")
        return text

    method.__name__, method.__qualname__ = f"to_{form}", f"Results.to_{form}"
    method.__doc__ = str(method.__doc__).replace("FORMAT", description)
    return method


class Results:
    """Runs in any state. `teachbench.load` makes one.

    Args:
        runs: The stored runs. One that lies in two folders counts once.
    """

    decisions: pd.DataFrame | None = None
    """From `sweep(until_decided=True)`, a row for each teacher's comparison with the baseline.

    `outcome` is "better", "worse", "small" or "undecided", and `verdict` says so in a sentence.
    """

    def __init__(self, runs: Iterable[StoredRun]) -> None:
        self._runs = _distinct(with_defaults(list(runs)))
        described = [run for run in self._runs if run.settings]
        self._label = dict(zip(described, labels.teacher_labels(described), strict=True))
        self._challenge = dict(zip(described, labels.challenge_labels(described), strict=True))
        self._keys = list(dict.fromkeys([*_ALWAYS, *labels.distinguishing_columns(described)]))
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

    def _subset(self, runs: Sequence[StoredRun]) -> Results:
        """Return some of the runs, keeping their present labels and columns."""
        subset = object.__new__(Results)
        subset._runs, subset._keys = list(runs), self._keys
        subset._label, subset._challenge = self._label, self._challenge
        return subset

    def _identity(self, run: StoredRun) -> dict[str, Any]:
        return {
            "run": run.name,
            **{_column(key): run.settings.get(key) for key in (*_LEADING[1:], *self._keys)},
            "processor": run.versions.get("processor"),
            "privileged": run.privileged,
            "settings": ", ".join(changes_text([run])),
            "challenge": self._challenge.get(run),
            "label": self._label.get(run),
        }

    def _frame(self, rows: list[dict[str, Any]], middle: Sequence[str]) -> pd.DataFrame:
        trailing = [*map(_column, self._keys), *_TRAILING]
        return pd.DataFrame(rows, columns=list(dict.fromkeys([*_LEADING, *middle, *trailing])))

    def _finished_rows(self, *, whole_curves: bool) -> pd.DataFrame:
        runs = [run for run in self._runs if run.finished]
        extra = dict.fromkeys(column for run in runs for column in _extra_columns(run))
        rows = []
        for run in runs:
            identity = self._identity(run)
            for point in run.curve[:-1] if whole_curves else ():
                rows.append(identity | point | {"training_engine_score": point["score"]})
            rows.append(identity | run.result | _extra_columns(run))
        return self._frame(rows, ["steps", "score", *_OF_RESULT, *extra])

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each finished run."""
        return self._finished_rows(whole_curves=False)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The columns of `scores`, with a row for each evaluation of each finished run."""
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
        # Named variants of one teacher each get a colour, as if they were teachers.
        variants = Counter(teacher for teacher, _ in {(x.teacher, x.alias) for x in self._label})
        owners = {
            label: run.alias if run.alias and variants[run.teacher] > 1 else run.teacher
            for run, label in self._label.items()
        }
        palette = teacher_colours(owners.values())
        colours = {label: palette[owner] for label, owner in owners.items()}
        return {name: make_samples(runs, self._label, colours) for name, runs in groups.items()}

    @cached_property
    def _overall(self) -> Results:
        """Runs that count a second time, in a challenge that pools several profiles."""
        overall = self._subset([])
        overall._label, overall._challenge = dict(self._label), {}
        for name, parts, names in parkour_pools(self._samples):
            samples = [each for part in parts for each in self._samples[part]]
            for run in (run for each in samples if each.label in names for run in each.runs):
                twin = replace(run, pooled_over=(*run.pooled_over, "profile"))
                overall._runs.append(twin)
                overall._label[twin], overall._challenge[twin] = self._label[run], name
        return overall

    @property
    def challenges(self) -> list[str]:
        """The names of the challenges: within one, runs differ only in teacher and seed."""
        return [*self._samples, *self._overall._samples]

    def summary(self, against: str = "random", *, metric: str = "score") -> pd.DataFrame:
        """Statistics over seeds, with a row for each teacher on each challenge.

        Args:
            against: The teacher, or label, that ratios and tests compare with.
            metric: "score", "mean_return", "auc", "training_engine_score" or "measure.NAME".
        """
        challenges = measured(every_challenge(self), metric)
        table = tables.summary(challenges, tables.baseline_name(self._samples, against))
        return with_caption(table, challenges, caption(challenges))

    def leaderboard(self, *, metric: str = "score") -> pd.DataFrame:
        """A row for each competing teacher, in the order of `overall`, with each challenge's mean.

        Args:
            metric: As for `summary`.
        """
        return comparisons.leaderboard(samples_of(self, metric))

    def overall(self, against: str = "random", *, metric: str = "score") -> pd.DataFrame:
        """A row for each teacher, the best first, tested against one baseline across challenges.

        The unit is a seed's mean over the challenges that all the teachers share. A teacher's rank
        lies from `rank_low`, the best, to `rank_high`. `note` says what was left out.

        Args:
            against: The teacher, or label, to compare with. `p_holm` corrects for all the others.
            metric: As for `summary`.
        """
        challenges = samples_of(self, metric)
        shared = shared_challenges(challenges)
        return comparisons.overall(shared, tables.baseline_name({"": shared.teachers}, against))

    def pairwise(self, *, metric: str = "score") -> pd.DataFrame:
        """The test of `overall` with a row for each pair of teachers, corrected for all pairs.

        `p_holm` guards against any false alarm. `p_fdr` is weaker: it only limits their share.

        Args:
            metric: As for `summary`.
        """
        return comparisons.pairwise(shared_challenges(samples_of(self, metric)))

    def verdict(
        self, teacher: str | None = None, against: str = "random", *, metric: str = "score"
    ) -> str:
        """One sentence: better, worse or undecided, by how much, and what would settle it.

        Args:
            teacher: The teacher, or label, to judge. Without it, the best but for the baseline.
            against: The one to compare with. Where Random is absent, the best other one serves.
            metric: As for `summary`.
        """
        shared = shared_challenges(samples_of(self, metric))
        named = partial(tables.baseline_name, {"": shared.teachers})
        teacher, against = teacher and named(teacher), named(against)
        if self.decisions is not None and metric == "score":  # Only these allow for the looks.
            sample, baseline = (baseline_of(shared.teachers, x or "") for x in (teacher, against))
            for row in self.decisions.itertuples():
                is_asked = teacher is None or (sample and sample.label == row.label)
                if is_asked and baseline and baseline.label == row.against:
                    return str(row.verdict)
        return verdict.verdict(shared, teacher, against)

    def signal(self, *, metric: str = "score") -> pd.DataFrame:
        """A row for each challenge: the deviation between teachers over that between seeds.

        Args:
            metric: As for `summary`.
        """
        return comparisons.signal(samples_of(self, metric))

    def aggregate(
        self, against: str = "random", *, metric: str = "score", threshold: float | None = None
    ) -> pd.DataFrame:
        """Each teacher's mean, IQM, optimality gap and probability of improvement, with intervals.

        They cover the challenges and seeds of `overall`.

        Args:
            against: The teacher, or label, to improve on.
            metric: As for `summary`.
            threshold: The score that counts as optimal. Without it, 100 for a percentage.
        """
        return Aggregates(samples_of(self, metric), against).aggregate(_number(threshold))

    def performance_profile(self, *, metric: str = "score") -> pd.DataFrame:
        """The percentage of each teacher's runs that score `above` each `threshold` from 0 to 100.

        Args:
            metric: "score", "auc" or "training_engine_score".
        """
        return Aggregates(samples_of(self, metric)).performance_profile()

    def sample_efficiency(self, against: str = "random", *, metric: str = "score") -> pd.DataFrame:
        """Each teacher's mean and IQM across challenges, after each percentage of the `budget`.

        Args:
            against: The teacher, or label, whose whole run is the unit of `cpu_ratio`.
            metric: "score" or "mean_return".
        """
        return Aggregates(samples_of(self, metric), against).sample_efficiency()

    def steps_to_threshold(
        self, threshold: float | None = None, *, against: str = "random", metric: str = "score"
    ) -> pd.DataFrame:
        """The percentage of each teacher's runs that `reached` a score, and how soon they did.

        Args:
            threshold: The score to reach. Without it, the baseline's final mean on each challenge.
            against: The teacher, or label, that is the baseline.
            metric: "score" or "mean_return".
        """
        return Aggregates(samples_of(self, metric), against).steps_to_threshold(_number(threshold))

    def by_group(self) -> pd.DataFrame:
        """Each teacher's score on each group of test tasks, such as each family of mazes."""
        return by_group(self._samples)

    def to_rliable(self, *, metric: str = "score") -> ScoreMatrices:
        """A dict of each teacher's scores by label, in arrays of shape (seeds, challenges).

        Its attributes `challenges`, `privileged` and `caption` describe them. Scores are
        percentages, so give rliable's optimality gap `gamma=100`.

        Args:
            metric: As for `summary`.
        """
        return Aggregates(samples_of(self, metric)).to_rliable()

    def seeds_needed(
        self,
        difference: float = 5,
        *,
        power: float = 0.8,
        rivals: int = 1,
        metric: str = "score",
    ) -> pd.DataFrame:
        """How many seeds of each teacher would show a difference, by challenge and overall.

        It assumes the spread between seeds that these teachers have, pooled.

        Args:
            difference: The true difference between two teachers, in the metric's units.
            power: The wanted chance of finding it, at p < 0.05.
            rivals: How many tests Holm's correction will cover.
            metric: As for `summary`.
        """
        gap, power = convert(difference, float, "difference"), convert(power, float, "power")
        tests = convert(rivals, int, "rivals")
        return comparisons.seeds_needed(samples_of(self, metric), gap, power, tests)

    def _values(self, run: StoredRun) -> dict[str, tuple[Any, ...]]:
        """Return the values by which `filter` can select this run."""
        values = run.settings | {_column(key): item for key, item in run.settings.items()}
        values |= {"run": run.name, "state": run.state, "privileged": run.privileged}
        values |= {"challenge": self._challenge.get(run), "label": self._label.get(run)}
        return {key: (value,) for key, value in values.items()} | {"knowledge": run.levels}

    def filter(self, **conditions: Any) -> Results:
        """The runs that match, as in `filter(teacher=["adr", "random"], body="spider")`.

        Args:
            **conditions: A value, or a list of values, for any setting or for `run`, `state`,
                `privileged`, `challenge` or `label`. `knowledge` keeps every run that stands at
                that level, so Random is kept at each.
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

    def merge(self, *others: Results) -> Results:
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

    def rename(self, names: Mapping[Any, str]) -> Results:
        """The same runs under other labels, as in `rename({"my.py:Mine": "Ours"})`.

        Nothing is stored, and no run's identity changes.

        Args:
            names: New names by a label, a challenge, or a teacher, whose variants keep what tells
                them apart. Two may not get the same name.
        """
        require(isinstance(names, Mapping), "rename takes a dict such as {'my.py:Mine': 'Ours'}")
        described = [run for run in self._runs if run.settings]
        known = [(self._label[run], self._challenge[run], run.teacher) for run in described]
        valid = dict.fromkeys(name for own in known for name in own)
        new = {tables.spelled_name(old, valid): checked_label(names[old]) for old in names}
        renamed = self._subset([run for run in self._runs if not run.settings])
        renamed._label, renamed._challenge, twins = {}, {}, []
        for run, (label, challenge, teacher) in zip(described, known, strict=True):
            alias = run.alias
            if label in new:
                label = alias = new[label]
            elif teacher in new and not alias:
                label, alias = label.replace(teacher, new[teacher], 1), new[teacher]
            twins.append(twin := replace(run, alias=alias))
            renamed._label[twin], renamed._challenge[twin] = label, new.get(challenge, challenge)
        for before, after in ((self._label, renamed._label), (self._challenge, renamed._challenge)):
            first: dict[str, str] = {}
            for old, name in zip(map(before.get, described), map(after.get, twins), strict=True):
                other = first.setdefault(str(name), str(old))
                require(other == old, f"{other} and {old} cannot both be called {name}")
        renamed._runs = twins + renamed._runs
        return renamed

    def _run(self, name: str | None) -> StoredRun:
        runs = {run.name: run for run in self._runs}
        if name is None:
            require(len(runs) == 1, f"there are {len(runs)} runs: name one from the run column")
            return self._runs[0]
        require(name in runs, f"there is no run {name!r}: name one from the run column")
        return runs[name]

    def _keeping(self, name: str | None, table: str) -> StoredRun:
        """Return a run, and warn if this table of it is empty because it was not kept."""
        if (run := self._run(name)).lacks(table):
            warnings.warn(f"{run.name} was stored without its {Path(table).stem}", stacklevel=3)
        return run

    def episodes(self, run: str | None = None) -> pd.DataFrame:
        """One run's episodes.

        Where the profile or a pack keeps only a sample, `weight` is how many a row stands for.

        Args:
            run: A name from the `run` column. It may be left out when there is only one run.
        """
        return self._keeping(run, store.EPISODES).episodes()

    def curriculum(self, run: str | None = None) -> pd.DataFrame:
        """Where one run's training went, with a row for each `period`, a tenth of it from 0 to 9.

        It has the number of `episodes`, and their mean `return`, `length` and `task.NAME`.
        `task.NAME.q25`, `.q50` and `.q75` are that parameter's quartiles over steps. A maze's
        `path_length` counts solvable levels only.

        Args:
            run: A name from the `run` column. It may be left out when there is only one run.
        """
        return self._keeping(run, store.EPISODES).curriculum()

    def evaluations(self, run: str | None = None) -> pd.DataFrame:
        """One run's evaluations, with a row for each test task each time.

        Args:
            run: A name from the `run` column. It may be left out when there is only one run.
        """
        return self._run(run).evaluations()

    def diagnostics(self, run: str | None = None) -> pd.DataFrame:
        """How one run went, with a row for about each hundredth of it.

        Beside `step` are the student's losses (`student.NAME`), what the teacher logged
        (`teacher.NAME`), and the share of steps by kind of task (`share.KIND`, `tag.TAG`).
        A packed run has a row for each twentieth. Runs of 0.1.0 and 0.2.0 have none.

        Args:
            run: A name from the `run` column. It may be left out when there is only one run.
        """
        return self._keeping(run, store.DIAGNOSTICS).diagnostics()

    def snapshots(self, run: str | None = None) -> list[dict[str, Any]]:
        """What one run's teacher saved of itself: dicts of "step" and "snapshot".

        Args:
            run: A name from the `run` column. It may be left out when there is only one run.
        """
        return self._keeping(run, store.SNAPSHOTS).snapshots()

    def _text(
        self, form: str, table: str, against: str, metric: str, threshold: float | None
    ) -> str:
        table = match_name("table", table, _TABLES)
        challenges = samples_of(self, metric)
        against = tables.baseline_name(challenges, against)
        if table == "paper":
            return paper.paper_table(challenges, against, form)
        frame = getattr(self, table)
        if table in _OF_RUNS:
            return export.WRITERS[form](frame)
        options = {"against": against, "metric": metric, "threshold": threshold}
        frame = frame(**{key: options[key] for key in signature(frame).parameters})
        return export.WRITERS[form](frame if form == "csv" else export.readable(frame, table))

    to_csv = _exporter("csv", "CSV. Text that starts like a formula gets a leading apostrophe")
    to_markdown = _exporter("markdown", "Markdown")
    to_latex = _exporter("latex", 'LaTeX, for booktabs. "paper" is a whole float, with its caption')

    def _state_counts(self) -> str:
        counts = Counter(run.state for run in self._runs)
        states = ", ".join(f"{count} {state}" for state, count in counts.most_common())
        return f"{len(self._runs)} run{'s' * (len(self._runs) > 1)}: {states}"

    def _readable(self) -> pd.DataFrame:
        return export.readable(self.summary(), "summary") if self._samples else self.unfinished

    def __repr__(self) -> str:
        table = self._readable()
        text = table.to_string(index=False, max_rows=60)
        return f"{self._state_counts()}\n{text}\n{table.attrs.get('caption', '')}".rstrip()

    def _repr_html_(self) -> str:
        table = self._readable()
        about = escape(table.attrs.get("caption", ""))
        text = table.to_html(
            index=False, max_rows=60, border=0, classes="tex2jax_ignore mathjax_ignore"
        )
        return f"<p>{self._state_counts()}</p>{text}<p>{about}</p>"


def samples_of(results: Results, metric: str = "score") -> Challenges:
    """Return the samples of each challenge, scored by this metric."""
    require(isinstance(results, Results), "a figure takes the results that teachbench.load returns")
    return measured(results._samples, metric)


def every_challenge(results: Results) -> Challenges:
    """Return the samples of each challenge, and of those that pool several profiles."""
    return results._samples | results._overall._samples


def _spelled(key: str, value: Any, present: Iterable[Any]) -> Any:
    """The value as the runs have it: "ALP_GMM" finds alp-gmm."""
    if value in present or not isinstance(value, str):
        return value
    return match_name(key, value, [item for item in present if isinstance(item, str)])


def load(*folders: Location, baselines: bool = False) -> Results:
    """The runs in these results folders or packs. A single run's folder, or PACK/RUN, will do.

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
    spell_alike(runs := with_defaults(runs))
    results = Results(runs + baselines_for(runs) if baselines else runs)
    if not all(run.finished for run in results._runs):
        message = f"{results._state_counts()}. Only finished runs have scores; see .unfinished"
        warnings.warn(message, stacklevel=2)
    return results


def published(suite: str) -> Results:
    """The published runs of a suite, with all that their pack keeps.

    Args:
        suite: Its name. "core" has the control, and the teachers that have run both "stumps" and
            "hard".
    """
    runs = published_runs(suite := match_name("suite", suite, (CORE, *SUITES)))
    require(runs, f"no runs of {suite} have been published")
    return _ranked_on_core(Results(runs)) if suite == CORE else Results(runs)


def _ranked_on_core(results: Results) -> Results:
    """Drop the teachers that have only a part of core, to which they would narrow every mean."""
    played = results.scores.groupby("label")["profile"].nunique()
    kept = [label for label, count in played.items() if count == played.max() or label == "control"]
    return results.filter(label=kept) if len(kept) < len(played) else results
