"""The values that a tuned setting may take."""

import json
import math
from typing import Any, NamedTuple

from teachbench.errors import InputError, match_name, require
from teachbench.scales import Choice, Integer, LogUniform
from teachbench.settings import convert, parse_count, split_values
from teachbench.storage import store

_FORMS = "LOW:HIGH, LOW:HIGH:log, LOW:HIGH:int or A,B,C"


class Interval(NamedTuple):
    low: float
    high: float
    log: bool = False
    whole: bool = False

    @property
    def extremes(self) -> list[Any]:
        return [self.rounded(self.low), self.rounded(self.high)]

    def holds(self, value: Any) -> bool:
        return self.low <= value <= self.high and not (self.whole and value % 1)

    def at(self, share: float) -> float:
        """Return the value at this quantile of the range."""
        low, high = self.low - self.whole / 2, self.high + self.whole / 2
        return self.rounded(low * (high / low) ** share if self.log else low + (high - low) * share)

    def rounded(self, value: float) -> float:
        """Round to about three digits, so that the value which is tried is short to print."""
        if self.whole:
            return round(value)
        size = min(self.high - self.low, value if self.log else math.inf)
        return min(max(round(value, 2 - math.floor(math.log10(size))), self.low), self.high)


class Choices(NamedTuple):
    options: list[Any]

    @property
    def extremes(self) -> list[Any]:
        return self.options

    def holds(self, value: Any) -> bool:
        return value in self.options

    def at(self, share: float) -> Any:
        return self.options[int(share * len(self.options))]


Range = Interval | Choices


def _interval(ends: Any, log: bool = False, whole: bool = False) -> Interval:
    low, high = (_end(end) for end in ends)
    require(low < high, f"the range must go upward, and {low:g} to {high:g} does not")
    require(high - low < 1e18, "the range is too wide")
    require(low > 0 or not log, f"a logarithmic range must start above 0, not at {low:g}")
    require(not whole or low % 1 == high % 1 == 0, "a whole range needs whole ends")
    return Interval(low, high, log, whole)


def _end(value: Any) -> float:
    is_count = isinstance(value, str) and value.strip().lower().endswith(("k", "m"))
    return convert(parse_count(value, "an end") if is_count else value, float, "an end")


def _choices(options: Any) -> Choices:
    try:
        texts = dict.fromkeys(json.dumps(each, default=store.jsonable) for each in options)
    except TypeError:
        raise InputError("a choice must be a number, text or a list of those") from None
    require(len(texts) > 1, f"a range needs two values or more, as in {_FORMS}")
    return Choices([*map(json.loads, texts)])


def _from_text(text: str) -> Range:
    if ":" not in text:
        return _choices(split_values(text))
    low, high, *words = text.split(":")
    kinds = {match_name("kind of range", word, ("log", "int")) for word in words}
    return _interval((low, high), "log" in kinds, "int" in kinds)


def read_range(given: Any) -> Range:
    """Parse a range from text, a pair of ends, a list of choices, or a BoxSpace's scale."""
    if isinstance(given, str):
        return _from_text(given)
    if isinstance(given, Integer | LogUniform):
        is_log = isinstance(given, LogUniform)
        return _interval((given.low, given.high), log=is_log, whole=not is_log)
    if isinstance(given, Choice | list):
        return _choices(given.options if isinstance(given, Choice) else given)
    is_pair = isinstance(given, tuple) and len(given) == 2
    require(is_pair, "give (low, high), a LogUniform, an Integer or a list of choices")
    return _interval(given)
