"""The Sphinx extension that writes the generated parts of the site.

A page asks for one with a line of its own, which in plain Markdown names a command that shows it:

    Settings: `teachbench list alp-gmm`.
    Keywords: `python -m pydoc teachbench.environments.maze.batch.Mazes`.
    Flags: `teachbench sweep --help`.
    Report: `teachbench report core --out core.html`.

The line `::: teachbench.sweep` becomes the reference of that function, class or module.
"""

import argparse
import inspect
import pydoc
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import griffe
from docutils.nodes import make_id
from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx

from teachbench.cli.parser import make_parser
from teachbench.declare import declared_ranges
from teachbench.names import REGISTRIES
from teachbench.reporting import explore
from teachbench.settings import declared_settings, resolve_settings, setting_names

ROOT = Path(__file__).parents[2]
CONTENTS = ROOT / "docs/site/contents.txt"
_API_LINK = re.compile(r"\]\([^)#]*\.md#(teachbench\.[\w.]+)\)")
_REPORT = re.compile(r"`teachbench report (\S+) --out (\w[\w-]*\.html)`")
_LINK = re.compile(r"\[([^\]]*)\]\(([^):#]+)\)")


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
    ranges = declared_ranges(factory)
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
            ranges.get(key, ""),
            said.get(key, ""),
        ]
        for key, default in defaults.items()
    ]
    header = ["Setting", "Default", *(f"`{preset}`" for preset in presets), "Range", "Meaning"]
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


def reference(path: str) -> str:
    """Return the autodoc directive for a function, a class or a module."""
    thing = pydoc.locate(path)
    kind = (
        "module" if inspect.ismodule(thing) else "class" if isinstance(thing, type) else "function"
    )
    options = "" if kind == "function" else "   :members:\n   :undoc-members:\n"
    return f"```{{eval-rst}}\n.. auto{kind}:: {path}\n{options}```"


def teacher_pages() -> dict[str, str]:
    """Each teacher's address in the site's docs/: the section that has its table of settings."""
    links = {"control": "protocol.html#the-control-and-scripts", "in": "teachers/meta.html"}
    for page in sorted((ROOT / "docs/teachers").glob("*.md")):
        for part in re.split(r"^##+ ", page.read_text(), flags=re.M):
            heading = part.partition("\n")[0]
            names = re.findall(r"^Settings: `teachbench list (\S+)`\.$", part, flags=re.M)
            anchor = "" if page.stem in names else f"#{make_id(heading)}"
            links |= dict.fromkeys(names, f"teachers/{page.stem}.html{anchor}")
    return links


def with_reports(text: str, out: Path) -> str:
    """Write the reports whose commands the leaderboard's page gives, and link to them."""
    out.mkdir(parents=True, exist_ok=True)
    for source, file in dict.fromkeys(_REPORT.findall(text)):
        explore(ROOT / source if "/" in source else source, links=teacher_pages()).save(out / file)
    frame = r'<iframe class="report" title="The leaderboard" src="\2"></iframe>'
    whole = r'<p><a href="\2">Open it in the whole window.</a></p>'
    text = re.sub(rf"^Report: {_REPORT.pattern}\.$", f"{frame}\n{whole}", text, flags=re.M)
    return _REPORT.sub(r'<a href="\2">open it</a>, or run \g<0>', text)


GENERATED: dict[str, Callable[[str], str]] = {
    r"^Settings: `teachbench list (\S+)`\.$": settings_table,
    r"^Keywords: `python -m pydoc (\S+)`\.$": keywords_table,
    r"^Flags: `teachbench (\S+) --help`\.$": flags_table,
    r"^::: (\S+)$": reference,
}


def expand(app: Sphinx, page: str, source: list[str]) -> None:
    """Fill in a page's generated parts, and give the home page the table of contents."""
    folder = (ROOT / page).parent
    # The site has no page for a folder. A link to nothing stays, for Sphinx to refuse.
    text = _LINK.sub(lambda link: link[1] if (folder / link[2]).is_dir() else link[0], source[0])
    text = _API_LINK.sub(r"](\1)", text)  # Sphinx finds an object by its name alone.
    for line, write in GENERATED.items():
        text = re.sub(line, lambda found, write=write: write(found[1]), text, flags=re.M)
    if page == "docs/leaderboard":
        text = with_reports(text, Path(app.outdir, "docs"))
    source[0] = f"{text}\n{CONTENTS.read_text()}" if page == app.config.root_doc else text


def setup(app: Sphinx) -> None:
    app.add_lexer("csv", TextLexer)
    app.connect("source-read", expand)
