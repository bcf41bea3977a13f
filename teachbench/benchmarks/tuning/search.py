"""A checked hyperparameter search, and the runs that evaluate each of its points."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

from teachbench.benchmarks.parts import split_key
from teachbench.benchmarks.sweeps.options import Options
from teachbench.benchmarks.sweeps.plan import Plan, Sweep, make_plan
from teachbench.benchmarks.sweeps.preflight import check_parts
from teachbench.benchmarks.sweeps.seeds import check_size, is_count, read_seeds
from teachbench.benchmarks.sweeps.sweep_file import open_sweep
from teachbench.benchmarks.tuning.ranges import Interval, Range, read_range
from teachbench.errors import InputError, located, match_name, require
from teachbench.settings import parse_count

Point = dict[str, Any]
"""A value for each tuned setting."""
FIRST_SEED = 10_000
"""The first tuning seed: above those that sweeps report, and below a classroom's."""
_REPORTING_SEEDS = 100
SWEEP_OPTIONS = (
    *("students", "knowledge", "steps", "engine", "tier", "evaluations", "equal", "settings"),
    "profile_version",
    *(field.name for field in fields(Options)),
)


@dataclass(frozen=True)
class Search:
    sweep: Sweep
    """The sweep whose settings each trial varies."""
    space: dict[str, Range]
    trials: int
    batch: int
    """How many trials are proposed, and run, together."""

    def plan(self, point: Mapping[str, Any]) -> Plan:
        return make_plan(replace(self.sweep, grid={key: [item] for key, item in point.items()}))

    def refusal(self, point: Mapping[str, Any]) -> str:
        """Return why the teacher or the student refuses these values, or ""."""
        try:
            check_parts(self.plan(point).runs)
        except InputError as error:
            return str(error)
        return ""

    def measures(self) -> list[str]:
        """List the measures that a trial's runs will store. A smoke run stores none."""
        configs = (run for run in self.plan(self.corner()).runs if not run.smoke)
        return [name for config in configs for name in config.make_profile().measure_names]

    def corner(self, end: int = 0) -> dict[str, Any]:
        return {key: span.extremes[end] for key, span in self.space.items()}


def _tuning_seeds(given: Any) -> list[int]:
    seeds = read_seeds(given)
    if is_count(given):
        return [FIRST_SEED + seed for seed in seeds]
    require(
        min(seeds) >= _REPORTING_SEEDS,
        f"seeds below {_REPORTING_SEEDS} are kept for reporting: give a count, or others",
    )
    return list(seeds)


def _whole_if_needed(search: Search, key: str, span: Range) -> Range:
    """Make the range an integer one if the setting refuses fractions."""
    if not isinstance(span, Interval) or span.low % 1 or span.high % 1:
        return span
    try:
        search.plan({key: span.low + 0.5})
    except InputError:
        return span._replace(whole=True)
    return span


def _check_extremes(search: Search) -> None:
    """Refuse an end of a range that fails alone and with the others at either extreme."""
    for key, span in search.space.items():
        for value in span.extremes:
            if why := search.refusal({key: value}):
                others = (search.corner(end) | {key: value} for end in (0, -1))
                require(not all(map(search.refusal, others)), f"{key}={value} cannot run: {why}")


def open_search(
    profiles: Any,
    teacher: Any,
    space: Any,
    *,
    out: str | PathLike[str],
    trials: Any,
    seeds: Any,
    batch: Any,
    **options: Any,
) -> Search:
    """Check the arguments and build a Search, writing nothing. See `SWEEP_OPTIONS`."""
    options = {match_name("argument", key, SWEEP_OPTIONS): options[key] for key in options}
    require(
        isinstance(space, Mapping) and space,
        "space must be a dict such as {'teacher.fit_period': (50, 500)}",
    )
    ranges = {}
    for key, given in space.items():
        require(
            split_key(key)[0] != "profile",
            f"{key} would make another challenge: tune the teacher's or the student's settings",
        )
        with located(key):
            ranges[key] = read_range(given)
    counts = {"trials": parse_count(trials, "trials"), "batch": parse_count(batch, "batch")}
    for name, count in counts.items():
        require(count >= 1, f"{name} must be at least 1, not {count}")
    options |= {"seeds": _tuning_seeds(seeds), "validation": True, "out": Path(out)}
    sweep = open_sweep(profiles=profiles, teachers=[teacher], **options)
    check_size(counts["trials"] * len(make_plan(sweep).runs))
    search = Search(sweep, ranges, **counts)
    search = replace(
        search, space={key: _whole_if_needed(search, key, ranges[key]) for key in ranges}
    )
    _check_extremes(search)
    return search
