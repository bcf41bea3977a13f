"""Handing AGAIN and IN their classroom, if it fits the run."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.meta.members import Member, joins_classrooms, members_of
from teachbench.benchmarks.profiles.base import Profile
from teachbench.errors import InputError, require
from teachbench.interfaces import Batch
from teachbench.storage import store
from teachbench.storage.damage import reading
from teachbench.tasks import Task
from teachbench.teachers.common.lessons import Classroom, Graduate


def with_folder(
    settings: dict[str, Any], place: str | None, otherwise: str | None = None
) -> dict[str, Any]:
    """Put this folder in a teacher's settings, in place of a classroom to be built.

    With neither, the folder is `otherwise`.
    """
    size = None if place else settings["classroom_size"]
    place = place or (otherwise if size is None else None)
    return settings | {"classroom": place, "classroom_size": size}


def relocated(config: RunConfig, folder: Path) -> RunConfig:
    """Find a classroom that the sweep built beside the run's folder, if the results have moved."""
    place = Path(str(config.teacher_settings.get("classroom")))
    beside = folder.resolve().parent / place.name
    if "teacher_classroom" not in config.sources or place.exists() or not beside.is_dir():
        return config
    return replace(config, teacher_settings=config.teacher_settings | {"classroom": str(beside)})


def pretest_profile(config: RunConfig, profile: Profile) -> Profile | None:
    """Return the profile with its pre-test as the test, if this run may join a classroom."""
    if profile.pretest_tasks and joins_classrooms(config.teacher):
        return replace(profile, test_tasks=profile.pretest_tasks, layouts=1)
    return None


def _pretest_steps(members: list[Member], pretest: int, budget: int) -> int:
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


def _require_space(members: list[Member], space: Mapping[str, Any], place: str) -> None:
    for member in members:
        with reading(member.folder / store.RUN):
            theirs = member.description["space"]
            require(
                theirs == space,
                f"the classroom {place!r} is from another task space: it has "
                f"{_space_text(theirs)}; this run has {_space_text(space)}",
            )


def _require_version(members: list[Member], version: int, place: str) -> None:
    for member in members:
        theirs = member.config["profile_version"]
        require(
            theirs == version,
            f"the classroom {place!r} sat the pre-test of the profile's version {theirs}, and this "
            f"run has version {version}: give --profile-version {theirs}, or another classroom",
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
    members, seed, traits = members_of(place), config.seed, profile.traits(config.seed)
    _require_space(members, teacher.space.describe(), place)
    tasks = _pretest_tasks(teacher, config, profile)
    if teacher.prior == "own":
        members = [each for each in members if (each.config["seed"], each.traits) == (seed, traits)]
        require(members, f"prior=own needs a run of the same student, seed {seed}, in {place!r}")
    if tasks and not profile.measure:
        _require_version(members, profile.version, place)
    pretest_steps = _pretest_steps(members, teacher.pretest, config.steps)
    if batch is None:  # Only the check reads every student's mixtures: a run needs few of them.
        for member in members:
            member.fits(profile.return_range)

    def graduate(member: Member) -> Graduate:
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
        episodes = teacher.services._pretest(tasks, profile.patience, profile.pretest_explores)
        returns = {episode.task: episode.total_reward for episode in episodes}
        played = [returns.get(task, np.nan) for task in tasks]
        return np.interp(played, profile.return_range, (0, 1))

    graduates = [graduate(member) for member in members]
    teacher.join(
        Classroom(graduates=graduates, pretest_steps=pretest_steps, pretest=pretest, traits=traits)
    )
