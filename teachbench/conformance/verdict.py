"""Running checks, and what they found."""

import html
import textwrap
from collections.abc import Callable, Collection
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

from teachbench import plugins

Check = Callable[[Any], str | None]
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
    """The name of what was checked, which may be a student."""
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


def findings_of(
    kit: ModuleType, subject: Any, advisory: Collection[Check] = (), skipped: Collection[Check] = ()
) -> tuple[Finding, ...]:
    """`kit` has the CHECKS, with their GATES and PREREQUISITES."""
    findings: list[Finding] = []
    failed: set[Check] = set()
    for check in kit.CHECKS:
        claim, _, advice = " ".join(str(check.__doc__).split()).partition(". ")
        name, is_advisory = check.__name__, check in advisory
        if check in skipped or failed & {*kit.GATES, *kit.PREREQUISITES.get(check, ())}:
            findings.append(Finding(name, "skip", claim))
            continue
        try:
            findings.append(Finding(name, "ok", claim, check(subject) or ""))
        except Exception as error:
            failed.add(check)
            detail = " ".join([plugins.explain(error), *getattr(error, "__notes__", ())])
            findings.append(Finding(name, "note" if is_advisory else "FAIL", claim, detail, advice))
    return tuple(findings)
