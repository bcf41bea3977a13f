"""The command `list`."""

import ast
from argparse import Namespace
from pathlib import Path

from teachbench.benchmarks.profiles.suites import SUITES
from teachbench.cli.printing import print_table
from teachbench.names import FAMILIES, FAMILY_OF, PROFILES, STUDENTS, TEACHERS
from teachbench.registry import Registry

_START = """Where to start
  Compare two teachers on the toy, in under a minute:
    teachbench sweep --profiles toy --teachers random alp-gmm --seeds 3 --out runs/first
    teachbench report runs/first
  Then try ascent or alp-gmm on walkers, and robust-plr or accel on mazes.
  `teachbench list NAME` shows the settings of a teacher, student or profile.
  `teachbench list --where` shows which teacher runs where."""


def show(parsed: Namespace) -> None:
    if parsed.part or parsed.where:
        from teachbench.cli import details

        return details.show_settings(parsed.part) if parsed.part else details.show_matrix()
    for family, title in FAMILIES.items():
        names = [name for name in TEACHERS.entries if FAMILY_OF[name] == family]
        _show_group(f"Teachers: {title}", TEACHERS, names)
    added = [name for name in TEACHERS.references if name not in TEACHERS.entries]
    _show_group("Teachers: From installed packages", TEACHERS, added)
    _show_group("Students", STUDENTS, list(STUDENTS.entries))
    for name, suite in SUITES.items():
        title = f"Profiles of the suite {name} (v{suite.version}): {suite.summary}"
        if name == "core":  # Its parts describe the profiles.
            print(f"{title}\n  {', '.join(suite.profiles)}\n")
        else:
            _show_group(title, PROFILES, list(suite.profiles))
    in_suites = {profile for suite in SUITES.values() for profile in suite.profiles}
    others = [name for name in PROFILES.entries if name not in in_suites]
    _show_group("Profiles of no suite", PROFILES, others)
    return print(_START)


def _show_group(title: str, registry: Registry, names: list[str]) -> None:
    if names:
        print(title)
        print_table([(name, _summary(registry, name)) for name in names], "  ")
        print()


def _summary(registry: Registry, name: str) -> str:
    """Read the first line of a docstring from its source file, since importing it may be slow."""
    if name not in registry.entries:
        return registry.references[name]
    module, _, attribute = registry.entries[name].partition(":")
    path = Path(__file__).parents[2].joinpath(*module.split("."))
    for file in sorted(path.glob("*.py")) if path.is_dir() else [path.with_suffix(".py")]:
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == attribute:
                return (ast.get_docstring(node) or "").partition("\n")[0]
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == attribute:
                # A function makes this part, and takes its summary first.
                texts = (each for each in ast.walk(node) if isinstance(each, ast.Constant))
                return str(next(texts).value)
    return ""
