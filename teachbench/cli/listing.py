"""The command `list`."""

import inspect
import re
from argparse import Namespace
from typing import Any

from teachbench.analysis.verdicts import FAILING
from teachbench.benchmarks.parts import added_switches, canonical, factory
from teachbench.benchmarks.profiles.suites import SUITES
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.cli.printing import print_table
from teachbench.declare import declared_ranges
from teachbench.errors import match_name
from teachbench.names import REGISTRIES, TEACHERS
from teachbench.settings import resolve_settings, setting_names
from teachbench.teachers import Teacher

_ENVIRONMENTS = {"toy": "toy", "walker": "baseline", "maze": "maze"}
_MARK = "*"


def _summary(thing: Any) -> str:
    return (inspect.getdoc(thing) or "").partition("\n")[0]


def _entry(owner: str, name: str) -> tuple[str, str]:
    fails = owner == "profile" and name in FAILING
    return name, _summary(factory(owner, name)) + f" {_MARK}" * fails


def show(parsed: Namespace) -> None:
    if parsed.part:
        _show_settings(parsed.part)
        return
    for owner, registry in REGISTRIES.items():
        print(f"{owner.capitalize()}s")
        print_table([_entry(owner, name) for name in registry.references], "  ")
        if owner == "profile":
            print(
                f"{_MARK} Version 1 fails a test of a challenge, and may not tell teachers apart."
            )
        print()
    print("Suites")
    rows = [(name, f"v{suite.version}", suite.summary) for name, suite in SUITES.items()]
    print_table(rows, "  ")
    print("\nWhere each teacher runs, with the least knowledge that it needs")
    _show_matrix()
    print("\n`teachbench list NAME` shows the settings of a teacher, student or profile.")


def _show_matrix() -> None:
    rows = [["", *_ENVIRONMENTS, "knowledge"]]
    reasons: list[str] = []
    for teacher in TEACHERS.references:
        cells, level = [], "-"
        for profile in _ENVIRONMENTS.values():
            try:
                level = configure(profile, teacher).shown_knowledge()
                cells.append("runs")
            except Refusal as refusal:
                reason = str(refusal).removeprefix(f"{teacher} ")
                reasons += [] if reason in reasons else [reason]
                cells.append(f"refused ({reasons.index(reason) + 1})")
        rows.append([teacher, *cells, level])
    print_table(rows, "  ")
    for number, reason in enumerate(reasons, start=1):
        print(f"  ({number}) It {reason}.")


def _owner(name: str) -> str:
    if ":" in name:
        thing = REGISTRIES["profile"].load(name)  # Any of them loads a reference.
        if not isinstance(thing, type):
            return "profile"
        return "teacher" if issubclass(thing, Teacher) else "student"
    owners = {
        each: owner
        for owner, registry in REGISTRIES.items()
        for each in (*registry.references, *registry.aliases)
    }
    return owners[match_name("teacher, student or profile", name, owners)]


def _description(thing: Any) -> str:
    """Return a part's docstring, with its bases' lines for the settings that it inherits."""
    text = inspect.getdoc(thing) or ""
    for base in getattr(thing, "__mro__", ())[1:]:
        inherited = inspect.cleandoc(base.__doc__ or "")
        for line, name in re.findall(r"(\n    (\w+): .*(?:\n        .*)*)", inherited):
            if name in setting_names(thing) and f"\n    {name}: " not in text:
                text += line if "\nArgs:" in text else f"\n\nArgs:{line}"
    return text


def _show_settings(name: str) -> None:
    owner = _owner(name)
    thing = factory(owner, canonical(owner, name))
    print(f"{_description(thing) or name}\n")
    if owner == "profile" and name in FAILING:
        failed = ", ".join(FAILING[name].failed)
        print(f"Of the four tests of a challenge, version 1 fails: {failed}.\n")
    switches = dict.fromkeys(added_switches(owner, thing), False)
    defaults = resolve_settings(thing, {}, owner) | switches
    ranges = declared_ranges(thing)
    rows = [(f"{owner}.{key}", value, ranges.get(key, "")) for key, value in defaults.items()]
    if presets := getattr(thing, "presets", None):
        rows.append((f"{owner}.preset", "", f"one of {', '.join(presets)}"))
    print_table(rows or [("It has no settings.", "", "")], "  ")
