"""`check_teacher`: does a teacher keep the contract that runs and wrappers rely on?"""

import html
import json
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from threadpoolctl import threadpool_limits

from teachbench import plugins
from teachbench.benchmarks.training import saving
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.conformance import checks
from teachbench.errors import InputError, require
from teachbench.settings import resolve_settings
from teachbench.storage import store
from teachbench.tasks import TaskSpace
from teachbench.teachers import Teacher, teacher_class

_TOY_CUBES, _TOY_EPISODES = 5, 4000
_COLOURS = {"ok": "#009e73", "FAIL": "#d55e00", "note": "#b8860b", "skip": "#888"}


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "FAIL", "note", "skip"]
    claim: str
    detail: str = ""
    advice: str = ""


@dataclass(frozen=True, repr=False)
class Verdict:
    teacher: str
    findings: tuple[Finding, ...]
    toy: str

    @property
    def failures(self) -> list[str]:
        """The names of the checks that failed."""
        return [finding.check for finding in self.findings if finding.status == "FAIL"]

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def _headline(self) -> str:
        count = f"{len(self.failures)} of {len(self.findings)} checks"
        return f"{self.teacher} " + ("passed" if self.passed else f"failed {count}")

    def __repr__(self) -> str:
        lines = []
        for finding in self.findings:
            lines.append(f"{finding.status:<5} {finding.claim}")
            for text in (finding.detail, finding.advice):
                pieces = textwrap.wrap(text, 84, break_long_words=False, break_on_hyphens=False)
                lines += [" " * 8 + piece for piece in pieces]
        return "\n".join([*lines, "", f"{self._headline()}.", self.toy])

    def _repr_html_(self) -> str:
        rows = []
        for each in self.findings:
            texts = [html.escape(text) for text in (each.detail, each.advice) if text]
            notes = [f"<br><small>{text}</small>" for text in texts]
            rows.append(
                f'<tr><td style="color:{_COLOURS[each.status]}"><b>{each.status}</b></td>'
                f'<td style="text-align:left">{html.escape(each.claim)}{"".join(notes)}</td></tr>'
            )
        summary = f"<b>{html.escape(self._headline())}.</b><br>{html.escape(self.toy)}"
        return f"<table>{''.join(rows)}</table><p>{summary}</p>"


def run_checks(subject: checks.Subject) -> tuple[Finding, ...]:
    findings: list[Finding] = []
    failed: set[checks.Check] = set()
    for check in checks.CHECKS:
        claim, _, advice = " ".join(str(check.__doc__).split()).partition(". ")
        name, is_advisory = check.__name__, check in checks.ADVISORY
        is_blocked = failed & {*checks.GATES, *checks.PREREQUISITES.get(check, ())}
        if is_blocked or (is_advisory and subject.own_space):
            findings.append(Finding(name, "skip", claim))
            continue
        try:
            findings.append(Finding(name, "ok", claim, check(subject) or ""))
        except Exception as error:
            failed.add(check)
            detail = " ".join([plugins.explain(error), *getattr(error, "__notes__", ())])
            findings.append(Finding(name, "note" if is_advisory else "FAIL", claim, detail, advice))
    return tuple(findings)


def _refuse_bad_settings(subject: checks.Subject) -> None:
    """A setting out of range is the caller's mistake. Any other error is left to the checks."""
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
        space: Where it is tried. Without one, Stump Tracks' box of height and spacing.
        **settings: The teacher's settings.
    """
    require(not isinstance(teacher, Teacher), "give check_teacher the class, not an instance")
    require(isinstance(space, TaskSpace | None), "space must be a task space, such as a BoxSpace")
    cls = teacher_class(teacher)
    subject = checks.Subject(cls, resolve_settings(cls, settings, "teacher"), space)
    callers_generators = saving.global_generators()
    try:
        with threadpool_limits(1):
            if settings:
                _refuse_bad_settings(subject)
            findings = run_checks(subject)
            is_sound = all(finding.status != "FAIL" for finding in findings)
            toy = _toy(teacher, settings) if is_sound else "No toy score until the checks pass."
    finally:
        saving.set_global_generators(*callers_generators)
    return Verdict(teacher if isinstance(teacher, str) else cls.__name__, findings, toy)
