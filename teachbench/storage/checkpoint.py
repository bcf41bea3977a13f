"""The archive that holds a run's checkpoint or a saved teacher: plain data in a zip."""

import ast
import json
import math
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from teachbench.errors import require
from teachbench.storage import store

FORMAT_VERSION = 2
_TREE, _ARRAYS, _ARRAY_KEY = "state.json", "arrays.bin", "__array__"


def write(path: Path, data: dict[str, Any], compression: int = zipfile.ZIP_STORED) -> None:
    """Arrays share one member, since a teacher may hold many thousands of small ones."""
    with (
        store.replacing(path) as file,
        zipfile.ZipFile(file, "w", compression, compresslevel=1) as archive,
    ):
        with archive.open(_ARRAYS, "w", force_zip64=True) as member:
            offset = 0

            def place(array: Any) -> dict[str, Any]:
                nonlocal offset
                if not isinstance(array, np.ndarray) or array.dtype.hasobject:
                    raise TypeError(f"a {type(array).__name__} cannot be saved as plain data")
                order: Any = "F" if array.flags.fnc else "C"
                entry = [_describe(array.dtype), array.shape, order, offset]
                offset += member.write(array.ravel(order).view(np.uint8).data)
                return {_ARRAY_KEY: entry}

            tree = json.dumps({"format_version": FORMAT_VERSION, **data}, default=place)
        archive.writestr(_TREE, tree, zipfile.ZIP_DEFLATED)


@cache
def _describe(dtype: np.dtype) -> str:
    return repr(npy.dtype_to_descr(dtype))


@cache
def _dtype(description: str) -> np.dtype:
    return npy.descr_to_dtype(ast.literal_eval(description))


def read(path: Path) -> dict[str, Any]:
    """What `write` was given. Nothing is unpickled here."""
    with zipfile.ZipFile(path) as archive:
        blob, tree = archive.read(_ARRAYS), archive.read(_TREE)

    def fetch(node: dict[str, Any]) -> Any:
        if _ARRAY_KEY not in node:
            return node
        description, shape, order, offset = node[_ARRAY_KEY]
        flat = np.frombuffer(blob, _dtype(description), math.prod(shape), offset)
        return flat.reshape(shape, order=order).copy(order="K")

    data = json.loads(tree, object_hook=fetch)
    version = data.pop("format_version")
    require(
        version <= FORMAT_VERSION,
        f"{path.name} has format {version}, which needs a later teachbench",
    )
    return data
