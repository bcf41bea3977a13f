"""Bring up to date the fields that releases 0.1.0 and 0.2.0 stored for teachers and their parts.

A pickle holds the fields as objects, and a state holds them as plain data. The same steps serve
both: `load` turns a field into an object, and `dump` turns it back.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

from teachbench.plugins import is_ours
from teachbench.registry import import_object

# Each of these lists had the name of a setting.
_RENAMED_LISTS = {"ArmTeacher": ("arms", "arm_items"), "Procurl": ("targets", "target_tasks")}
# Earlier releases left these out until they were used. They stored neither `window` nor `order`.
_ADDED: dict[str, tuple[str, dict[str, Any]]] = {
    "Staged": ("window", {"retrospect": None, "hardest": None, "frozen_at": 0}),
    "Reverse": ("window", {"own": None}),
    "BalancedFilter": ("order", {"rewards": (), "source": None}),
}


def _part(name: str, *arguments: Any, **fields: Any) -> Any:
    part = import_object(f"teachbench.teachers.parts:{name}")(*arguments)
    vars(part).update(fields)
    return part


def upgrade_fields(
    owner: Any,
    stored: dict[str, Any],
    load: Callable[[Any], Any] = lambda value: value,
    dump: Callable[[Any], Any] = lambda value: value,
) -> dict[str, Any]:
    """Return the fields of `owner` under their present names, and inside their present parts."""
    classes = {base.__name__ for base in type(owner).__mro__ if is_ours(base)}
    fields = dict(stored)

    def take(name: str) -> Any:
        return load(fields.pop(name))

    def setting(name: str) -> Any:
        return load(fields[name]) if name in fields else getattr(owner, name)

    for name in classes & _RENAMED_LISTS.keys():
        old, new = _RENAMED_LISTS[name]
        if isinstance(fields.get(old), list):
            fields[new] = fields.pop(old)
    for name in classes & _ADDED.keys():
        marker, added = _ADDED[name]
        if marker not in fields:
            fields = {key: dump(getattr(owner, key, added[key])) for key in added} | fields
    if "Snapshot" in classes and "cluster_count" in fields:
        fields["snapshots"] = fields["clusters"]
        fields["clusters"] = fields.pop("cluster_count")
    if "Replay" in classes and hasattr(owner, "score"):  # Only a pickle has to supply it.
        fields.pop("score", None)
    if "StageSchedule" in classes and "issued" in fields:
        fields.setdefault("returned", fields["issued"])
    if "ProbeSettings" in classes and "owed" in fields:
        ratio = 1 / setting("replay_probability") - 1
        fields["scouting"] = dump(_part("ProbeBudget", ratio, owed=take("owed")))
    if "EditSettings" in classes and "owed_to_mutants" in fields:
        arguments = map(setting, ("batch", "edit_probability", "parents"))
        replayed = take("replayed")
        editor = _part("Editor", *arguments, replayed.maxlen // setting("batch"), replayed=replayed)
        editor.budget.owed = take("owed_to_mutants")
        fields["editor"] = dump(editor)
    if "BalancedFilter" in classes and "trials" in fields:
        fields["visits"] = dump(_part("Visits", setting("attempts"), returned=take("trials")))
    if "Nurl" in classes and "failures" in fields:
        returned = {tag: [False] * count for tag, count in take("failures").items()}
        fields["visits"] = dump(_part("Visits", setting("attempts"), returned=returned))
    if "ReinforceAda" in classes and "playing" in fields:
        fields["round"] = dump(_part("Visits", setting("attempts"), to_issue=take("playing")))
    if "Ascent" in classes and fields.keys().isdisjoint(("sights", "lowest")):
        recent = take("recent")
        recent = deque(((*episode, 0.0) for episode in recent), recent.maxlen)
        sights = import_object("teachbench.teachers.common.rarity:Rarity")()
        fields |= {"recent": dump(recent), "sights": dump(sights), "lowest": 0.0}
    return fields
