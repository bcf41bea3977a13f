"""The signed pickle in a checkpoint or a saved teacher, for what has no form as plain data."""

import io
import json
import pickle
from collections.abc import Mapping
from typing import Any

import numpy as np

from teachbench.errors import require
from teachbench.migrations import bytecode
from teachbench.own_code import annotations
from teachbench.storage import signatures


def outline(tree: Any) -> bytes:
    """Serialise plain data for signing, without its arrays, which refer to no object."""
    return json.dumps(tree, default=lambda array: {}).encode()


def dump(value: Any, outside: Mapping[str, Any], context: bytes) -> np.ndarray:
    """Pickle and sign `value`. Of the objects in `outside`, only the names are stored."""
    names = {id(item): name for name, item in outside.items() if item is not None}

    class Pickler(annotations.Pickler):
        def persistent_id(self, item: Any) -> str | None:
            return names.get(id(item))

    Pickler(file := io.BytesIO()).dump(value)
    return np.frombuffer(signatures.sign(file.getvalue(), context), np.uint8)


def require_own(pickled: np.ndarray, context: bytes, holder: object, remedy: str) -> None:
    cause = f"{holder} holds pickled code that your key ({signatures.key_path()}) did not sign"
    require(signatures.is_own(pickled.tobytes(), context), f"{cause}; {remedy}")


def load(pickled: np.ndarray, outside: Mapping[str, Any]) -> Any:
    """Unpickle, which runs code: call `require_own` first, unless the user trusts the file."""
    try:
        return _load(pickled, outside, bytecode.CHECKED)
    except bytecode.ForeignCode as foreign:
        return _load(pickled, outside, bytecode.by_name(*foreign.args))


def _load(pickled: np.ndarray, outside: Mapping[str, Any], replaced: Mapping[str, Any]) -> Any:
    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            is_replaced = module.startswith("cloudpickle.") and name in replaced
            return replaced[name] if is_replaced else super().find_class(module, name)

        def persistent_load(self, name: str) -> Any:
            return outside[name]

    return Unpickler(io.BytesIO(pickled.tobytes())).load()
