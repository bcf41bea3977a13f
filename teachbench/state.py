"""State as plain data: None, numbers, text, arrays, and lists and dicts of those."""

import dataclasses
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from teachbench.registry import import_object

_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}


class Aside(NamedTuple):
    """Objects that state refers to by their place in `kept`, for the caller to save."""

    kept: list[Any]
    is_wanted: Callable[[Any], bool] = lambda value: False
    takes_unknown: bool = False
    """Whether to keep, and not refuse, what has no form as plain data."""

    def keep(self, value: Any) -> dict[str, Any]:
        self.kept.append(value)
        return {"kind": "aside", "index": len(self.kept) - 1}


_aside: ContextVar[Aside | None] = ContextVar("aside", default=None)


@contextmanager
def setting_aside(aside: Aside) -> Iterator[None]:
    token = _aside.set(aside)
    try:
        yield
    finally:
        _aside.reset(token)


class Stateful:
    """An object whose state is its attributes, apart from those that it lists as `transient`.

    Attributes may be plain data, the usual containers, generators, dataclasses, other Stateful
    objects and torch tensors, modules and optimisers. The last three kinds of object are restored
    in place, so the constructor must have made them.
    """

    transient: ClassVar[tuple[str, ...]] = ()

    def get_state(self) -> dict[str, Any]:
        return {name: export(item) for name, item in lasting_attributes(self).items()}

    def set_state(self, state: dict[str, Any]) -> None:
        for name, data in state.items():
            setattr(self, name, restore(data, getattr(self, name, None)))


def lasting_attributes(owner: Stateful) -> dict[str, Any]:
    skipped = {name for base in type(owner).__mro__ for name in getattr(base, "transient", ())}
    return {name: item for name, item in vars(owner).items() if name not in skipped}


def export(value: Any) -> Any:
    """A copy of `value` as plain data. Every dict in it has a "kind" that `restore` reads."""
    if isinstance(value, np.generic):
        return {"kind": "scalar", "value": np.array(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.copy(order="K")  # Sums can round otherwise in another memory layout.
    if (aside := _aside.get()) and aside.is_wanted(value):
        return aside.keep(value)
    if isinstance(value, Path):
        return {"kind": "path", "value": str(value)}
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
        return {"kind": "stateful", "state": _as_pairs(value.get_state())}
    if dataclasses.is_dataclass(value) and type(value).__module__.startswith("teachbench."):
        reference = f"{type(value).__module__}:{type(value).__name__}"
        fields = {name: export(item) for name, item in vars(value).items()}
        return {"kind": "dataclass", "class": reference, "state": _as_pairs(fields)}
    return _export_torch(value)


def _as_pairs(fields: dict[str, Any]) -> list[list[Any]]:
    return [[name, item] for name, item in fields.items()]


def _export_torch(value: Any) -> Any:
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return {"kind": "tensor", "value": value.detach().cpu().numpy().copy()}
    if torch and isinstance(value, torch.Generator):
        return {"kind": "torch generator", "value": value.get_state().numpy()}
    if torch and isinstance(value, torch.nn.Module | torch.optim.Optimizer):
        return {"kind": "state dict", "state": export(value.state_dict())}
    if (aside := _aside.get()) and aside.takes_unknown:
        return aside.keep(value)
    raise TypeError(f"a {type(value).__name__} cannot be saved as plain data")


def restore(data: Any, into: Any = None) -> Any:
    """The value that `export` was given. `into` is what stands in its place now."""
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
    if kind == "aside" and (aside := _aside.get()):
        return aside.kept[data["index"]]
    if kind == "scalar":
        return data["value"][()]
    if kind == "path":
        return Path(data["value"])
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
    if kind == "dataclass":
        return _restore_dataclass(data)
    return _restore_torch(data, into)


def _restore_dataclass(data: dict[str, Any]) -> Any:
    # Stored data may name our own record types and nothing else, and no code of theirs runs.
    cls = import_object(data["class"]) if data["class"].startswith("teachbench.") else None
    if not (isinstance(cls, type) and dataclasses.is_dataclass(cls)):
        raise TypeError(f"{data['class']} is not one of teachbench's records")
    record: Any = object.__new__(cls)
    vars(record).update({name: restore(item) for name, item in data["state"]})
    return record


def _restore_torch(data: dict[str, Any], into: Any) -> Any:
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
