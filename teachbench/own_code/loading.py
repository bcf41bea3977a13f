"""Importing a user's file or module, with the very helpers that name its runs."""

import hashlib
import importlib
import sys
from pathlib import Path
from types import ModuleType

from teachbench.own_code.finding import (
    NEIGHBOURS,
    Found,
    Modules,
    imports_of_file,
    imports_of_modules,
)
from teachbench.own_code.fingerprints import bare_syntax

_loaded: dict[str, tuple[Found, bytes]] = {}
"""The modules that were imported for users' files, with what they held then."""


def search_also(folder: Path) -> None:
    if str(folder.absolute()) not in sys.path:
        sys.path.append(str(folder.absolute()))


def import_file(path: Path) -> ModuleType:
    file = path.resolve()
    source = file.read_bytes()
    # Pickles name the module: by its fingerprint, or up to 0.2.0 by its exact text.
    name, earlier_name = (
        f"{path.stem}_{hashlib.sha256(text).hexdigest()[:8]}"
        for text in (bare_syntax(source), source)
    )
    _make_way(modules := imports_of_file(file) | {name: Found(file, [])})
    for each, found in modules.items():
        if found and each not in sys.modules:
            _loaded[each] = _present(found)
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        try:
            exec(compile(source, module.__file__, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    sys.modules[earlier_name] = sys.modules[name]
    return sys.modules[name]


def import_module(name: str) -> ModuleType:
    if name.partition(".")[0] != "teachbench":
        _make_way(imports_of_modules([name]))
    return importlib.import_module(name)


def _present(found: Found) -> tuple[Found, bytes]:
    is_readable = found.file and found.file.is_file()  # It may lie in a zip.
    content = found.file.read_bytes() if found.file and is_readable else b""
    return Found(found.file and found.file.resolve(), found.folders), content


def _is_outdated(name: str, found: Found | None) -> bool:
    """Whether the module of this name has been edited, or is a namesake from another folder."""
    if name not in sys.modules:
        return False
    if name in _loaded:
        return not found or _loaded[name] != _present(found)
    file = getattr(sys.modules[name], "__file__", None)
    return bool(file and found and found.file and Path(file).resolve() != found.file.resolve())


def _make_way(modules: Modules) -> None:
    if outdated := [name for name, found in modules.items() if _is_outdated(name, found)]:
        for name in (*_loaded, *outdated):  # Any of them may hold on to an outdated one.
            sys.modules.pop(name, None)
        _loaded.clear()
    for name, found in modules.items():
        if found and found.beside:
            NEIGHBOURS.folders[name] = found.beside
        elif found or name in outdated or name not in sys.modules:
            NEIGHBOURS.folders.pop(name, None)
    if NEIGHBOURS.folders and NEIGHBOURS not in sys.meta_path:
        sys.meta_path.insert(0, NEIGHBOURS)
