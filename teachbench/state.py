"""State as plain data: None, numbers, text, arrays, and lists and dicts of those."""

import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from teachbench.errors import require
from teachbench.migrations.defaults import former_defaults
from teachbench.migrations.fields import upgrade_fields
from teachbench.migrations.modules import record_of_format_1
from teachbench.migrations.records import LATER_FIELDS
from teachbench.names import RECORDS
from teachbench.plugins import is_ours
from teachbench.registry import import_object
from teachbench.scales import ScaledNames

_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
_AS_TEXT: dict[type, Callable[[str], Any]] = {
    datetime: datetime.fromisoformat,
    date: date.fromisoformat,
    time: time.fromisoformat,
    Decimal: Decimal,
    bytes: bytes.fromhex,
}
"""What a dataset's rows hold besides JSON's types, each with the way to read it back."""
_ATTACHED = "attached by the user"  # Lists attributes that were set on our object from outside.
_RECORD_NAMES = {reference: name for name, reference in RECORDS.items()}


def record[Class: type](name: str) -> Callable[[Class], Class]:
    """Register a dataclass for storage in state, under a name that survives moving it."""

    def register(cls: Class) -> Class:
        RECORDS[name] = f"{cls.__module__}:{cls.__name__}"
        _RECORD_NAMES[RECORDS[name]] = name
        return cls

    return register


class PickledObjects(NamedTuple):
    """Objects for the caller to pickle. The state refers to each by its index in `kept`."""

    kept: list[Any]
    always_pickles: Callable[[Any], bool] = lambda value: False
    pickles_unknown: bool = False
    """If true, pickle values that cannot be stored as JSON or arrays. If false, raise."""

    def keep(self, value: Any) -> dict[str, Any]:
        self.kept.append(value)
        return {"kind": "aside", "index": len(self.kept) - 1}


_to_pickle: ContextVar[PickledObjects | None] = ContextVar("to_pickle", default=None)


@contextmanager
def pickling_into(to_pickle: PickledObjects) -> Iterator[None]:
    token = _to_pickle.set(to_pickle)
    try:
        yield
    finally:
        _to_pickle.reset(token)


class Stateful:
    """An object that can be saved and resumed.

    Attributes may be plain data, the usual containers, generators, our records, other Stateful
    objects and torch tensors, modules and optimisers. The last three kinds of object are restored
    in place, so the constructor must have made them.

    Each attribute of a built-in class is either a stored field or transient. A user's class need
    declare nothing: whatever is not transient is saved.
    """

    state_fields: ClassVar[str] = ""
    """The fields that this class stores beside those of its bases, with spaces between them.

    They are a format: a change needs a step in `migrations/fields.py`.
    """
    transient: ClassVar[tuple[str, ...]] = ()
    """Attributes that are not saved, since the constructor or the harness makes them anew."""
    setting_types: ClassVar[dict[str, Any]] = {}
    """The settings that `configurable` found. They are stored, but older state may lack them."""

    def get_state(self) -> dict[str, Any]:
        """Return a copy of everything needed to resume, as plain data."""
        attributes, cls = lasting_attributes(self), type(self)
        if is_ours(cls) and (attached := sorted(attributes.keys() - _declared(cls))):
            attributes[_ATTACHED] = attached
        return {name: export(item) for name, item in attributes.items()}

    def set_state(self, state: dict[str, Any]) -> None:
        """Resume from a saved state.

        Args:
            state: What `get_state` returned, on an object built with the same arguments.
        """
        cls, state = type(self), upgrade_fields(self, state, restore, export)
        known = {*_declared(cls), *state.pop(_ATTACHED, ())}
        if is_ours(cls.get_state) and is_ours(cls.set_state):  # Or the user chooses the fields.
            # Format 1 did not list what a user's teacher had attached to the parts that it holds.
            is_open = not is_ours(cls) or _to_pickle.get()
            needed = (_declared(cls) - cls.setting_types.keys()) & lasting_attributes(self).keys()
            check_fields(cls, state, needed, state if is_open else known)
        for name, data in state.items():
            setattr(self, name, restore(data, getattr(self, name, None)))

    def __setstate__(self, state: Any) -> None:
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        vars(self).update(former_defaults(type(self)) | upgrade_fields(self, attributes or {}))
        for name, value in slots.items():
            setattr(self, name, value)


def _declared(cls: type) -> set[str]:
    ours = filter(is_ours, cls.__mro__)
    listed = {name for base in ours for name in getattr(base, "state_fields", "").split()}
    return listed | {*getattr(cls, "setting_types", ())}


def lasting_attributes(owner: Stateful) -> dict[str, Any]:
    skipped = {name for base in type(owner).__mro__ for name in getattr(base, "transient", ())}
    return {name: item for name, item in vars(owner).items() if name not in skipped}


def check_fields(
    owner: type, found: Iterable[str], needed: Iterable[str], known: Iterable[str] = ()
) -> None:
    """Refuse state that lacks a needed field, or has one that is neither needed nor known."""
    found, needed = set(found), set(needed)
    for fault, names in ("lacks", needed - found), ("has the unknown", found - {*needed, *known}):
        message = f"the saved state of {owner.__name__} {fault} field {min(names, default='')!r}"
        require(not names, message)


def export(value: Any) -> Any:
    """Copy `value` as plain data. Every dict in it has a "kind" that `restore` reads."""
    if isinstance(value, np.generic):
        return {"kind": "scalar", "value": np.array(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.copy(order="K")  # Sums can round otherwise in another memory layout.
    if (to_pickle := _to_pickle.get()) and to_pickle.always_pickles(value):
        return to_pickle.keep(value)
    if isinstance(value, Path):
        return {"kind": "path", "value": str(value)}
    if type(value) in _AS_TEXT:
        text = value.hex() if isinstance(value, bytes) else str(value)
        return {"kind": "text", "type": type(value).__name__, "value": text}
    if isinstance(value, ScaledNames):
        return {"kind": "scaled names", "names": list(value), "scales": export(value.scales)}
    if type(value) is list:
        return [export(item) for item in value]
    if type(value) in _COLLECTIONS.values():
        return {"kind": type(value).__name__, "items": export(list(value))}
    if isinstance(value, deque):
        return {"kind": "deque", "items": export(list(value)), "maxlen": value.maxlen}
    if type(value) in (dict, OrderedDict):
        return {"kind": "dict", "keys": export(list(value)), "items": export([*value.values()])}
    if isinstance(value, np.random.Generator):
        return {"kind": "generator", "state": export(value.bit_generator.state)}
    if isinstance(value, Stateful):
        return {"kind": "stateful", "state": [list(pair) for pair in value.get_state().items()]}
    if name := _RECORD_NAMES.get(f"{type(value).__module__}:{type(value).__name__}"):
        state = [[each.name, export(getattr(value, each.name))] for each in fields(value)]
        return {"kind": "record", "name": name, "state": state}
    return _export_torch(value)


def _export_torch(value: Any) -> Any:
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return {"kind": "tensor", "value": value.detach().cpu().numpy().copy()}
    if torch and isinstance(value, torch.Generator):
        return {"kind": "torch generator", "value": value.get_state().numpy()}
    if torch and isinstance(value, torch.nn.Module | torch.optim.Optimizer):
        return {"kind": "state dict", "state": export(value.state_dict())}
    if (to_pickle := _to_pickle.get()) and to_pickle.pickles_unknown:
        return to_pickle.keep(value)
    raise TypeError(f"a {type(value).__name__} cannot be saved as plain data")


def restore(data: Any, into: Any = None) -> Any:
    """Invert `export`. `into` is the present value, which some kinds restore in place."""
    if isinstance(data, np.ndarray):
        # Stored records lose their mark of alignment, which is part of their type for Numba.
        is_like = isinstance(into, np.ndarray) and into.dtype == data.dtype
        return data.astype(into.dtype if is_like else data.dtype)
    if isinstance(data, list):
        aligned = isinstance(into, list | tuple) and len(into) == len(data)
        return [restore(item, into[i] if aligned else None) for i, item in enumerate(data)]
    if not isinstance(data, dict):
        return data
    kind = data["kind"]
    if kind == "aside" and (to_pickle := _to_pickle.get()):
        return to_pickle.kept[data["index"]]
    if kind == "tensor" and isinstance(into, np.ndarray):  # Release 1's PPO kept tensors.
        return data["value"].astype(into.dtype)
    if kind == "scalar":
        return data["value"][()]
    if kind == "path":
        return Path(data["value"])
    if kind == "text":
        return {cls.__name__: read for cls, read in _AS_TEXT.items()}[data["type"]](data["value"])
    if kind == "scaled names":
        return ScaledNames.of(data["names"], restore(data["scales"]))
    if kind in _COLLECTIONS:
        return _COLLECTIONS[kind](restore(data["items"], into))
    if kind == "deque":
        return deque(restore(data["items"]), data["maxlen"])
    if kind == "dict":
        present = into if isinstance(into, dict) else {}
        pairs = zip(restore(data["keys"]), data["items"], strict=True)
        return {key: restore(item, present.get(key)) for key, item in pairs}
    if kind == "generator":
        rng = into if isinstance(into, np.random.Generator) else np.random.default_rng()
        rng.bit_generator.state = restore(data["state"])
        return rng
    if kind == "stateful":
        into.set_state(dict(data["state"]))
        return into
    if kind in ("record", "dataclass"):
        return _restore_record(data)
    return _restore_torch(data, into)


def _restore_record(data: dict[str, Any]) -> Any:
    name = data.get("name")
    require(name in (None, *RECORDS), f"the saved state has the unknown record {name!r}")
    cls = import_object(RECORDS[name]) if name else record_of_format_1(data["class"])
    state = LATER_FIELDS.get(f"{cls.__module__}:{cls.__name__}", {}) | dict(data["state"])
    check_fields(cls, state, (each.name for each in fields(cls)))
    made: Any = object.__new__(cls)  # No code of the record's runs.
    vars(made).update({name: restore(item) for name, item in state.items()})
    return made


def _restore_torch(data: dict[str, Any], into: Any) -> Any:
    kinds = "state dict", "torch generator", "tensor"
    require(data["kind"] in kinds, f"the saved state has the unknown kind {data['kind']!r}")
    import torch

    if data["kind"] == "state dict":
        into.load_state_dict(restore(data["state"]))
        return into
    tensor = torch.from_numpy(data["value"].copy())
    if data["kind"] == "torch generator":
        return (torch.Generator() if into is None else into).set_state(tensor)
    if not isinstance(into, torch.Tensor) or into.shape != tensor.shape:
        return tensor
    with torch.no_grad():  # In place, since an optimiser may hold this very tensor.
        return into.copy_(tensor)
