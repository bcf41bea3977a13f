"""Does a teacher or a student keep the contract that runs and wrappers rely on?"""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any

from threadpoolctl import threadpool_limits

from teachbench import plugins
from teachbench.benchmarks.training import saving
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.conformance import checks, student_checks
from teachbench.conformance.verdict import Finding, Verdict, findings_of
from teachbench.errors import InputError, require
from teachbench.settings import resolve_settings
from teachbench.storage import store
from teachbench.students import Student, student_class
from teachbench.tasks import TaskSpace
from teachbench.teachers import Teacher, teacher_class

_TOY_CUBES, _TOY_EPISODES = 5, 4000
_NO_TOY = "No toy score until the checks pass."


def run_checks(subject: checks.TeacherSubject) -> tuple[Finding, ...]:
    skipped = checks.ADVISORY if subject.own_space else ()
    return findings_of(checks, subject, checks.ADVISORY, skipped)


@contextmanager
def _as_in_a_run() -> Iterator[None]:
    """Limit to one thread, and restore the global generators afterwards."""
    callers_generators = saving.global_generators()
    try:
        with threadpool_limits(1):
            yield
    finally:
        saving.set_global_generators(*callers_generators)


def _refuse_bad_settings(subject: checks.TeacherSubject | student_checks.StudentSubject) -> None:
    """Raise an InputError from building the subject, and leave other errors to the checks."""
    try:
        subject.trial()
    except Exception as error:
        if isinstance(error, InputError):
            raise


def _toy_score(teacher: Any, settings: dict[str, Any]) -> float:
    given = {f"teacher.{name}": value for name, value in settings.items()}
    given["profile.cubes_per_dim"] = _TOY_CUBES
    config = configure("toy", teacher, steps=_TOY_EPISODES, evaluations=1, settings=given)
    require("classroom" not in config.requirements(), "it needs a classroom of earlier runs")
    with tempfile.TemporaryDirectory() as root:
        return json.loads((Run(config).execute(Path(root)) / store.RESULT).read_bytes())["score"]


def _toy(teacher: Any, settings: dict[str, Any]) -> str:
    try:
        score = _toy_score(teacher, settings)
    except Exception as error:
        return f"No toy score: {plugins.explain(error)}."
    return (
        f"Toy: {score:.0f}% mastered, against Random's {_toy_score('random', {}):.0f}% "
        f"({_TOY_CUBES**2} cubes, {_TOY_EPISODES} episodes, one seed)."
    )


def check_teacher(
    teacher: str | type[Teacher], *, space: TaskSpace | None = None, **settings: Any
) -> Verdict:
    """Check that a teacher keeps the contract that runs and wrappers rely on.

    Args:
        teacher: A class, a name or `file.py:Class`.
        space: Where it is tried. Without one, Stump Tracks' box of height and spacing, or a
            small maze for a teacher that needs one.
        **settings: The teacher's settings.
    """
    require(not isinstance(teacher, Teacher), "give check_teacher the class, not an instance")
    require(isinstance(space, TaskSpace | None), "space must be a task space, such as a BoxSpace")
    cls = teacher_class(teacher)
    subject = checks.TeacherSubject(cls, resolve_settings(cls, settings, "teacher"), space)
    with _as_in_a_run():
        if settings:
            _refuse_bad_settings(subject)
        findings = run_checks(subject)
        is_sound = all(finding.status != "FAIL" for finding in findings)
        toy = _toy(teacher, settings) if is_sound else _NO_TOY
    return Verdict(teacher if isinstance(teacher, str) else cls.__name__, findings, toy)


def check_student(student: str | type[Student], **settings: Any) -> Verdict:
    """Check that a student keeps the contract that runs rely on.

    Args:
        student: A class, a name or `file.py:Class`.
        **settings: The student's settings. Small rollouts and warm-ups make the checks quick.
    """
    require(not isinstance(student, Student), "give check_student the class, not an instance")
    cls = student_class(student)
    subject = student_checks.StudentSubject(cls, resolve_settings(cls, settings, "student"))
    with _as_in_a_run():
        if settings:
            _refuse_bad_settings(subject)
        findings, toy = findings_of(student_checks, subject), _NO_TOY
        if all(finding.status != "FAIL" for finding in findings):
            after, before = (fmean(each.returns()) for each in (subject.reference, subject.trial()))
            toy = (
                f"Toy: {after:.0%} of its actions are right after {subject.budget:,} steps, "
                f"against {before:.0%} at the start (one seed)."
            )
    return Verdict(student if isinstance(student, str) else student.__name__, findings, toy)
