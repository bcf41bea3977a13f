"""A sweep that adds seeds until each teacher's comparison with a baseline is decided."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Any

from teachbench.analysis.decisions import Decisions
from teachbench.analysis.labels import grouped
from teachbench.analysis.results import Results, load, samples_of
from teachbench.analysis.samples import Sample, baseline_of
from teachbench.analysis.sequential import MAX_SEEDS, SMALL_GAP, looks_between
from teachbench.analysis.shared import SharedChallenges, shared_challenges
from teachbench.analysis.tables import baseline_name, spelled_name
from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.sweeps.plan import Plan, Sweep, make_plan
from teachbench.benchmarks.sweeps.seeds import check_size
from teachbench.benchmarks.sweeps.stages import folders_of
from teachbench.errors import InputError, require
from teachbench.knowledge import LEVELS
from teachbench.names import TEACHERS
from teachbench.settings import convert, parse_count

_FEWEST_SEEDS = 3


def check_baseline(plan: Plan, against: Any, published: bool) -> None:
    """Refuse a baseline that no run will have. Labels with settings are known only later."""
    names = [name for run in plan.runs for name in (run.teacher, run.label) if name]
    names += TEACHERS.entries if published else []
    against = getattr(against, "__name__", against)
    require(isinstance(against, str), "against must be one teacher's name or label")
    if against not in names:
        try:
            spelled_name(re.split(r" [(\[]|, ", against)[0], dict.fromkeys(names))
        except InputError:
            raise InputError(
                f"the baseline {against} is not among the teachers ({', '.join(sorted({*names}))}):"
                " add it, or name one of them to compare against"
            ) from None


@dataclass
class UntilDecided:
    """Carry out each of `plans()` in turn. `results` then has the runs and the decisions.

    The looks depend on nothing but the arguments and the scores, so repeating it continues it.
    """

    sweep: Sweep
    against: Any = "random"
    max_seeds: Any = MAX_SEEDS
    small_gap: Any = SMALL_GAP
    published: bool = False
    """Whether the baseline may be a published teacher, whose published seeds then count."""

    def __post_init__(self) -> None:
        require(not self.sweep.shard, "a shard cannot decide: that takes every teacher's runs")
        most = parse_count(self.max_seeds, "max_seeds")
        gap = convert(self.small_gap, float, "small_gap")
        require(0 <= gap < inf, f"small_gap must be 0 points or more, not {gap:g}")
        plan = make_plan(self.sweep)
        seeds = sorted({run.seed for run in plan.runs})
        require(len(seeds) >= _FEWEST_SEEDS, f"deciding starts from {_FEWEST_SEEDS} seeds or more")
        require(most >= len(seeds), f"max_seeds is {most}, below the {len(seeds)} to start with")
        check_size(most)
        check_baseline(plan, self.against, self.published)
        kinds = {(run.teacher, repr(run.teacher_settings), run.knowledge) for run in plan.runs}
        require(self.published or len(kinds) > 1, "deciding needs a second teacher")
        self.small_gap, self.looks = gap, looks_between(len(seeds), most)
        self._seeds = [*seeds, *range(seeds[-1] + 1, seeds[-1] + 1 + most - len(seeds))]
        self._whole = make_plan(replace(self.sweep, seeds=self._seeds))
        self.first = self._whole.of(run for run in self._whole.runs if run.seed in seeds)
        self.folders: list[Path] = []

    def plans(self) -> Iterator[Plan]:
        yield self.first
        self._load(self.first)
        baseline, runs = self._entrants()
        teachers = [label for label in runs if label != baseline]
        require(teachers, f"there is no teacher to compare with {baseline}")
        decisions = Decisions(teachers, baseline, self.looks, self.small_gap)
        for seeds in (set(self._seeds[:count]) for count in self.looks):
            wanted = [run for label in (baseline, *decisions.open) for run in runs[label]]
            wanted = sorted((run for run in wanted if run.seed in seeds), key=lambda run: run.seed)
            plan = Plan(wanted, self._whole.root, self._whole.options).located()
            if not set(folders_of(plan)) <= set(self.folders):
                print(f"{len(decisions.open)} open: on to {len(seeds)} seeds", file=sys.stderr)
                yield plan
                self._load(plan)
            shared = self._shared([*runs])
            samples = [_with_seeds(sample, seeds) for sample in shared.compared]
            counts = {sample.label: len(sample.seeds) for sample in samples}
            for label in (baseline, *decisions.open):
                require(counts.get(label) == len(seeds), f"the new runs of {label} do not match it")
            decisions.look(samples)
            if not decisions.open:
                break
        self.results.decisions = decisions.table(len(shared.challenges))

    def _load(self, plan: Plan) -> None:
        self.folders = list(dict.fromkeys([*self.folders, *folders_of(plan)]))
        self.results: Results = load(*self.folders, baselines=self.published)

    def _shared(self, labels: Sequence[str]) -> SharedChallenges:
        return shared_challenges(samples_of(self.results.filter(label=list(labels))))

    def _entrants(self) -> tuple[str, dict[str, list[RunConfig]]]:
        """Return the baseline's label, and by label every run that could count toward the mean."""
        names = [folder.name for folder in self.folders]
        own = list(self.results.filter(run=names).scores["label"].unique())
        everyone = shared_challenges(samples_of(self.results)).teachers
        named = baseline_of(everyone, baseline_name({"": everyone}, self.against))
        compared = self._shared([*own, named.label]).compared if named else []
        baseline = baseline_of(compared, named.label) if named else None
        if baseline is None:
            raise InputError(f"{self.against} is not ranked on these challenges")
        labels = {run.name: sample.label for sample in compared for run in sample.runs}
        runs: dict[str, list[RunConfig]] = {sample.label: [] for sample in compared}
        for configs in grouped(self._whole.runs, lambda run: run.seed).values():
            # Every seed has its runs in the order of the first seed's.
            for config, name in zip(configs, names, strict=False):
                if name in labels:
                    runs[labels[name]].append(config)
        if baseline.label not in own:
            runs[baseline.label] = self._unpublished_runs(baseline)
        return baseline.label, runs

    def _unpublished_runs(self, baseline: Sample) -> list[RunConfig]:
        """Return the runs that give a published teacher the seeds that it lacks."""
        if not (seeds := [seed for seed in self._seeds if seed not in baseline.score_by_seed]):
            return []
        stored = [run.settings for run in baseline.runs]
        sweep = replace(
            self.sweep,
            profiles=list(dict.fromkeys(each["profile"] for each in stored)),
            teachers=[baseline.teacher],
            settings={key: item for key, item in stored[0].items() if key.startswith("teacher.")},
            knowledge=max((each["knowledge"] for each in stored), key=list(LEVELS).index),
            seeds=seeds,
        )
        return make_plan(sweep).runs


def _with_seeds(sample: Sample, seeds: set[int]) -> Sample:
    return replace(sample, seeds=[each for each in sample.seeds if sample.number_of(each) in seeds])
