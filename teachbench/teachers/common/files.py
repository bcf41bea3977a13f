"""A teacher alone in a file: the archive of a checkpoint, with the recipe that makes it again."""

import os
import pickle
import sys
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle

from teachbench.errors import InputError, require
from teachbench.migrations.defaults import FORMER_DEFAULTS
from teachbench.migrations.teachers import make_for_state, read_first_format
from teachbench.names import TEACHERS
from teachbench.plugins import is_ours
from teachbench.pools import PoolSpace, difficulty_scale
from teachbench.scales import scales_of
from teachbench.settings import declared_files
from teachbench.state import PickledObjects, export, pickling_into, restore
from teachbench.storage import checkpoint, pickles
from teachbench.tasks import BoxSpace, Point, TaskSpace

_NAMES = {reference: name for name, reference in TEACHERS.entries.items()}


def _space_data(space: TaskSpace | None) -> Any:
    if type(space) is BoxSpace:
        bounds = zip(space.names, zip(space.low, space.high, strict=True), strict=True)
        return {"bounds": {**dict(bounds), **scales_of(space.names)}}
    if type(space) is PoolSpace:
        parts = "items", "difficulties", "features", "groups", "rows"
        return {name: getattr(space, name) for name in parts} | {"of": _space_data(space.within)}
    return space


def _space_of(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    if "bounds" in data:
        return BoxSpace(**data)
    return PoolSpace(within=_space_of(data.pop("of")), **data)


def _recipe(teacher: Any) -> dict[str, Any]:
    """What `make_teacher` needs to make it again, and the state to give it then."""
    cls, knowledge = type(teacher), teacher.knowledge
    derived = difficulty_scale(teacher.space, knowledge.easy_start)
    if "difficulty" in teacher.requires and knowledge.difficulty == derived:
        knowledge = replace(knowledge, difficulty=None)
    if is_point := isinstance(knowledge.easy_start, Point):
        knowledge = replace(knowledge, easy_start=tuple(knowledge.easy_start))
    made = {
        "name": _NAMES.get(f"{cls.__module__}:{cls.__name__}", cls),
        "space": _space_data(teacher.space),
        "knowledge": knowledge,
        "start_is_point": is_point,
        **teacher._made_with,
    }
    # What a table holds is in our teachers' state, so its file need not be there at loading.
    tables = [key for key, file in declared_files(cls).items() if file.kind == "table"]
    made["settings"] = made["settings"] | dict.fromkeys(tables if is_ours(cls) else ())
    return {"made": export(made), "state": teacher.get_state()}


def _context(tree: dict[str, Any]) -> bytes:
    """Return what the signature covers. The word keeps a run's pickle from passing as one."""
    return pickles.outline(["teacher", tree])


def _archive(teacher: Any, tree: dict[str, Any], objects: list[Any]) -> dict[str, Any]:
    # No other process could import a `file.py:Class` by its module's name.
    home = sys.modules.get(type(teacher).__module__)
    if home and home.__spec__ is None and home.__name__ != "__main__":
        cloudpickle.register_pickle_by_value(home)
    outside = {"services": teacher.services}
    pickled = pickles.dump(objects, outside, _context(tree)) if objects else None
    return {"teacher": tree, "pickle": pickled}


def _contents(teacher: Any, slots: Any) -> dict[str, Any]:
    """A user's teacher is pickled in one piece, so that what its attributes share stays shared."""
    try:
        if not (is_ours(type(teacher)) and teacher._made_with):
            return _archive(teacher, {}, [teacher, slots])
    except pickle.PicklingError, TypeError:
        if not teacher._made_with:
            raise
    to_pickle = PickledObjects([], pickles_unknown=True)
    with pickling_into(to_pickle):
        tree = _recipe(teacher) | {"slots": export(slots)}
    return _archive(teacher, tree, to_pickle.kept)


def write_teacher(teacher: Any, place: str | os.PathLike[str], slots: Any = None) -> None:
    """Write a teacher, and with it the `slots` of a BatchedCurriculum, which hold its tasks."""
    path = Path(place).expanduser()
    try:
        contents = _contents(teacher, slots)
        path.parent.mkdir(parents=True, exist_ok=True)
        checkpoint.write(path, contents, zipfile.ZIP_DEFLATED)
    except (pickle.PicklingError, TypeError) as error:
        remedy = "list that in `transient`, and make the teacher with make_teacher"
        raise InputError(f"{type(teacher).__name__} cannot be saved ({error}): {remedy}") from None
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def read_teacher(
    place: str | os.PathLike[str], make: Callable[..., Any], trust: bool
) -> tuple[Any, Any]:
    """Return the teacher, and the slots that were written with it or None."""
    path = Path(place).expanduser()
    try:
        contents, signed = read_first_format(path) or (checkpoint.read(path), None)
        tree, pickled = contents["teacher"], contents["pickle"]
    except InputError:  # It is from a later release.
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, EOFError:
        raise InputError(f"{path} is damaged, or was not written by teacher.save") from None
    remedy = "allow it with load_teacher(path, trust=True)"
    if pickled is not None and not trust:
        pickles.require_own(pickled, signed or _context(tree), path, remedy)
    objects = [] if pickled is None else pickles.load(pickled, {"services": None})
    if "made" not in tree:
        require(objects, f"{path} is damaged: it holds no teacher")
        return objects[0], objects[1] if len(objects) > 1 else None
    with pickling_into(PickledObjects(objects)):
        made = restore(tree["made"])
        name, space, knowledge = made["name"], _space_of(made["space"]), made["knowledge"]
        # `save` writes a built-in name or pickles the class, so a reference is someone else's.
        is_reference = isinstance(name, str) and ":" in name
        require(trust or not is_reference, f"loading {path} executes {name!r}; {remedy}")
        if made["start_is_point"]:
            knowledge = replace(knowledge, easy_start=Point(knowledge.easy_start))
        settings = FORMER_DEFAULTS.get(name, {}) | made["settings"]
        teacher = make_for_state(
            lambda known: make(name, space, made["seed"], known, settings), knowledge, space
        )
        teacher.set_state(tree["state"])
        return teacher, restore(tree.get("slots"))
