"""Named variants of a teacher, each with settings of its own."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from teachbench.benchmarks.parts import canonical, settable
from teachbench.errors import checked_label, located, match_name, require

_EXAMPLE = "{'no replay': {'teacher': 'plr', 'replay_probability': 0}}"


class Entrant(NamedTuple):
    """A teacher as a sweep enters it. What a variant says wins over the sweep's own settings."""

    teacher: str
    label: str | None = None
    settings: Mapping[str, Any] = {}
    knowledge: str | None = None


def _variant(label: str, written: Any, teachers: Sequence[str]) -> Entrant:
    require(isinstance(written, Mapping), f"it must hold a teacher and settings, as in {_EXAMPLE}")
    given = dict(written)
    require("teacher" in given or len(teachers) == 1, "it needs the key `teacher`")
    teacher = canonical("teacher", given.pop("teacher")) if "teacher" in given else teachers[0]
    knowledge, settings = given.pop("knowledge", None), {}
    for key, value in given.items():
        is_other = str(key).startswith(("student", "profile")) and (
            "." in key or key in ("student", "profile")
        )
        require(not is_other, f"{key} would make another challenge: vary it in the grid")
        name = str(key).removeprefix("teacher.")
        name = match_name("teacher setting", name, settable("teacher", teacher))
        require(name not in settings, f"{name} is given twice")
        settings[name] = value
    return Entrant(teacher, label, settings, knowledge)


def entrants(teachers: Sequence[str], variants: Any) -> list[Entrant]:
    """The teachers as they are, and then the variants."""
    require(isinstance(variants, Mapping), f"variants must be a dict such as {_EXAMPLE}")
    found = [Entrant(teacher) for teacher in teachers]
    for label, written in variants.items():
        with located(f"variant {label!r:.60}"):
            found.append(_variant(checked_label(label), written, teachers))
    return found
