"""The parts of the command `list` that import teachers, which is slow."""

import inspect
import re
from typing import Any

from teachbench.benchmarks.parts import added_switches, canonical, factory
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.cli.printing import print_table
from teachbench.declare import declared_ranges
from teachbench.errors import match_name
from teachbench.extras import MissingExtra
from teachbench.names import REGISTRIES, TEACHERS
from teachbench.settings import resolve_settings, setting_names
from teachbench.teachers import Teacher

_ENVIRONMENTS = {"toy": "toy", "walker": "baseline", "maze": "maze", "prompts": "prompts-subjects"}


def show_matrix() -> None:
    print("Where each teacher runs, with the least knowledge that it needs")
    rows = [["", *_ENVIRONMENTS, "knowledge"]]
    reasons: list[str] = []
    for teacher in TEACHERS.references:
        cells, level = [], "-"
        for profile in _ENVIRONMENTS.values():
            try:
                level = configure(profile, teacher).shown_knowledge()
                cells.append("runs")
            except (Refusal, MissingExtra) as refusal:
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


def show_settings(name: str) -> None:
    owner = _owner(name)
    thing = factory(owner, canonical(owner, name))
    print(f"{_description(thing) or name}\n")
    switches = dict.fromkeys(added_switches(owner, thing), False)
    defaults = resolve_settings(thing, {}, owner) | switches
    defaults = {key: getattr(value, "__name__", value) for key, value in defaults.items()}
    ranges = declared_ranges(thing)
    rows = [(f"{owner}.{key}", value, ranges.get(key, "")) for key, value in defaults.items()]
    if presets := getattr(thing, "presets", None):
        rows.append((f"{owner}.preset", "", f"one of {', '.join(presets)}"))
    print_table(rows or [("It has no settings.", "", "")], "  ")
