"""The MkDocs hook that writes the generated parts of the site.

A page asks for one with a line of its own, which in plain Markdown names a command that shows it:

    Settings: `teachbench list alp-gmm`.
    Keywords: `python -m pydoc teachbench.environments.maze.batch.Mazes`.
    Flags: `teachbench sweep --help`.
"""

import argparse
import inspect
import posixpath
import pydoc
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import griffe
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

from teachbench.cli.parser import make_parser
from teachbench.names import REGISTRIES
from teachbench.settings import declared_settings, resolve_settings, setting_names

ROOT = Path(__file__).parents[2]
# Files outside docs/ that are pages of the site too.
ROOT_PAGES = {
    "README.md": "index.md",
    "CONTRIBUTING.md": "contributing.md",
    "CHANGELOG.md": "changelog.md",
}
_LINK = re.compile(r"(!?\[[^\]]*\])\((?!https?:|#)([^)#]+)(#[^)]*)?\)")


def argument_lines(thing: Any) -> dict[str, str]:
    """What the `Args:` of an object's own docstring say, by name."""
    docstring = griffe.Docstring(inspect.cleandoc(thing.__doc__ or ""))
    return {
        line.name.lstrip("*"): " ".join(line.description.split())
        for section in docstring.parse("google", warnings=False)
        if section.kind is griffe.DocstringSectionKind.parameters
        for line in section.value
    }


def meanings(factory: Any) -> dict[str, str]:
    """The same with those of a class's bases, over which its own win."""
    layers = reversed(getattr(factory, "__mro__", [factory]))
    return {name: line for layer in layers for name, line in argument_lines(layer).items()}


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _shown(value: Any) -> str:
    """A value as `--set` takes it."""
    if isinstance(value, tuple | list):
        return ",".join(map(_shown, value)) or "()"
    if isinstance(value, float):
        return f"{value:g}"
    if isinstance(value, int) and value >= 10_000:
        return f"{value:_}"
    value = getattr(value, "value", value)
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def settings_table(name: str) -> str:
    """A built-in part's settings. A preset's column holds what differs from the default."""
    (registry,) = (each for each in REGISTRIES.values() if name in each.entries)
    factory = registry.load(name)
    defaults, said = resolve_settings(factory, {}, registry.kind), meanings(factory)
    presets = {
        preset: resolve_settings(factory, {"preset": preset}, registry.kind)
        for preset, values in getattr(factory, "presets", {}).items()
        if values
    }
    rows = [
        [
            f"`{key}`",
            _shown(default),
            *("" if each[key] == default else _shown(each[key]) for each in presets.values()),
            said.get(key, ""),
        ]
        for key, default in defaults.items()
    ]
    header = ["Setting", "Default", *(f"`{preset}`" for preset in presets), "Meaning"]
    return _table(header, rows) if setting_names(factory) else "It has no settings."


def keywords_table(path: str) -> str:
    """The optional arguments of a class that has no name in `teachbench list`."""
    factory: Any = pydoc.locate(path)
    said = meanings(factory)
    rows = [
        [f"`{name}`", _shown(declared_settings(factory)[name].default), said.get(name, "")]
        for name in setting_names(factory)
    ]
    return _table(["Keyword", "Default", "Meaning"], rows)


def flags_table(command: str) -> str:
    """A command's summary and its arguments."""
    parser: argparse.ArgumentParser = make_parser().commands[command]
    rows = []
    for action in parser._actions:
        if action.dest != "help":
            value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
            words = [*action.option_strings, value, "..." if action.nargs == "+" else ""]
            need = " (required)" if action.required and action.option_strings else ""
            rows.append([f"`{' '.join(filter(None, words))}`", f"{action.help or ''}{need}"])
    summary = parser.description or ""
    return f"{summary[0].upper()}{summary[1:]}.\n\n{_table(['Argument', 'Meaning'], rows)}"


GENERATED: dict[str, Callable[[str], str]] = {
    r"^Settings: `teachbench list (\S+)`\.$": settings_table,
    r"^Keywords: `python -m pydoc (\S+)`\.$": keywords_table,
    r"^Flags: `teachbench (\S+) --help`\.$": flags_table,
}


def _on_the_site(link: re.Match[str], page: str) -> str:
    """A link between files of the repository, as one between pages of the site."""
    text, target, anchor = link[1], link[2], link[3] or ""
    folder = posixpath.dirname(page)
    source = "" if page in ROOT_PAGES.values() else posixpath.join("docs", folder)
    path = posixpath.normpath(posixpath.join(source, target))
    if path in ROOT_PAGES or path.startswith("docs/"):
        place = ROOT_PAGES.get(path, path.removeprefix("docs/"))
        return f"{text}({posixpath.relpath(place, folder or '.')}{anchor})"
    # The site has no page for source files. A link to nothing stays, for MkDocs to refuse.
    return text.strip("![]") if (ROOT / path).exists() else link[0]


def on_files(files: Files, config: Any) -> Files:
    for source, page in ROOT_PAGES.items():
        files.append(File.generated(config, page, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    markdown = _LINK.sub(lambda link: _on_the_site(link, page.file.src_uri), markdown)
    for line, write in GENERATED.items():
        markdown = re.sub(line, lambda found, write=write: write(found[1]), markdown, flags=re.M)
    return markdown
