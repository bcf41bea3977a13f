"""Names for teachers, students and profiles, each imported only when it is asked for."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from teachbench.errors import InputError, match_name, require
from teachbench.extras import BY_MODULE
from teachbench.own_code.loading import import_file, import_module, search_also


def import_object(reference: str, name: str | None = None) -> Any:
    """Import the object that `module:Name` or `file.py:Name` points at.

    A module declares that it needs an extra by importing it. If the extra is not installed,
    MissingExtra is raised, and its message calls the object `name`.
    """
    try:
        return _import_object(reference)
    except ModuleNotFoundError as error:
        if error.name in BY_MODULE:
            raise BY_MODULE[error.name].error(name or reference) from None
        raise


def _import_object(reference: str) -> Any:
    place, _, name = reference.rpartition(":")
    if place.endswith(".py"):
        path = Path(place).expanduser()
        require(path.is_file(), f"there is no file {str(path)!r}")
        module = import_file(path)
    else:
        require(
            all(part.isidentifier() for part in place.split(".")),
            f"{reference!r} is neither module:Name nor file.py:Name",
        )
        try:
            module = import_module(place)
        except ModuleNotFoundError as error:
            if error.name in BY_MODULE or not f"{place}.".startswith(f"{error.name}."):
                raise
            raise InputError(f"there is no module {place!r}") from None
    if not hasattr(module, name):
        public = [key for key, item in vars(module).items() if callable(item) and key[0] != "_"]
        name = match_name(f"name in {place}", name, public)
    return getattr(module, name)


@dataclass(frozen=True)
class Registry:
    kind: str
    entries: Mapping[str, str]
    aliases: Mapping[str, str] = field(default_factory=dict)
    plugin_group: str | None = None
    """The group of entry points through which installed packages add names."""

    @cached_property
    def references(self) -> dict[str, str]:
        """The `module:Name` of every name. A plugin cannot replace a built-in name."""
        from importlib.metadata import entry_points

        points = entry_points(group=self.plugin_group) if self.plugin_group else ()
        added = {each.name: each.value for each in points if not self._built_in(each.name)}
        return {**self.entries, **added}

    def summary(self, name: str) -> str:
        """Read the first line of its docstring from the source, since importing may be slow."""
        if name not in self.entries:
            return self.references[name]
        module, _, attribute = self.entries[name].partition(":")
        path = Path(__file__).parents[1].joinpath(*module.split("."))
        for file in sorted(path.glob("*.py")) if path.is_dir() else [path.with_suffix(".py")]:
            for node in ast.parse(file.read_bytes()).body:
                if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == attribute:
                    return (ast.get_docstring(node) or "").partition("\n")[0]
                if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == attribute:
                    # A function makes this part, and takes its summary first.
                    texts = (each for each in ast.walk(node) if isinstance(each, ast.Constant))
                    return str(next(texts).value)
        return ""

    def _built_in(self, name: str) -> str | None:
        try:
            found = match_name(self.kind, name, [*self.entries, *self.aliases])
        except InputError:
            return None
        return self.aliases.get(found, found)

    def canonical(self, name: str) -> str:
        """Return the registered spelling of a name. A reference with a colon is returned as is."""
        if ":" in name:
            return name
        return self._built_in(name) or match_name(self.kind, name, self.references)

    def load(self, name: str) -> Any:
        name = self.canonical(name)
        if ":" in name:  # Only for references, since the working folder may hold untrusted code.
            search_also(Path.cwd())
        return import_object(self.entries.get(name) or self.references.get(name, name), name)
