"""Declare a setting's type, range, size limit and smoke value where the setting is.

    @configurable
    class Adr(BoxTeacher):
        boundary_share: Share = 0.7
        queue_length: Annotated[Count, Smoke(2)] = 10
        step: Positive | None = None

        def __post_init__(self) -> None:
            self.faces = ...

The same annotations serve in the signature of a function or of a constructor.
"""

import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, ClassVar, get_origin

from teachbench.own_code.annotations import annotations, signature
from teachbench.settings import Limit, Range, Smoke, convert, declared_marks

__all__ = [
    "Count",
    "Duration",
    "Limit",
    "NonNegative",
    "Positive",
    "Range",
    "Share",
    "Smoke",
    "Whole",
    "configurable",
    "declared_ranges",
]

Count = Annotated[int, Range(1)]
Whole = Annotated[int, Range(0)]
Duration = Annotated[Count, Limit(10**12)]
"""Steps or episodes to count up to, which claim no memory."""
Share = Annotated[float, Range(0, 1)]
Positive = Annotated[float, Range(0, open_low=True)]
NonNegative = Annotated[float, Range(0)]


def declared_ranges(factory: Callable[..., Any]) -> dict[str, str]:
    """Describe the range of each setting that has one, with its size limit as the upper end."""
    ranges = dict(declared_marks(factory, Range))
    for name, limit in declared_marks(factory, Limit).items():
        ranges[name] = replace(ranges.get(name, Range(-math.inf)), high=limit.most)
    return {name: str(allowed) for name, allowed in ranges.items()}


def _is_setting(cls: type, name: str, kind: Any) -> bool:
    is_constant = ClassVar in (kind, get_origin(kind)) or name == "requires"
    return name in vars(cls) and not (is_constant or name.startswith("_"))


def configurable[Class: type](cls: Class) -> Class:
    """Make a class's annotated attributes its settings, and write its constructor.

    The constructor takes the arguments of the nearest hand-written one among the bases, and then
    the settings as keywords. It checks them, assigns them, calls that constructor, and then calls
    `__post_init__`. Settings are stored in the state without being listed in `state_fields`.

    A configurable subclass inherits the settings. It may assign another default to one.
    """
    owner: Any = cls
    own = {k: kind for k, kind in annotations(cls).items() if _is_setting(cls, k, kind)}
    kinds = owner.setting_types = dict(own)
    for base in cls.__mro__[1:]:
        kinds |= {k: v for k, v in vars(base).get("setting_types", {}).items() if k not in kinds}
    defaults = {name: getattr(cls, name) for name in kinds}
    parent: Any = next(base for base in cls.__mro__ if _has_own_constructor(base))

    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        for name, kind in kinds.items():
            value = keywords.pop(name, defaults[name])
            setattr(self, name, value if value is defaults[name] else convert(value, kind, name))
        _next_constructor(self, cls)(self, *arguments, **keywords)
        if hasattr(self, "__post_init__"):
            self.__post_init__()

    keyword = inspect.Parameter.KEYWORD_ONLY
    added = [inspect.Parameter(k, keyword, default=defaults[k], annotation=kinds[k]) for k in kinds]
    inherited = signature(parent.__init__).parameters.values()
    __init__.__signature__ = inspect.Signature([*inherited, *added])  # type: ignore[attr-defined]
    owner.__init__ = __init__
    return cls


def _has_own_constructor(cls: type) -> bool:
    return "__init__" in vars(cls) and "setting_types" not in vars(cls)


def _next_constructor(instance: object, cls: type) -> Callable[..., None]:
    """Return `super().__init__`, skipping the constructors that `configurable` wrote."""
    order = type(instance).__mro__
    return vars(next(filter(_has_own_constructor, order[order.index(cls) :])))["__init__"]
