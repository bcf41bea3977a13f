"""Every public argument and every setting has a line in a docstring, and no line is stale."""

import dataclasses
import inspect
import re
import runpy
from functools import cache
from pathlib import Path

import griffe
import gymnasium as gym
import pytest

import teachbench as tb
from teachbench.analysis import figures, report, statistics
from teachbench.analysis.results import Results
from teachbench.environments.maze import levels, pictures, spaces
from teachbench.names import REGISTRIES
from teachbench.registry import import_object
from teachbench.settings import declared_settings, setting_names
from teachbench.students import Student, student_class
from teachbench.students.sb3.student import Sb3Student
from teachbench.teachers import parts

ROOT = Path(__file__).parents[1]
HOOK = runpy.run_path(str(ROOT / "scripts/generate/docs_hook.py"))
argument_lines, meanings = HOOK["argument_lines"], HOOK["meanings"]
DOCS = "\n".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
SPECS = [spec for spec in gym.registry.values() if spec.namespace == "teachbench"]


def defined_in(module):
    return [
        thing
        for name, thing in vars(module).items()
        if name[0] != "_" and callable(thing) and inspect.getmodule(thing) is module
    ]


PUBLIC = [
    *(getattr(module, name) for module in (tb, figures) for name in module.__all__),
    *(thing for module in (statistics, levels, pictures, spaces) for thing in defined_in(module)),
    *map(import_object, (SPECS[0].entry_point, SPECS[0].vector_entry_point)),
    Student,
    Results,
    report.write_report,
]
PARTS = {name: registry.load(name) for registry in REGISTRIES.values() for name in registry.entries}
PARTS |= {spec.id: import_object(spec.kwargs["batch"]) for spec in SPECS}
PARTS |= {name: student_class(f"stable_baselines3:{name}") for name in ("A2C", "TD3", "DQN")}


def arguments(function):
    return set(inspect.signature(function).parameters) - {"self", "cls"}


def is_ours(layer):
    return layer.__module__.startswith("teachbench")


@cache
def package():
    return griffe.load("teachbench", search_paths=[ROOT])


def lacking_in_constructor(kind):
    if dataclasses.is_dataclass(kind) or issubclass(kind, tuple):
        fields = package()[f"{kind.__module__}.{kind.__name__}".removeprefix("teachbench.")]
        wanted = {name for name in arguments(kind) if not fields[name].docstring}
    else:
        # What goes on through `*args` or `**settings` is described where it arrives.
        parameters = inspect.signature(kind.__init__).parameters.values()
        passed_on = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
        wanted = {each.name for each in parameters if each.kind not in passed_on} - {"self"}
    return wanted - set(meanings(kind))


def is_method(member):
    return inspect.isroutine(member) and callable(member)  # A cached property is a routine too.


def methods(kind):
    """Each public method that teachbench defines for a class, with those that it overrides."""
    for name, method in inspect.getmembers(kind, is_method):
        layers = [getattr(layer, name) for layer in kind.__mro__ if name in vars(layer)]
        if name[0] != "_" and str(getattr(method, "__module__", "")).startswith("teachbench"):
            yield name, layers


def undescribed(thing):
    if not isinstance(thing, type):
        return arguments(thing) - set(argument_lines(thing))
    found = lacking_in_constructor(thing)
    for name, layers in methods(thing):
        lacking = arguments(layers[0]).difference(*map(argument_lines, layers))
        found |= {f"{name}({argument})" for argument in lacking}
    return found


def stale(thing):
    if not isinstance(thing, type):
        return set(argument_lines(thing)) - arguments(thing)
    found = set()
    for layer in filter(is_ours, thing.__mro__):
        real = arguments(layer.__init__) | set(declared_settings(layer))
        if issubclass(layer, Sb3Student):  # It also describes the algorithms that it adapts.
            heirs = (part for part in PARTS.values() if layer in getattr(part, "__mro__", ()))
            real = real.union(*map(declared_settings, heirs))
        found |= {f"{layer.__name__}({line})" for line in set(argument_lines(layer)) - real}
    for name, (method, *_) in methods(thing):
        found |= {f"{name}({line})" for line in set(argument_lines(method)) - arguments(method)}
    return found


@pytest.mark.parametrize("thing", PUBLIC, ids=lambda thing: thing.__qualname__)
def test_every_public_argument_is_described_and_no_other(thing):
    assert thing.__doc__
    assert undescribed(thing) == set()
    assert stale(thing) == set()


@pytest.mark.parametrize("name", PARTS)
def test_every_setting_is_described_and_no_other(name):
    part = PARTS[name]
    assert set(setting_names(part)) - {"preset"} - set(meanings(part)) == set()
    assert stale(part) == set()


@pytest.mark.parametrize("name", sorted(set(parts.__all__) - {"Score"}))
def test_every_part_is_described_and_on_the_site(name):
    part = getattr(parts, name)
    assert part.__doc__ and stale(part) == set()
    assert f"::: teachbench.teachers.parts.{name}\n" in DOCS
    if isinstance(part, type):
        assert arguments(part) <= set(meanings(part))


def test_missing_and_stale_lines_are_noticed():
    def function(kept, added):
        """A function whose docstring fell behind.

        Args:
            kept: Still here.
            removed: Gone.
        """

    assert undescribed(function) == {"added"}
    assert stale(function) == {"removed"}


def test_a_table_has_defaults_presets_and_inherited_meanings():
    header, _, *rows = HOOK["settings_table"]("accel").splitlines()
    assert header == "| Setting | Default | `paper` | `paper-walker` | `laptop` | Range | Meaning |"
    (capacity,) = (row for row in rows if row.startswith("| `capacity` | 512 | 4000 | 1000 |  |"))
    assert capacity.endswith(f"| {meanings(PARTS['plr'])['capacity']} |")
    assert "| `min_side` | 0.1 | 0.0666667 | at least 0 and below 0.5 |" in HOOK["settings_table"](
        "riac"
    )
    assert any(row.startswith("| `replay_probability` | 0.8 |  | 0.9 |") for row in rows)


def test_the_site_shows_every_public_name():
    assert set(re.findall(r"^::: teachbench\.(\w+)$", DOCS, re.MULTILINE)) >= set(tb.__all__)


def test_the_site_shows_every_setting():
    """Parts whose settings are all another's, such as Stump Tracks' challenges, share its table."""
    table = HOOK["settings_table"]
    names = re.findall(r"^Settings: `teachbench list (\S+)`\.$", DOCS, re.MULTILINE)
    shown = [set(table(name).splitlines()) for name in names]
    for registry in REGISTRIES.values():
        for name in filter(lambda name: setting_names(PARTS[name]), registry.entries):
            assert any(set(table(name).splitlines()) <= rows for rows in shown), name
