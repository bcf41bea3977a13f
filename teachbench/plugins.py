"""Users' own teachers, students and profiles: their names, their hashes and their errors."""

import dis
import hashlib
import inspect
import os
import re
import sys
import traceback
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import gymnasium
import numpy as np

from teachbench.errors import InputError
from teachbench.own_code.finding import LIBRARIES, imports_of_file, imports_of_modules, is_library
from teachbench.own_code.fingerprints import bare_syntax
from teachbench.registrations import Registrations

INLINE = "inline"
"""The module that holds what no worker could import, such as a class from a notebook cell."""

_NOT_SOURCE = re.compile(r"^<(frozen|string)|\.(pyx|pxi|pxd)$")


def inline_module() -> ModuleType:
    return sys.modules.setdefault(INLINE, ModuleType(INLINE))


def inline_objects(configs: Sequence[Any]) -> dict[str, Any]:
    """What must be sent to the workers that do these runs."""
    used = {name for each in configs for name in (each.teacher, each.student, each.profile)}
    hosted = vars(inline_module())
    sent = {name: item for name, item in hosted.items() if f"{INLINE}:{name}" in used}
    is_own_profile = any(":" in each.profile for each in configs)
    return sent | ({"__registrations__": Registrations()} if is_own_profile else {})


def tidy_path(path: str | os.PathLike[str]) -> str:
    """One spelling for a file, so that ./my.py and my.py are the same run."""
    full = Path(os.path.normpath(Path(path).expanduser().absolute()))
    return str(full.relative_to(Path.cwd()) if full.is_relative_to(Path.cwd()) else full)


def name_of(thing: Any) -> str:
    """A name by which a worker finds this class or function. A name stands for itself."""
    if isinstance(thing, str):
        place, _, name = thing.rpartition(":")
        return f"{tidy_path(place)}:{name}" if place.endswith(".py") else thing
    if not isinstance(thing, type | FunctionType):
        raise InputError(f"give a name, a class or a function, not a {type(thing).__name__}")
    place, name = thing.__module__, thing.__name__
    module = sys.modules.get(place)
    if getattr(module, name, None) is thing and place != "__main__":
        if getattr(module, "__spec__", None):
            return f"{place}:{name}"
        if file := getattr(module, "__file__", None):
            return f"{tidy_path(file)}:{name}"
    setattr(inline_module(), name, thing)
    return f"{INLINE}:{name}"


def is_ours(thing: Any) -> bool:
    return thing.__module__.partition(".")[0] == "teachbench"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:10]


def code_hashes(name: str, thing: Any, exact: bool = False) -> tuple[str | None, str | None]:
    """Hash the code behind a name, and the user's modules that it imports. Ours has no hash.

    Comments, docstrings and layout count only if `exact`, as they did up to 0.2.0.
    """

    def read(file: str | Path) -> bytes:
        source = Path(file).read_bytes().replace(b"\r\n", b"\n")
        return source if exact else bare_syntax(source)

    if is_ours(thing):
        return None, None
    if name.startswith(f"{INLINE}:"):
        own = repr(list(_essence(thing, set(), set(), exact))).encode()
    else:
        own = b"".join(map(read, _defining_files(thing)))
    imported = [(module, read(file)) for module, file in helpers(name, thing).items()]
    return _digest(own), _digest(repr(imported).encode()) if imported else None


def _defining_files(thing: Any) -> list[str]:
    layers = [layer for layer in getattr(thing, "__mro__", [thing]) if not is_ours(layer)]
    files = [getattr(sys.modules.get(layer.__module__), "__file__", None) for layer in layers]
    own, *inherited = files
    kept = [own, *(file for file in inherited if file and not file.startswith(LIBRARIES))]
    return [file for file in dict.fromkeys(kept) if file]


def helpers(name: str, thing: Any) -> dict[str, Path]:
    """By module, the user's other files that the code behind a name imports, at any remove."""
    place, hashed = name.rpartition(":")[0], []
    if is_ours(thing):
        return {}
    if place == INLINE:
        used: set[str] = set()
        list(_essence(thing, set(), used))
        modules = imports_of_modules(used)
    else:
        hashed = [Path(file).resolve() for file in _defining_files(thing)]
        if place.endswith(".py"):
            modules = imports_of_file(Path(place).expanduser().resolve())
        else:
            roots = [place, thing.__module__]
            modules = imports_of_modules(roots, own=roots[:1] if place else roots)
    files = {key: each.file.resolve() for key, each in modules.items() if each and each.file}
    return {
        key: file
        for key, file in sorted(files.items())
        if file not in hashed and file.is_file() and file.stat().st_size
    }


def _essence(thing: Any, seen: set[int], modules: set[str], exact: bool = False) -> Iterator[Any]:
    """What a class or function does, with the helpers and constants that it names.

    A notebook keeps no source of a class, so this reads the bytecode. It leaves out lists, dicts
    and other objects that code may fill as it runs, unless they are attributes or defaults.
    The modules that it draws on are added to `modules`.
    """
    modules.add(_home(thing))
    if isinstance(thing, type | FunctionType):
        yield thing.__name__
        module = sys.modules.get(thing.__module__)
        is_importable = thing.__module__ != "__main__" and hasattr(module, thing.__qualname__)
        if id(thing) in seen or is_importable or is_ours(thing):
            return
        seen.add(id(thing))
    parts: list[Any] = []
    if isinstance(thing, type):
        members = [pair for pair in vars(thing).items() if not _is_bookkeeping(*pair)]
        parts = [*thing.__bases__, *sorted(members, key=lambda pair: pair[0])]
    elif isinstance(thing, FunctionType):
        named = [thing.__globals__.get(name) for name in _names(thing.__code__)]
        named += inspect.getclosurevars(thing).nonlocals.values()
        modules.update(map(_home, named), _submodules(named, set(_names(thing.__code__))))
        parts = [thing.__code__, thing.__defaults__, thing.__kwdefaults__]
        parts += [item for item in named if _is_constant(item)]
    elif isinstance(thing, CodeType):
        parts = [thing.co_code, thing.co_names, thing.co_consts] if exact else _bare_code(thing)
        for step in dis.get_instructions(thing):
            if step.opname == "IMPORT_NAME":
                modules.update([step.argval], (f"{step.argval}.{x}" for x in thing.co_names))
    elif isinstance(thing, property | staticmethod | classmethod):
        parts = [thing.fget if isinstance(thing, property) else thing.__func__]
    elif isinstance(thing, partial) and not exact:
        parts = [thing.func, thing.args, thing.keywords]
    elif isinstance(thing, dict | list | tuple):
        parts = list(thing.items() if isinstance(thing, dict) else thing)
    elif isinstance(thing, set | frozenset):
        yield sorted(map(repr, thing))
    elif isinstance(thing, np.ndarray):
        yield thing.tolist()
    elif is_dataclass(thing):
        parts = [getattr(thing, field.name) for field in fields(thing)]
    else:
        yield re.sub(r" at 0x\w+", "", repr(thing))
        if isinstance(thing, str):
            parts = _registered(thing, modules)
    for part in parts:
        yield from _essence(part, seen, modules, exact)


def _bare_code(code: CodeType) -> list[Any]:
    """List the instructions, less the traces that a docstring and line breaks leave in them."""
    steps = [x for x in dis.get_instructions(code) if x.opname not in ("NOP", "EXTENDED_ARG")]
    offsets = [step.offset for step in steps]

    def argument(step: dis.Instruction) -> Any:
        if step.opcode in dis.hasjrel:
            return bisect_left(offsets, step.argval)
        return code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.arg

    # What a `try` covers is in this table, and not among the instructions.
    handlers = {
        offset: bisect_left(offsets, entry.target)
        for entry in dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
        for offset in range(entry.start, entry.end)
    }
    return [code.co_names, *((x.opname, argument(x), handlers.get(x.offset)) for x in steps)]


def _registered(text: str, modules: set[str]) -> list[Any]:
    """The environment that a Gymnasium id stands for, if the script itself defines it."""
    entry = gymnasium.registry[text].entry_point if text in gymnasium.registry else text
    place, _, name = entry.rpartition(":") if isinstance(entry, str) else (_home(entry), "", "")
    if all(part.isidentifier() for part in place.split(".")):
        modules.add(place)
    if place != "__main__":
        return []
    return [getattr(sys.modules[place], name, None) if name else entry]


def _home(thing: Any) -> str:
    if isinstance(thing, ModuleType):
        return thing.__name__
    return str((thing if isinstance(thing, type | FunctionType) else type(thing)).__module__)


def _submodules(named: list[Any], names: set[str]) -> list[str]:
    """Those that code reaches through their package, as in `lab.shaping.bonus()`."""
    packages = {item.__name__ for item in named if isinstance(item, ModuleType)}
    paths = (name.split(".") for name in list(sys.modules))
    return [".".join(path) for path in paths if path[0] in packages and names >= {*path[1:]}]


def _is_bookkeeping(name: str, member: Any) -> bool:
    is_method = isinstance(member, FunctionType) and name != "__annotate_func__"
    return name.startswith(("__", "_abc_")) and not is_method


def _is_constant(thing: Any) -> bool:
    if isinstance(thing, list | tuple | dict):
        return all(map(_is_constant, thing.values() if isinstance(thing, dict) else thing))
    return isinstance(thing, type | FunctionType | int | float | str | np.ndarray | np.number)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def users_line(error: BaseException) -> str | None:
    """The innermost line of the user's own code that an error passed through, below ours."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{tidy_path(error.filename)}, line {error.lineno}"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = frame.filename
        if not (is_library(file) or _NOT_SOURCE.search(file)):
            return f"{tidy_path(file) if file[0] != '<' else file}, line {frame.lineno}"
    return None


def explain(error: BaseException) -> str:
    """An error in one line, which points at the user's own code where that is involved."""
    text = " ".join(str(error.msg if isinstance(error, SyntaxError) else error).split())[:500]
    if not isinstance(error, InputError):
        text = f"{type(error).__name__}: {text}".removesuffix(": ")
    place = users_line(error)
    return f"{text} ({place})" if place else text
