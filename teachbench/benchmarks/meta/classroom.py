"""A results folder of ALP-GMM runs, read as a classroom for AGAIN and IN."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.profiles.base import Profile
from teachbench.errors import InputError, require
from teachbench.interfaces import Batch
from teachbench.names import TEACHERS
from teachbench.storage import store
from teachbench.storage.damage import reading
from teachbench.tasks import Task
from teachbench.teachers.common.lessons import Classroom, Fit, Graduate
from teachbench.teachers.numerics.mixture import Mixture


@dataclass(frozen=True)
class _Member:
    """A finished ALP-GMM run."""

    folder: Path
    description: dict[str, Any]
    milestones: list[int]
    traits: dict[str, Any]

    @property
    def config(self) -> dict[str, Any]:
        return self.description["config"]

    def fits(self, return_range: tuple[float, float]) -> list[Fit]:
        with reading(path := self.folder / store.SNAPSHOTS):
            low, high = return_range
            unit = 1 if self.config["teacher_settings"]["scale_returns"] else high - low
            lines = path.read_bytes().splitlines() if path.exists() else []
            return [
                Fit(
                    Mixture(*(np.array(fit[key]) for key in ("weights", "means", "covariances"))),
                    np.array(fit["progress"]) / unit,
                    np.interp(fit["window_returns"], return_range, (0, 1)),
                    np.array(fit["window_components"]),
                )
                for fit in (json.loads(line)["snapshot"] for line in lines)
            ]

    def scores(self, profile: Profile, tasks: list[Task]) -> np.ndarray:
        """Read its scaled returns, with shape (evaluations, pre-test tasks)."""
        path = self.folder / (store.EVALUATIONS if profile.measure else store.PRETESTS)
        mismatch = (
            f"the classroom's run {self.folder.name} has no scores on this profile's pre-test "
            "tasks: build the classroom with the same profile and settings"
        )
        require(path.is_file(), mismatch)
        with reading(path), path.open(encoding="utf-8") as file:
            header = file.readline().rstrip().split(",")
            names = ["return", "test_task", *(f"task.{name}" for name in tasks[0].names)]
            columns = [header.index(name) for name in names]
            table = np.loadtxt(file, delimiter=",", quotechar='"', usecols=columns, ndmin=2)
            asked = table[: int(table[:, 1].max()) + 1, 2:]
            require(np.array_equal(asked, [task.params for task in tasks]), mismatch)
            returns = table[:, 0].reshape(len(self.milestones), len(tasks))
        return np.interp(returns, profile.return_range, (0, 1))


def _joins_classrooms(teacher: str) -> bool:
    """Return whether its runs may be in a classroom. A name from a folder loads no user code."""
    cls = TEACHERS.load(teacher) if teacher in TEACHERS.entries else None
    return getattr(cls, "joins_classrooms", False)


def _members(place: str) -> list[_Member]:
    root, named = Path(place), f"the classroom {place!r}"
    require(root.is_dir(), f"{named} is not a folder" if root.exists() else f"{named} is not there")
    folders = store.run_folders(root)
    require(folders, f"{named} is empty: fill it with `teachbench sweep --teachers alp-gmm`")
    members, unfinished = [], []
    for folder in folders:
        description = store.read_run(folder, migrate=False)  # The digest covers it.
        if not _joins_classrooms(description["config"]["teacher"]):
            continue
        if (state := store.run_state(folder)[0]) != "finished":
            unfinished.append(f"{folder.name} is {state}")
            continue
        with reading(folder / store.RESULT):
            result = json.loads((folder / store.RESULT).read_bytes())
            milestones = [int(point["steps"]) for point in result["curve"]]
            members.append(_Member(folder, description, milestones, dict(result.get("traits", {}))))
    if unfinished:
        counts = f"{len(unfinished)} of its {len(unfinished) + len(members)} runs"
        raise InputError(f"{named} is unfinished in {counts}: {unfinished[0]}")
    require(members, f"{named} holds no runs of alp-gmm")
    return sorted(members, key=lambda member: json.dumps(member.config, sort_keys=True))


@lru_cache(maxsize=4096)
def _file_digest(path: Path, size: int, changed: int) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def digest(place: str) -> str:
    """Hash all that a teacher is shown of the classroom, wherever it lies."""
    whole = hashlib.sha256()
    for member in _members(place):
        whole.update(json.dumps(member.config, sort_keys=True).encode())
        for table in (store.SNAPSHOTS, store.PRETESTS, store.EVALUATIONS):
            if (path := member.folder.absolute() / table).exists():
                with reading(path):
                    whole.update(_file_digest(path, path.stat().st_size, path.stat().st_ctime_ns))
    return whole.hexdigest()[:10]


def with_folder(settings: dict[str, Any], place: str | None) -> dict[str, Any]:
    """Put this folder in a teacher's settings. A named classroom replaces one to be built."""
    size = None if place else settings["classroom_size"]
    return settings | {"classroom": place or None, "classroom_size": size}


def relocated(config: RunConfig, folder: Path) -> RunConfig:
    """Find a classroom that the sweep built beside the run's folder, if the results have moved."""
    place = Path(str(config.teacher_settings.get("classroom")))
    beside = folder.resolve().parent / place.name
    if "teacher_classroom" not in config.sources or place.exists() or not beside.is_dir():
        return config
    return replace(config, teacher_settings=config.teacher_settings | {"classroom": str(beside)})


def pretest_profile(config: RunConfig, profile: Profile) -> Profile | None:
    """Return the profile with its pre-test as the test, if this run may join a classroom."""
    if profile.pretest_tasks and _joins_classrooms(config.teacher):
        return replace(profile, test_tasks=profile.pretest_tasks, layouts=1)
    return None


def _pretest_steps(members: list[_Member], pretest: int, budget: int) -> int:
    if not pretest:
        return 0
    fewest = min(len(member.milestones) for member in members)
    require(
        pretest <= fewest,
        f"pretest={pretest} is beyond the classroom's {fewest} evaluations: lower teacher.pretest",
    )
    steps, *others = sorted({member.milestones[pretest - 1] for member in members})
    require(
        not others,
        f"the classroom mixes budgets: its students sat the pre-test at {steps:,} steps and at "
        f"{max([steps, *others]):,}",
    )
    require(
        steps < budget,
        f"the pre-test ends at step {steps:,}, as in the classroom, which leaves nothing of a "
        f"budget of {budget:,}: raise the steps or lower teacher.pretest",
    )
    return steps


def _space_text(space: Mapping[str, Any]) -> str:
    bounds = zip(space["names"], space["low"], space["high"], strict=True)
    return ", ".join(f"{name} {low:g} to {high:g}" for name, low, high in bounds)


def _pretest_tasks(teacher: Any, config: RunConfig, profile: Profile) -> list[Task]:
    """Return the tasks on which students are compared, or refuse the teacher's `prior`."""
    require(
        teacher.prior == "own" or not profile.permutation,
        f"{config.profile} shuffles its space anew for each seed, so it needs teacher.prior=own",
    )
    require(
        teacher.prior != "true" or profile.population,
        f"prior=true needs students that differ, and those of {config.profile} do not",
    )
    if teacher.prior in ("own", "random"):
        return []
    make = profile.test_tasks if profile.measure else profile.pretest_tasks
    if make is None:
        raise InputError(
            f"{config.profile} has no pre-test tasks to compare students on: "
            "set teacher.prior to own or random"
        )
    return make()


def _require_space(members: list[_Member], space: Mapping[str, Any], place: str) -> None:
    for member in members:
        with reading(member.folder / store.RUN):
            theirs = member.description["space"]
            require(
                theirs == space,
                f"the classroom {place!r} is from another task space: it has "
                f"{_space_text(theirs)}; this run has {_space_text(space)}",
            )


def _check_unbuilt(teacher: Any, config: RunConfig, profile: Profile) -> None:
    """Check what can be checked before the classroom is trained."""
    _pretest_tasks(teacher, config, profile)
    require(teacher.prior != "own", "prior=own needs teacher.classroom: the student's first run")
    require(
        teacher.pretest < config.evaluations,
        f"pretest={teacher.pretest} takes up all {config.evaluations} evaluations of the run",
    )


def admit(teacher: Any, config: RunConfig, profile: Profile, batch: Batch | None) -> None:
    """Hand the teacher its classroom, unless that is still to be built."""
    if (place := config.teacher_settings["classroom"]) is None:
        _check_unbuilt(teacher, config, profile)
        return
    members, seed, traits = _members(place), config.seed, profile.traits(config.seed)
    _require_space(members, teacher.space.describe(), place)
    tasks = _pretest_tasks(teacher, config, profile)
    if teacher.prior == "own":
        members = [each for each in members if (each.config["seed"], each.traits) == (seed, traits)]
        require(members, f"prior=own needs a run of the same student, seed {seed}, in {place!r}")
    pretest_steps = _pretest_steps(members, teacher.pretest, config.steps)
    if batch is None:  # Only the check reads every student's mixtures: a run needs few of them.
        for member in members:
            member.fits(profile.return_range)

    def graduate(member: _Member) -> Graduate:
        scores = member.scores(profile, tasks) if tasks else np.zeros((len(member.milestones), 0))
        return Graduate(
            run=member.folder.name,
            seed=member.config["seed"],
            read_fits=partial(member.fits, profile.return_range),
            traits=member.traits,
            pretest_scores=scores[teacher.pretest - 1],
            final_score=float(scores[-1].sum()),
        )

    def pretest() -> np.ndarray:
        if profile.measure:
            return np.interp(profile.measure(batch), profile.return_range, (0, 1))
        returns = {episode.task: episode.total_reward for episode in teacher.services.probe(tasks)}
        played = [returns.get(task, np.nan) for task in tasks]
        return np.interp(played, profile.return_range, (0, 1))

    graduates = [graduate(member) for member in members]
    teacher.join(
        Classroom(graduates=graduates, pretest_steps=pretest_steps, pretest=pretest, traits=traits)
    )
