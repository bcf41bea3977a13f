"""A sweep, and the list of runs that it stands for."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.parts import OWNERS, canonical, factory, settable, split_key
from teachbench.benchmarks.profiles.suites import SUITES, TIERS, Suite, Tier, tier_of
from teachbench.benchmarks.sweeps.options import Options
from teachbench.benchmarks.sweeps.seeds import check_size, read_seeds
from teachbench.benchmarks.sweeps.unhashed_imports import as_begun
from teachbench.benchmarks.sweeps.variants import entrants
from teachbench.benchmarks.training.configure import configure, resolve_profile
from teachbench.benchmarks.training.lookup import find_runs
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.errors import InputError, match_name, require
from teachbench.extras import MissingExtra
from teachbench.knowledge import TEST_DISTRIBUTION
from teachbench.names import TEACHERS
from teachbench.settings import convert
from teachbench.storage import store
from teachbench.teachers import teacher_class


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """A sweep as the user wrote it. What is None comes from the suite, the tier or the profile."""

    suite: str | None = None
    tier: str = "laptop"
    profiles: Any = None
    profile_version: Any = None
    """An earlier version of every profile, with its test, budget and student."""
    teachers: Any = None
    variants: Any = None
    """By label: a teacher, with settings of its own."""
    students: Any = None
    knowledge: Any = None
    seeds: Any = None
    """A number of seeds, counted from 0, or a list of seeds and ranges."""
    validation: Any = False
    steps: Any = None
    evaluations: Any = None
    engine: str | None = None
    equal: str = "total"
    """Which steps are equal between teachers: "total", with scouting, or "trained"."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, Any] = field(default_factory=dict)
    """Settings with a list of values each. Every combination is run."""
    shard: str | None = None
    out: str | PathLike[str] = "."
    options: Options = field(default_factory=Options)


@dataclass(frozen=True)
class Plan:
    """A sweep, worked out. It is all that passes from the command down to each worker."""

    runs: list[RunConfig]
    root: Path
    options: Options
    refusals: dict[str, list[str]] = field(default_factory=dict)
    """By reason, the profiles on which it holds."""
    stored: dict[str, str] = field(default_factory=dict)
    """By a run's name, the folder that holds it under another, as an earlier release named it."""

    def located(self) -> Plan:
        """Look in the results folder for the runs that are stored already."""
        found = find_runs(self.root, self.runs).items()
        return replace(self, stored={name: x.name for name, x in found if x.name != name})

    def folder(self, config: RunConfig) -> Path:
        return self.root / self.stored.get(name := config.name, name)

    def of(self, runs: Iterable[RunConfig]) -> Plan:
        """Keep only these runs, so that a job of one run is small."""
        runs = list(runs)
        names = (run.name for run in runs) if self.stored else ()
        return replace(
            self, runs=runs, stored={x: self.stored[x] for x in names if x in self.stored}
        )

    def unfinished(self) -> Plan:
        return self.of(run for run in self.runs if not (self.folder(run) / store.RESULT).is_file())

    def refusal_lines(self) -> list[str]:
        return [f"not run on {', '.join(where)}: {why}" for why, where in self.refusals.items()]


class _Arena(NamedTuple):
    """A profile with its settings and a student: all of a run but the teacher's side."""

    profile: str
    settings: dict[str, Any]
    engines: tuple[str, ...]
    student: str
    tier: Tier


def _as_list(value: Any, what: str) -> list[Any]:
    is_many = isinstance(value, Iterable) and not isinstance(value, str | Mapping | type)
    items = list(value) if is_many else [value]
    require(items, f"{what} is empty")
    return items


def _names(owner: str, value: Any) -> list[str]:
    return list(dict.fromkeys(canonical(owner, item) for item in _as_list(value, f"{owner}s")))


class _Axes:
    """The user's settings, each with its values, handed to the parts that have them."""

    def __init__(self, sweep: Sweep) -> None:
        for name in ("settings", "grid"):
            require(isinstance(getattr(sweep, name), Mapping), f"{name} must map keys to values")
        pairs = [(key, [value]) for key, value in sweep.settings.items()]
        for key, values in sweep.grid.items():
            pairs.append((key, _as_list(values, f"the grid of {key}")))
        self.asked = [(*split_key(key), values) for key, values in pairs]
        if convert(sweep.validation, bool, "validation"):
            self.asked.append(("profile", "validation", [True]))
        self.values: dict[str, dict[str, list[Any]]] = {owner: {} for owner in OWNERS}
        size = math.prod(len(values) for _, values in pairs)
        check_size(size)

    def bind(self, owner: str, names: Iterable[str]) -> None:
        """Spell this owner's keys as its parts do. A key that none of them has is an error."""
        names = list(dict.fromkeys(names))
        valid = [setting for name in names for setting in settable(owner, name)]
        presets = [each for name in names for each in getattr(factory(owner, name), "presets", {})]
        for _, key, values in (each for each in self.asked if each[0] == owner):
            key = match_name(f"{owner} setting", key, valid)
            require(key not in self.values[owner], f"{owner}.{key} is given twice")
            if key == "preset" and presets:
                values = [match_name(f"{owner} preset", value, presets) for value in values]
            self.values[owner][key] = values

    def points(self, owner: str, name: str) -> Iterator[dict[str, Any]]:
        own = settable(owner, name)
        axes = {key: values for key, values in self.values[owner].items() if key in own}
        presets = getattr(factory(owner, name), "presets", None)
        for values in product(*axes.values()):
            point = dict(zip(axes, values, strict=True))
            if presets and point.get("preset") not in presets:
                point.pop("preset", None)
            yield point


def usual_student(profile: Any, tier: str | None) -> str:
    """For a single run, where a sweep would take all of the tier's students."""
    return tier_of(canonical("profile", profile), tier or Sweep.tier).students[0]


def _installed(
    owner: str, names: Iterable[str], profiles: list[str], refusals: dict[str, list[str]]
) -> list[str]:
    """Return the default teachers or students whose extras are installed, and note the others."""
    kept, missing = [], []
    for name in names:
        try:
            factory(owner, name)
            kept.append(name)
        except MissingExtra as error:
            missing.append(error)
            _note(refusals, error, profiles)
    if not kept:
        raise missing[0]
    return kept


def _note(refusals: dict[str, list[str]], reason: InputError, profiles: list[str]) -> None:
    refusals[str(reason)] = list(dict.fromkeys([*refusals.get(str(reason), []), *profiles]))


def _arenas(
    sweep: Sweep,
    suite: Suite | None,
    profiles: list[str],
    axes: _Axes,
    refusals: dict[str, list[str]],
) -> Iterator[_Arena]:
    chosen = None if sweep.students is None else _names("student", sweep.students)
    for profile in profiles:
        tier = tier_of(profile, sweep.tier, suite)
        for point in axes.points("profile", profile):
            defaults = tier.settings.get(profile, {})
            for variant in resolve_profile(profile, {**defaults, **point})[1].variants or [{}]:
                settings = {**defaults, **variant, **point}
                pooled = settings.pop("student", None)
                made = resolve_profile(profile, settings)[1]
                fixed = canonical("student", made.student) if made.student else pooled
                if chosen and fixed in tier.students and made.student and fixed not in chosen:
                    _note(refusals, Refusal(f"only the student {fixed} fits {profile}"), [profile])
                    continue
                students = [fixed] if fixed else chosen
                for student in students or _installed(
                    "student", tier.students, [profile], refusals
                ):
                    yield _Arena(profile, settings, made.engines, student, tier)


def _prefixed(**points: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{owner}.{key}": item for owner in points for key, item in points[owner].items()}


def _default_teachers(
    suite: Suite | None, tier: str, profiles: list[str], refusals: dict[str, list[str]]
) -> list[str]:
    """Return the suite's teachers, or else every built-in one but the control."""
    if suite:
        return _installed(
            "teacher", suite.tiers[tier].teachers or suite.teachers, profiles, refusals
        )
    names = _installed("teacher", TEACHERS.entries, profiles, refusals)
    return [name for name in names if TEST_DISTRIBUTION not in teacher_class(name).requires]


def make_plan(sweep: Sweep) -> Plan:
    """Every run of a sweep, once, seed by seed: what is cut short is still a fair comparison."""
    suite = None if sweep.suite is None else SUITES[match_name("suite", sweep.suite, SUITES)]
    require(suite or sweep.profiles is not None, "name a suite, a sweep file or some profiles")
    profiles = suite.profiles if suite and sweep.profiles is None else sweep.profiles
    profiles = _names("profile", profiles)
    tier = match_name("tier", sweep.tier, TIERS)
    variants = {} if sweep.variants is None else sweep.variants
    refusals: dict[str, list[str]] = {}
    skipped: tuple[type[InputError], ...] = (Refusal,)
    if (teachers := sweep.teachers) is None and not variants:  # Listing them all loads torch.
        teachers = _default_teachers(suite, tier, profiles, refusals)
        skipped = (Refusal, MissingExtra)
    teachers = entrants([] if teachers is None else _names("teacher", teachers), variants)
    axes = _Axes(sweep)
    axes.bind("profile", profiles)
    axes.bind("teacher", (entrant.teacher for entrant in teachers))
    arenas = list(_arenas(sweep, suite, profiles, axes, refusals))
    axes.bind("student", (arena.student for arena in arenas))
    engines = [engine for arena in arenas for engine in arena.engines]
    require(engines or sweep.engine is None, f"{profiles[0]} has no choice of engine")
    engine = None if sweep.engine is None else match_name("engine", sweep.engine, engines)
    steps = convert(sweep.steps, int | None, "steps")
    evaluations = convert(sweep.evaluations, int | None, "evaluations")
    version = convert(sweep.profile_version, int | None, "profile_version")
    levels = None if sweep.knowledge is None else _as_list(sweep.knowledge, "knowledge")
    shared = partial(
        configure,
        count_scouting=match_name("kind of steps", sweep.equal, ("total", "trained")) == "total",
        smoke=tier == "smoke",
    )

    points = cache(lambda owner, name: list(axes.points(owner, name)))
    cells = [
        (
            arena,
            entrant,
            read_seeds(arena.tier.seeds if sweep.seeds is None else sweep.seeds),
            (
                [entrant.knowledge] if entrant.knowledge else levels or arena.tier.knowledge,
                [{**point, **entrant.settings} for point in points("teacher", entrant.teacher)],
                points("student", arena.student),
            ),
        )
        for arena, entrant in product(arenas, teachers)
    ]
    count = sum(len(seeds) * math.prod(map(len, choices)) for _, _, seeds, choices in cells)
    check_size(count)

    found: dict[str, tuple[RunConfig, Sequence[int]]] = {}
    for arena, entrant, seeds, choices in cells:
        for level, for_teacher, for_student in product(*choices):
            try:
                config = shared(
                    arena.profile,
                    entrant.teacher,
                    arena.student,
                    profile_version=arena.tier.profile_version if version is None else version,
                    knowledge=level,
                    engine=engine if engine in arena.engines else arena.tier.engine,
                    steps=arena.tier.steps if steps is None else steps,
                    evaluations=arena.tier.evaluations if evaluations is None else evaluations,
                    settings=_prefixed(
                        profile=arena.settings, teacher=for_teacher, student=for_student
                    ),
                    defaults=arena.tier.settings,
                )
                twin = found.get(config.identity, [config])[0].label
                message = f"variants {twin!r} and {entrant.label!r} are the same run"
                require(twin in (None, entrant.label), message)
                found[config.identity] = replace(config, label=entrant.label), seeds
            except skipped as refusal:
                _note(refusals, refusal, [arena.profile])
    if not found:
        raise InputError(next(iter(refusals)))
    root = Path(sweep.out).expanduser()
    groups = [[replace(config, seed=seed) for seed in seeds] for config, seeds in found.values()]
    runs = as_begun(groups, root)
    runs.sort(key=lambda config: config.seed)
    runs = shard_of(runs, sweep.shard) if sweep.shard else runs
    return Plan(runs, root, sweep.options, refusals).located()


def shard_of(runs: list[RunConfig], shard: str) -> list[RunConfig]:
    """The runs of shard "I/N", where I counts from 1."""
    index, slash, count = (part.strip() for part in str(shard).partition("/"))
    is_valid = slash and index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)
    require(is_valid, f"a shard is I/N with I from 1 to N, such as 2/8, not {shard!r}")
    return runs[int(index) - 1 :: int(count)]
