"""Integer, log-uniform and categorical parameters, and their coordinates in a box."""

import math
import unicodedata
from collections.abc import Iterable, KeysView, Mapping, Set
from dataclasses import dataclass
from numbers import Integral, Real
from types import FunctionType
from typing import Any

import numpy as np

from teachbench.errors import InputError, require
from teachbench.spreadsheets import escape_formula

_LONGEST_LABEL = 200


def label(value: Any) -> str:
    """Return a value as one line of text that a spreadsheet will not run as a formula."""
    is_anonymous = type(value).__repr__ is object.__repr__  # Its address differs between runs.
    name = type(value).__name__ if is_anonymous else value
    name = value.__qualname__ if isinstance(value, FunctionType) else name
    text = " ".join(str(name).split())[:_LONGEST_LABEL]
    return text if isinstance(value, int | float | np.number) else escape_formula(text)


def in_order(values: Any, name: str) -> list[Any]:
    """Return the values as a list, refusing text, sets, mappings and data frames."""
    kind = type(values).__name__
    require(
        not hasattr(values, "columns"),  # A data frame iterates over its columns.
        f"{name} must be a list, not a {kind}; give one column, or its rows as dicts, as pandas' "
        'to_dict("records") does',
    )
    is_ordered = isinstance(values, KeysView) or not isinstance(values, str | bytes | Set | Mapping)
    require(is_ordered and np.iterable(values), f"{name} must be a list, not a {kind}")
    return list(values)


def _number(value: Any) -> float:
    """Convert to a finite float, or return NaN."""
    try:
        number = float(value)
    except TypeError, ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def _folded(value: Any) -> str:
    return unicodedata.normalize("NFC", label(value)).casefold()


def _cells(first: int, last: int) -> tuple[float, float]:
    """Return bounds that give each whole number, the two ends included, a cell of width 1."""
    return (first - 0.5, last + 0.5) if first < last else (first, last)


def _cell_of(coordinate: float, last: int) -> int:
    """Round to a whole number. The upper edge, to which teachers clip, is in the last cell."""
    return last if coordinate == last + 0.5 else math.floor(coordinate + 0.5)


@dataclass(frozen=True)
class Integer:
    """A whole number. Teachers see the range from `low` − 0.5 to `high` + 0.5, which is rounded.

    Args:
        low: The least.
        high: The greatest, which is included.
    """

    low: int
    high: int

    def __post_init__(self) -> None:
        ends = _number(self.low), _number(self.high)
        require(all(end % 1 == 0 for end in ends), f"{self!r} needs two whole numbers")
        require(ends[0] <= ends[1], f"the bounds of {self!r} are reversed")
        vars(self).update(low=int(ends[0]), high=int(ends[1]))

    def _bounds(self) -> tuple[float, float]:
        return _cells(self.low, self.high)

    def _value(self, coordinate: float) -> int:
        return _cell_of(coordinate, self.high)

    def _coordinate(self, value: Any) -> float:
        require(_number(value) % 1 == 0, f"must be a whole number, not {value!r}")
        return _number(value)

    def _describe(self) -> dict[str, Any]:
        return {"kind": "integer", "low": self.low, "high": self.high}


@dataclass(frozen=True)
class LogUniform:
    """A positive number, spread evenly over its orders of magnitude. Teachers see its log₁₀.

    Args:
        low: The least, above 0.
        high: The greatest.
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        ends = _number(self.low), _number(self.high)
        require(all(end > 0 for end in ends), f"{self!r} needs two finite numbers above 0")
        require(ends[0] <= ends[1], f"the bounds of {self!r} are reversed")
        vars(self).update(low=ends[0], high=ends[1])

    def _bounds(self) -> tuple[float, float]:
        return math.log10(self.low), math.log10(self.high)

    def _value(self, coordinate: float) -> float:
        value = float(f"{10**coordinate:.12g}")  # So that 0.3 comes back as 0.3.
        low, high = self._bounds()
        return min(max(value, self.low), self.high) if low <= coordinate <= high else value

    def _coordinate(self, value: Any) -> float:
        require(_number(value) > 0, f"must be a finite number above 0, not {value!r}")
        return math.log10(_number(value))

    def _describe(self) -> dict[str, Any]:
        return {"kind": "log", "low": self.low, "high": self.high}


@dataclass(frozen=True, init=False, repr=False)
class Choice:
    """One of several options. Teachers see its place in the list, so list like ones side by side.

    Args:
        *options: Distinct values of any kind, or one list of them.
    """

    options: tuple[Any, ...]

    def __init__(self, *options: Any) -> None:
        if len(options) == 1 and np.iterable(options[0]) and not isinstance(options[0], str):
            options = tuple(in_order(options[0], "a Choice's options, which go in order,"))
        require(options, "a Choice needs at least one option")
        plain = tuple(each.item() if isinstance(each, np.generic) else each for each in options)
        vars(self).update(options=plain)
        shown = list(map(label, plain))
        require(len(set(shown)) == len(shown), f"two options of {self!r} read the same")

    def __repr__(self) -> str:
        return f"Choice({', '.join(map(repr, self.options))})"

    def _bounds(self) -> tuple[float, float]:
        return _cells(0, len(self.options) - 1)

    def _value(self, coordinate: float) -> Any:
        last = len(self.options) - 1
        return self.options[min(max(_cell_of(coordinate, last), 0), last)]

    def _place(self, value: Any) -> int | None:
        """Return the index of the matching option, or None. "2.0" matches 2, and "TRUE" True."""
        for form in (label, _folded, _number):
            found = [at for at, option in enumerate(self.options) if form(option) == form(value)]
            if len(found) == 1:
                return found[0]
        return None

    def _coordinate(self, value: Any) -> float:
        if (place := self._place(value)) is not None:
            return float(place)
        raise InputError(f"must be one of {', '.join(map(label, self.options))}, not {value!r}")

    def _describe(self) -> dict[str, Any]:
        return {"kind": "choice", "options": list(map(cell, self.options))}


Scale = Integer | LogUniform | Choice


def cell(value: Any) -> float | str:
    """Convert a value to the number or text that a results table stores."""
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(_number(value)):
        return label(value)
    return int(value) if isinstance(value, Integral) else float(value)


def described_scale(description: Mapping[str, Any]) -> Scale:
    """Rebuild a scale from its description in a results folder."""
    if description["kind"] == "choice":
        return Choice(description["options"])
    kind = Integer if description["kind"] == "integer" else LogUniform
    return kind(description["low"], description["high"])


class ScaledNames(tuple[str, ...]):
    """A box's parameter names with their scales attached, so that its tasks carry both."""

    scales: dict[str, Scale]

    @classmethod
    def of(cls, names: Iterable[str], scales: Mapping[str, Scale]) -> tuple[str, ...]:
        """Attach the scales to the names. Without scales, return a plain tuple."""
        if not scales:
            return tuple(names)
        scaled = cls(names)
        scaled.scales = dict(scales)
        return scaled


def scales_of(names: Iterable[str]) -> Mapping[str, Scale]:
    return names.scales if isinstance(names, ScaledNames) else {}


def to_value(names: Iterable[str], name: str, coordinate: float) -> Any:
    scale = scales_of(names).get(name)
    return scale._value(float(coordinate)) if scale else float(coordinate)


def to_coordinate(names: Iterable[str], name: str, value: Any) -> Any:
    """Convert a real value to a coordinate. A plain range's value is returned unchecked."""
    try:
        return scale._coordinate(value) if (scale := scales_of(names).get(name)) else value
    except InputError as error:
        raise InputError(f"{name} {error}") from None
