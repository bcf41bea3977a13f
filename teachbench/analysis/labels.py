"""Which runs belong together, and what they are called.

A run's configuration has three parts. The teacher, its settings and its knowledge make its
*label*. The seed is what statistics range over. All the rest is its *challenge*.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

from teachbench.analysis.defaults import teacher_changes
from teachbench.analysis.runs import StoredRun, frozen
from teachbench.migrations.defaults import FORMER_DEFAULTS, FORMER_RELEASE

Settings = Mapping[str, Any]
_MOST_SHOWN = 3
_FOREMOST = ("smoke", "validation", "preset")
_ABSENT = "unset"
PRIVILEGE_COLUMNS = {
    "label": "privileged",
    "first": "first_privileged",
    "second": "second_privileged",
}
"""For each column that names teachers, the one that says which are privileged."""


def count_text(count: float) -> str:
    """Format a count briefly, such as 6M."""
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if count >= size:
            return f"{count / size:.3g}{unit}"
    return f"{count:.3g}" if count >= 0 else "–"


def differing(group: Iterable[Settings]) -> list[str]:
    """The keys whose values are not the same throughout."""
    group = list(group)
    # Counting is several times faster than asking each of thousands of runs for each key.
    counts = Counter(chain.from_iterable(settings.items() for settings in group))
    varied = {key for (key, value), n in counts.items() if n < len(group) and value != _ABSENT}
    return [key for key in dict.fromkeys(key for key, _ in counts) if key in varied]


def grouped(items: Iterable[Any], key: Callable[[Any], Hashable]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def signature(settings: Settings) -> frozenset[tuple[str, Any]]:
    return frozenset(settings.items())


def setting_text(key: str, value: Any) -> str:
    if key == "budget":
        return f"steps={count_text(value) if float(f'{value:.3g}') == value else value}"
    if key == "knowledge":
        return f"{value} knowledge"
    return f"{key.removeprefix('teacher.').removeprefix('profile.')}={value}"


def _distinguishing_keys(group: Sequence[Settings]) -> tuple[list[str], bool]:
    """Return enough keys to tell the settings apart, and whether no other key differs."""
    keys = differing(group)
    shown = sorted(keys, key=lambda key: (not key.endswith(_FOREMOST), "." in key))
    for key in reversed(shown.copy()):
        rest = [other for other in shown if other != key]
        apart = {tuple(settings.get(other, _ABSENT) for other in rest) for settings in group}
        if len(shown) > _MOST_SHOWN and len(apart) == len(group):
            shown = rest
    return shown, len(shown) == len(keys)


def _names(parts: Sequence[Settings], head: Callable[[Settings], str]) -> list[str]:
    """Name each group of settings, so that only equal ones share a name."""
    names: dict[Hashable, str] = {}
    for name, group in grouped({signature(part): part for part in parts}.values(), head).items():
        keys, complete = _distinguishing_keys(group)
        for part in group:
            words = [setting_text(key, part.get(key, _ABSENT)) for key in keys]
            text = f"{name} ({', '.join(words if complete else [*words, '…'])})" if keys else name
            while text in names.values():  # 1 and "1" print alike.
                text += "′"
            names[signature(part)] = text
    return [names[signature(part)] for part in parts]


def _of_teacher(key: str) -> bool:
    return key.startswith("teacher") or key == "knowledge"


def _teacher_parts(runs: Sequence[StoredRun]) -> list[dict[str, Any]]:
    """Return each run's teacher settings, with low knowledge throughout if a profile needs it."""
    parts = {run: {key: x for key, x in run.settings.items() if _of_teacher(key)} for run in runs}
    for group in grouped(runs, lambda run: signature(parts[run] | {"knowledge": None})).values():
        by_profile = grouped(group, lambda run: run.settings["profile"]).values()
        levels = [{run.settings["knowledge"] for run in own} for own in by_profile]
        if any("low" in own and "no" not in own for own in levels):
            for run in (run for run in group if "low" in run.levels):
                parts[run]["knowledge"] = "low"
    return [parts[run] for run in runs]


def teacher_labels(runs: Sequence[StoredRun]) -> list[str]:
    parts = _teacher_parts(runs)
    # One run's alias names all with its settings, such as seeds that were added without it.
    aliases = {
        signature(part): run.alias for part, run in zip(parts, runs, strict=True) if run.alias
    }
    variants = {signature(part): part for part in parts}
    heads = {key: aliases.get(key) or part["teacher"] for key, part in variants.items()}
    for name, former in FORMER_DEFAULTS.items():
        old = teacher_changes(
            {"teacher": name} | {f"teacher.{x}": frozen(former[x]) for x in former}
        )
        changes = {key: teacher_changes(variants[key]) for key in heads if heads[key] == name}
        # Beside a third variant, as in a grid, the settings themselves say more.
        if all(own in ({}, old) for own in changes.values()):
            heads |= {key: f"{name}, {FORMER_RELEASE}" for key in changes if changes[key]}
    return _names(parts, lambda part: heads[signature(part)])


def marked(label: str, privileged: bool) -> str:
    """Return a label as readers see it."""
    return label + " [privileged]" * bool(privileged)


def challenge_settings(run: StoredRun) -> dict[str, Any]:
    return {
        key: value
        for key, value in run.settings.items()
        if not (_of_teacher(key) or key == "seed" or key in run.pooled_over)
    } | {"pooled_over": run.pooled_over}


def _apart_from_student(part: Settings) -> dict[str, Any]:
    return {key: value for key, value in part.items() if not key.startswith("student")}


def challenge_labels(runs: Sequence[StoredRun]) -> list[str]:
    parts = {run: challenge_settings(run) for run in runs}
    # Pooled students each bring their own settings. Those that vary for one student still count.
    for group in grouped(
        (run for run in runs if "student" in run.pooled_over),
        lambda run: (run.settings["student"], signature(_apart_from_student(parts[run]))),
    ).values():
        varied = differing(parts[run] for run in group)
        for run in group:
            kept = {key: parts[run].get(key, _ABSENT) for key in varied}
            parts[run] = _apart_from_student(parts[run]) | kept
    return _names(
        list(parts.values()),
        lambda part: f"{part['profile']} · {part.get('student', 'pooled students')}",
    )


def short_names(challenges: Sequence[str]) -> list[str]:
    """Drop the student from the challenges' names, if all have the same one."""
    students = {name.partition(" · ")[2].partition(" (")[0] for name in challenges if " · " in name}
    said = f" · {students.pop()}" if len(students) == 1 else ""
    return [name.replace(said, "", 1) for name in challenges]


def distinguishing_columns(runs: Sequence[StoredRun]) -> list[str]:
    """Every setting of a profile, and each other setting that tells two runs apart."""
    everything = [run.settings for run in runs]
    keys = [key for settings in everything for key in settings if key.startswith("profile.")]
    keys += [key for key in differing(everything) if "." not in key]
    for owner in ("teacher", "student"):
        for group in grouped(everything, itemgetter(owner)).values():
            keys += [key for key in differing(group) if key.startswith(f"{owner}.")]
    return list(dict.fromkeys(keys))
