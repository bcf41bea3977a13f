"""Pickles that hold a user's code as the bytecode of another Python, which would crash this one.

Such a pickle is read as an ordinary one is: its classes and functions are found by their names.
"""

import dis
import gc
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from cloudpickle import cloudpickle

from teachbench.errors import InputError
from teachbench.own_code.loading import import_file

# All code begins with one of these. Python 3.11 to 3.13 give them other numbers than 3.14 does.
_OPENINGS = {dis.opmap[x] for x in ("RESUME", "MAKE_CELL", "COPY_FREE_VARS", "RETURN_GENERATOR")}


class ForeignCode(Exception):
    """Its argument is the file that the code came from."""


class _Code(NamedTuple):
    """What identifies foreign code, in place of the code itself."""

    name: str
    line: int
    free: tuple[str, ...]


def _code(*arguments: Any) -> CodeType | _Code:
    steps, name, line, free = (arguments[place] for place in (6, 12, 13, 16))
    return CodeType(*arguments) if steps[0] in _OPENINGS else _Code(name, line, free)


def _function(code: CodeType | _Code, names: dict[str, Any], *rest: Any) -> FunctionType:
    if isinstance(code, _Code):
        raise ForeignCode(names.get("__file__", ""))
    return cloudpickle._make_function(code, names, *rest)


CHECKED: dict[str, Any] = {
    "_builtin_type": lambda x: _code if x == "CodeType" else cloudpickle._builtin_type(x),
    "_make_function": _function,
}
"""Replacements for cloudpickle's functions, which raise ForeignCode before any of it can run."""


def _missing(name: str) -> InputError:
    return InputError(
        f"{name} was saved under another version of Python, so this one needs its source: "
        "define it before you load the file, or put its own file back"
    )


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _within(constant)


def by_name(file: str) -> dict[str, Any]:
    """Return replacements for cloudpickle's functions, for code that came from this file."""

    def home(module: str) -> dict[str, Any]:
        if module in sys.modules:
            return vars(sys.modules[module])
        return vars(import_file(Path(file))) if Path(file).is_file() else {}

    def find_class(module: str, name: str) -> type:
        if name not in (names := home(module)):
            raise _missing(name)
        return names[name]

    def find_function(old: _Code, names: dict[str, Any], *rest: Any) -> Any:
        own = home(names["__name__"]) if "__name__" in names else {}
        # A lambda has no name to look up, but its code lies within that of a living function.
        living = (x for x in gc.get_objects() if type(x) is FunctionType and x.__globals__ is own)
        codes = (code for function in living for code in _within(function.__code__))
        alike = [x for x in codes if (x.co_qualname, x.co_freevars) == (old.name, old.free)]
        if not alike:
            return _Lost(old.name)
        nearest = min(alike, key=lambda code: abs(code.co_firstlineno - old.line))
        return cloudpickle._make_function(nearest, names, *rest)

    def fill_function(function: Any, state: Any) -> None:
        if not isinstance(function, _Lost):
            cloudpickle._function_setstate(function, state)

    return CHECKED | {
        "_make_skeleton_class": lambda _, name, __, own, *___: find_class(own["__module__"], name),
        "_make_skeleton_enum": lambda _, name, __, ___, module, *____: find_class(module, name),
        "_class_setstate": lambda cls, state: None,
        "_make_function": find_function,
        "_function_setstate": fill_function,
    }


class _Lost(NamedTuple):
    """A function with no source. Most are never called, such as those written for a dataclass."""

    name: str

    def __call__(self, *_: Any, **__: Any) -> None:
        raise _missing(self.name)
