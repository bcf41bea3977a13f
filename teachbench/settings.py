"""Typed settings: the keyword arguments of a teacher, a student or a profile."""

import inspect
import json
import math
import numbers
import re
import types
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from teachbench.errors import InputError, match_name, require
from teachbench.limits import check_sizes
from teachbench.own_code.annotations import signature
from teachbench.plugins import is_ours

# Arguments that the harness supplies.
_RESERVED = {"space", "seed", "knowledge", "observation_space", "action_space"}
_COUNT = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,2})?)\s*([kmb]?)")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.000")
"""A number such as 1.000, which could mean one or a thousand."""
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class File(NamedTuple):
    """Marks a setting as a path: `Annotated[str

     None, File("guide")]`.

    The kind says how the file is read. A run's name depends on its content, and not on its path.
    """

    kind: Literal["test_set", "pool", "classroom", "guide", "table", "subgoals", "teachmyagent"]
    words: tuple[str, ...] = ()
    """Keywords, such as "solver", that the setting takes in place of a path."""


@dataclass(frozen=True)
class Range:
    """The values that a number may take. An end is included unless it is open."""

    low: float
    high: float = math.inf
    open_low: bool = False
    open_high: bool = False

    def __contains__(self, value: Any) -> bool:
        is_excluded = (self.open_low and value == self.low) or (
            self.open_high and value == self.high
        )
        return self.low <= value <= self.high and not is_excluded

    def __str__(self) -> str:
        lower = f"{'above' if self.open_low else 'at least'} {self.low:,}"
        if self.high == math.inf:
            return lower
        if self.open_low or self.open_high:
            return f"{lower} and {'below' if self.open_high else 'at most'} {self.high:,}"
        return f"from {self.low:,} to {self.high:,}"


@dataclass(frozen=True)
class Limit:
    """The largest whole number, or width of a layer, where that is not `limits.MOST_COUNT`."""

    most: int


@dataclass(frozen=True, eq=False)  # Or typing's cache would take Smoke(0) for Smoke(False).
class Smoke:
    """A setting's value in the smoke tier, small enough that the part adapts within a short run."""

    value: Any


class Written(str):
    """Text from a sweep file. If it proves to be a path, it is taken from that file's folder."""

    folder: Path


def parse_count(value: object, what: str) -> int:
    """Parse a whole number written as 2000000, 2_000_000, 2e6 or 2M."""
    found = _COUNT.fullmatch(str(value).strip().lower().replace("_", ""))
    if isinstance(value, str) and THOUSANDS.fullmatch(value.strip()):
        few = value.strip().removesuffix(".000")
        raise InputError(
            f"{what} is {value.strip()}, which may be thousands; write {few} or {few}k"
        )
    if found:
        number = Decimal(found[1]) * _SCALES[found[2]]
        if number == number.to_integral_value():
            return int(number)
    raise InputError(f"{what} must be a whole number such as 5, 250k or 2M, not {value!r}")


def split_values(text: str) -> list[str]:
    """Split at the commas outside brackets, so that [64,64],[128,128] is two values."""
    return [value.strip() for value in re.findall(r"(?:\[.*?\]|\(.*?\)|[^,])+", text)]


def _parse_float(value: object, what: str) -> float:
    try:
        number = float(value) if isinstance(value, numbers.Real | str) else math.nan
    except ValueError:
        number = math.nan
    if isinstance(value, bool) or not math.isfinite(number):
        raise InputError(f"{what} must be a finite number, not {value!r}")
    return number


def _convert_items(value: Any, kind: Any, what: str) -> Any:
    if isinstance(value, str):
        value = [item.strip(" '\"") for item in value.strip("[]() ").split(",") if item.strip()]
    items = list(value) if isinstance(value, typing.Iterable) else [value]
    kinds = typing.get_args(kind) or (Any, ...)
    is_list = (typing.get_origin(kind) or kind) is list
    if is_list or kinds[-1] is Ellipsis:
        kinds = kinds[:1] * len(items)
    if len(items) != len(kinds):
        raise InputError(f"{what} takes {len(kinds)} values, not {len(items)}")
    converted = [convert(item, each, what) for item, each in zip(items, kinds, strict=True)]
    return converted if is_list else tuple(converted)


def _convert_union(value: Any, kinds: tuple[Any, ...], what: str) -> Any:
    if type(None) in kinds and (value is None or str(value).lower() in ("none", "null")):
        return None
    by_origin = {typing.get_origin(kind): kind for kind in kinds}
    if {Callable, Literal} <= by_origin.keys():  # A function, or the name of a built-in one.
        return value if callable(value) else convert(value, by_origin[Literal], what)
    *others, last = (kind for kind in kinds if kind is not type(None))
    for kind in others:
        try:
            return convert(value, kind, what)
        except InputError:
            continue
    return convert(value, last, what)


def convert(value: Any, kind: Any, what: str) -> Any:
    """Convert `value`, which may be text from a command line, to the annotated type `kind`."""
    origin = typing.get_origin(kind) or kind
    if origin is Annotated and isinstance(kind.__metadata__[0], File | Range | Limit | Smoke):
        value = convert(value, kind.__origin__, what)
        for mark in kind.__metadata__:
            if isinstance(mark, Range) and isinstance(value, numbers.Real):
                require(value in mark, f"{what} must be {mark}, not {value}")
        return value
    if origin in (typing.Union, types.UnionType):
        return _convert_union(value, typing.get_args(kind), what)
    if origin is Literal:
        options = {str(option): option for option in typing.get_args(kind)}
        return options[match_name(what, value, options)]
    if origin in (tuple, list):
        return _convert_items(value, kind, what)
    if kind is bool:
        if str(value).lower() not in _TRUTH:
            raise InputError(f"{what} must be true or false, not {value!r}")
        return _TRUTH[str(value).lower()]
    if kind is int:
        return parse_count(value, what)
    if kind is float:
        return _parse_float(value, what)
    if kind is str:
        return str(value)
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _evaluated(parameter: inspect.Parameter, function: Any) -> inspect.Parameter:
    """Evaluate its annotation. One that names something not imported is dropped."""
    holder = types.SimpleNamespace(__annotations__={"kind": parameter.annotation})
    names = getattr(inspect.unwrap(function), "__globals__", {})
    try:
        hints = typing.get_type_hints(holder, dict(names), include_extras=True)
    except NameError:
        hints = {}
    return parameter.replace(annotation=hints.get("kind", parameter.empty))


@cache
def declared_settings(factory: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Return a class's or function's settings. A class with `**settings` inherits more."""
    layers: list[Any] = [factory]
    if isinstance(factory, type):
        layers = [vars(base)["__init__"] for base in factory.__mro__ if "__init__" in vars(base)]
    declared: dict[str, inspect.Parameter] = {}
    for layer in layers:
        parameters = signature(layer).parameters.values()
        for parameter in parameters:
            if parameter.default is not parameter.empty:
                declared.setdefault(parameter.name, _evaluated(parameter, layer))
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            break
    return declared


def _kind(parameter: inspect.Parameter) -> Any:
    if parameter.annotation is not parameter.empty:
        return parameter.annotation
    # An unannotated `rate=1` may well be given 0.5.
    return int | float if type(parameter.default) is int else type(parameter.default)


def _marks(kind: Any) -> list[Any]:
    """List the marks in an annotation, including those inside a union or a tuple."""
    inner = [mark for part in typing.get_args(kind) for mark in _marks(part)]
    return [*inner, *getattr(kind, "__metadata__", ())]


@cache
def declared_marks(factory: Callable[..., Any], sort: type) -> dict[str, Any]:
    """Return the mark of this sort for each setting that has one."""
    return {
        name: mark
        for name, parameter in declared_settings(factory).items()
        for mark in _marks(parameter.annotation)
        if isinstance(mark, sort)
    }


def declared_files(factory: Callable[..., Any]) -> dict[str, File]:
    """Return the settings that are paths."""
    return declared_marks(factory, File)


def setting_names(factory: Callable[..., Any]) -> list[str]:
    """Return the names of the settings that a user may set."""
    names = [name for name in declared_settings(factory) if name not in _RESERVED]
    return [*names, "preset"] if getattr(factory, "presets", None) else names


def resolve_settings(
    factory: Callable[..., Any],
    given: Mapping[str, Any],
    owner: str,
    defaults: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Return every setting of `factory`, with later sources overriding earlier ones.

    They are its own defaults, then a `preset`, then `defaults`, then `given`. A preset in `given`
    replaces one in `defaults`, and wins over the rest of them.
    """
    valid, presets = setting_names(factory), getattr(factory, "presets", {})
    weak, strong = (
        {match_name(f"{owner} setting", key, valid): value for key, value in source.items()}
        for source in (defaults or {}, given)
    )
    if presets and "preset" in strong:
        weak.pop("preset", None)
    chosen: dict[str, Any] = {}
    for source in (weak, strong):
        if presets and "preset" in source:
            chosen |= presets[match_name(f"{owner} preset", source.pop("preset"), presets)]
        chosen |= source
    resolved = {}
    for name, parameter in declared_settings(factory).items():
        if name not in _RESERVED:
            value = resolved[name] = chosen.get(name, parameter.default)
            if value is not parameter.default:
                resolved[name] = convert(value, _kind(parameter), f"{owner} setting {name}")
    layers = [layer for layer in getattr(factory, "__mro__", [factory])[::-1] if is_ours(layer)]
    ours = {name for layer in layers for name in declared_settings(layer)}
    limits = {k: mark.most for layer in layers for k, mark in declared_marks(layer, Limit).items()}
    check_sizes(owner, {name: value for name, value in resolved.items() if name in ours}, limits)
    return resolved
