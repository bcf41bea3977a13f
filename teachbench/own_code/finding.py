"""The user's own modules that some code imports, found by reading it. Nothing is run."""

import ast
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

PACKAGE = str(Path(__file__).parents[1]) + os.sep
LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_INSTALLED = re.compile(r"/(site|dist)-packages/")
_REFERENCE = re.compile(r"([^\W\d][\w.]*):[\w./-]+")  # An entry point, or a Gymnasium id.
_IMPORTERS = ("import_module", "__import__", "spec_from_file_location", "run_path")
_NEVER_TRUE = ("__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING")
_ANY = "*"


class Found(NamedTuple):
    file: Path | None
    """None for a folder with no `__init__.py`."""
    folders: list[str]
    """Where its own modules lie, if it is a package."""
    beside: Path | None = None
    """The folder that holds it, if the import path does not lead there."""


Modules = dict[str, Found | None]
"""By name. None is a module that is not there."""


class Neighbours:
    """Lets a user's file import what lies beside it, with no folder put on the import path."""

    def __init__(self) -> None:
        self.folders: dict[str, Path] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return _spec_in(name, [str(self.folders[name])]) if name in self.folders else None


NEIGHBOURS = Neighbours()


def is_library(file: str) -> bool:
    return file.startswith((PACKAGE, *LIBRARIES)) or bool(_INSTALLED.search(file))


def imports_of_file(file: Path) -> Modules:
    """Beside the file comes after the libraries, and before the rest of the import path."""
    return _follow(_imported(file, ""), file.parent, ())


def imports_of_modules(names: Iterable[str], own: Iterable[str] = ()) -> Modules:
    """These too. The packages of the modules in `own` are the user's even if they are installed."""
    return _follow(names, None, {name.partition(".")[0] for name in own} - {"teachbench"})


def _follow(names: Iterable[str], folder: Path | None, own: Iterable[str]) -> Modules:
    modules: Modules = {}
    waiting, seen = list(names), {"", "__main__", "teachbench"}
    while waiting:
        name = waiting.pop()
        parent, _, last = name.rpartition(".")
        if name in seen:
            continue
        if parent not in seen:
            waiting += [name, parent]
            continue
        seen.add(name)
        if not parent:
            found = _top_level(name, folder)
            if found and not (name in own or _is_users(found)):
                continue
        elif not (found := (up := modules.get(parent)) and _found(_spec_in(last, up.folders))):
            continue
        modules[name] = found
        if found and found.file:
            waiting += _imported(found.file, name if found.folders else parent)
    return modules


def _is_users(found: Found) -> bool:
    places = [str(found.file)] if found.file else found.folders
    return not all(map(is_library, places))


def _top_level(name: str, folder: Path | None) -> Found | None:
    finders = (each for each in sys.meta_path if each is not NEIGHBOURS)
    spec = next(filter(None, (each.find_spec(name, None) for each in finders)), None)
    if not spec and name not in NEIGHBOURS.folders:  # The import path may have changed since.
        spec = getattr(sys.modules.get(name), "__spec__", None)
    usual = _found(spec)
    if not folder or (usual and not _is_users(usual)):
        return usual
    near = _found(_spec_in(name, [str(folder)]))
    is_better = near and (near.file or not (usual and usual.file))
    return near._replace(beside=folder) if near and is_better else usual


def _spec_in(name: str, folders: list[str]) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, folders)
    if spec and spec.submodule_search_locations:  # Or they would follow the import path.
        spec.submodule_search_locations = list(spec.submodule_search_locations)
    return spec


def _found(spec: ModuleSpec | None) -> Found | None:
    if spec is None:
        return None
    file = Path(str(spec.origin)) if spec.has_location else None
    return Found(file, list(spec.submodule_search_locations or ()))


def _imported(file: Path, package: str) -> Iterator[str]:
    """What may be modules. Code that computes a module's name may mean any in its folder."""
    for name in _mentioned(file.read_bytes()) if file.suffix == ".py" and file.is_file() else ():
        with suppress(ImportError):
            if name == _ANY:
                yield from (f"{package}.{x.stem}".lstrip(".") for x in file.parent.glob("*.py"))
            else:
                yield resolve_name(name, package)


@lru_cache(maxsize=4096)
def _mentioned(source: bytes) -> frozenset[str]:
    try:
        return frozenset(_names(ast.parse(source)))
    except SyntaxError, ValueError, RecursionError:  # Importing it will say so.
        return frozenset()


def _names(node: ast.AST) -> Iterator[str]:
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Import(names):
            yield from (each.name for each in names)
        case ast.ImportFrom(module, names, level):
            yield (start := "." * level + (module or ""))
            yield from (start + "." * bool(module) + each.name for each in names)
        case ast.Constant(str(text)) if found := _REFERENCE.fullmatch(text):
            yield found[1].removesuffix(".py")
        case ast.Call(ast.Name(called) | ast.Attribute(_, called), given) if called in _IMPORTERS:
            first = given[0] if given and "import" in called else None
            yield str(first.value) if isinstance(first, ast.Constant) else _ANY
        case ast.If(test, _, otherwise) if ast.unparse(test) in _NEVER_TRUE:
            children = list(otherwise)
    for child in children:
        yield from _names(child)
