"""A teacher alone in a file: a zip of JSON and arrays, and a pickle for what has no plain form."""

import io
import json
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
import numpy as np

from teachbench.errors import InputError, require
from teachbench.migrations.teachers import make_for_state
from teachbench.names import TEACHERS
from teachbench.plugins import is_ours
from teachbench.pools import PoolSpace, difficulty_scale
from teachbench.scales import scales_of
from teachbench.settings import declared_files
from teachbench.state import Aside, export, restore, setting_aside
from teachbench.storage import signatures, store
from teachbench.tasks import BoxSpace, Point, TaskSpace

FORMAT_VERSION = 1
_TREE, _PICKLE, _ARRAY_KEY = "teacher.json", "objects.pickle", "__array__"
_NAMES = {reference: name for name, reference in TEACHERS.entries.items()}


def _space_data(space: TaskSpace | None) -> Any:
    if type(space) is BoxSpace:
        bounds = zip(space.names, zip(space.low, space.high, strict=True), strict=True)
        return {"bounds": {**dict(bounds), **scales_of(space.names)}}
    if type(space) is PoolSpace:
        parts = "items", "difficulties", "features", "groups"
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


def _pickled(objects: list[Any], teacher: Any) -> bytes:
    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, item: Any) -> str | None:
            return "services" if item is not None and item is teacher.services else None

    # No other process could import a `file.py:Class` by its module's name.
    home, file = sys.modules.get(type(teacher).__module__), io.BytesIO()
    if home and home.__spec__ is None and home.__name__ != "__main__":
        cloudpickle.register_pickle_by_value(home)
    Pickler(file).dump(objects)
    return file.getvalue()


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, name: str) -> None:
        """The services stay behind."""


def _contents(teacher: Any) -> tuple[dict[str, Any], bytes | None]:
    """A user's teacher is pickled in one piece, so that what its attributes share stays shared."""
    try:
        if not (is_ours(type(teacher)) and teacher._made_with):
            return {}, _pickled([teacher], teacher)
    except (pickle.PicklingError, TypeError):
        if not teacher._made_with:
            raise
    aside = Aside([], takes_unknown=True)
    with setting_aside(aside):
        tree = _recipe(teacher)
    return tree, _pickled(aside.kept, teacher) if aside.kept else None


def write_teacher(teacher: Any, place: str | os.PathLike[str]) -> None:
    path, arrays = Path(place).expanduser(), list[np.ndarray]()
    try:
        tree, pickled = _contents(teacher)
    except (pickle.PicklingError, TypeError) as error:
        remedy = "list that in `transient`, and make the teacher with make_teacher"
        raise InputError(f"{type(teacher).__name__} cannot be saved ({error}): {remedy}") from None

    def refer(array: np.ndarray) -> dict[str, int]:
        arrays.append(array)
        return {_ARRAY_KEY: len(arrays) - 1}

    text = json.dumps({"format_version": FORMAT_VERSION, **tree}, default=refer).encode()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            store.replacing(path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.writestr(_TREE, text)
            if pickled:
                archive.writestr(_PICKLE, signatures.sign(pickled, text))
            with archive.open("arrays.npy", "w", force_zip64=True) as member:
                for array in arrays:
                    np.save(member, array, allow_pickle=False)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _read(path: Path) -> tuple[dict[str, Any], bytes, bytes | None]:
    with zipfile.ZipFile(path) as archive:
        # They lie in the order in which the tree mentions them.
        arrays = io.BytesIO(archive.read("arrays.npy"))
        tree = json.loads(
            text := archive.read(_TREE),
            object_hook=lambda node: np.load(arrays) if _ARRAY_KEY in node else node,
        )
        return tree, text, archive.read(_PICKLE) if _PICKLE in archive.namelist() else None


def read_teacher(place: str | os.PathLike[str], make: Callable[..., Any], trust: bool) -> Any:
    path = Path(place).expanduser()
    try:
        tree, text, pickled = _read(path)
        version = tree["format_version"]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError):
        raise InputError(f"{path} is damaged, or was not written by teacher.save") from None
    require(version <= FORMAT_VERSION, f"{path} has format {version}: upgrade teachbench")
    remedy = "allow it with load_teacher(path, trust=True)"
    require(
        not pickled or trust or signatures.is_own(pickled, text),
        f"{path} holds pickled code that your key ({signatures.key_path()}) did not sign; {remedy}",
    )
    objects = _Unpickler(io.BytesIO(pickled)).load() if pickled else []
    if "made" not in tree:
        require(objects, f"{path} is damaged: it holds no teacher")
        return objects[0]
    with setting_aside(Aside(objects)):
        made = restore(tree["made"])
        name, space, knowledge = made["name"], _space_of(made["space"]), made["knowledge"]
        # `save` writes a built-in name or pickles the class, so a reference is someone else's.
        is_reference = isinstance(name, str) and ":" in name
        require(trust or not is_reference, f"loading {path} executes {name!r}; {remedy}")
        if made["start_is_point"]:
            knowledge = replace(knowledge, easy_start=Point(knowledge.easy_start))
        teacher = make_for_state(
            lambda known: make(name, space, made["seed"], known, made["settings"]), knowledge, space
        )
        teacher.set_state(tree["state"])
    return teacher
