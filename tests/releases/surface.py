"""Prints the public surface as JSON, with an entry for each thing that could be added or lost.

Annotations, help texts and the modules in which things are defined are no part of it.
"""

import ast
import contextlib
import dataclasses
import inspect
import io
import json
import re
from importlib import import_module
from pkgutil import resolve_name

import gymnasium
import numpy as np

import teachbench as tb
from teachbench.cli import main
from teachbench.cli.parser import make_parser
from teachbench.environments.maze.spaces import MazeBox, MazeSpace
from teachbench.students import student_class
from teachbench.teachers import teacher_class

MODULES = (
    "teachbench",
    *(f"teachbench.analysis.{name}" for name in ("figures", "statistics", "report")),
    *(f"teachbench.environments.maze.{name}" for name in ("levels", "pictures", "spaces")),
)
# Users subclass the first, and are handed the others.
CLASSES = (
    "teachbench.students:Student",
    "teachbench.analysis.results:Results",
    "teachbench.tasks:Estimates",
    "teachbench.teachers.base:Services",
    *(f"teachbench.interfaces:{name}" for name in ("Loop", "Transition", "Trajectory")),
)


def spelled(value):
    return re.sub(r" at 0x\w+", "", repr(value.tolist() if type(value) is np.ndarray else value))


def parameters(label, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{label}({'*' if each.kind is each.VAR_POSITIONAL else '**'})", "any"
        elif each.name != "self":
            place = "keyword" if each.kind is each.KEYWORD_ONLY else f"position {position}"
            place += " only" * (each.kind is each.POSITIONAL_ONLY)
            default = "required" if each.default is each.empty else spelled(each.default)
            yield f"{label}({each.name})", f"{place}, {default}"


def members(label, cls):
    yield label, "class"
    ours = [base for base in cls.__mro__ if base.__module__.startswith("teachbench")]
    for base in set(cls.__mro__) - {*ours, object}:
        if base.__module__ not in ("abc", "typing"):
            yield f"{label} is a {base.__name__}", "base"
    if not (issubclass(cls, Exception) or getattr(cls, "_is_protocol", False)):
        yield from parameters(label, cls)
    for field in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
        yield f"{label}.{field.name}", "attribute"
    for name in {name for base in ours for name in vars(base)}:
        is_public = not name.startswith("_") or name in ("__getitem__", "__len__", "__contains__")
        if is_public and inspect.isroutine(member := getattr(cls, name)) and callable(member):
            is_abstract = getattr(member, "__isabstractmethod__", False)
            yield f"{label}.{name}", "abstract method" if is_abstract else "method"
            yield from parameters(f"{label}.{name}", member)
        elif is_public:
            yield f"{label}.{name}", "attribute"


def public_names(module):
    if hasattr(module, "__all__"):
        return module.__all__
    names = []
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            found = (each for each in ast.walk(node) if isinstance(each, ast.Name))
            names += [each.id for each in found if isinstance(each.ctx, ast.Store)]
    return [name for name in names if name[0] != "_" and hasattr(module, name)]


def library(known):
    for place in MODULES:
        module = import_module(place)
        # A name that is now imported from elsewhere is still there.
        kept = [name for name in dir(module) if f"{place}.{name}" in known]
        for name in {*public_names(module), *kept}:
            label, thing = f"{place}.{name}", getattr(module, name)
            if isinstance(thing, type):
                yield from members(label, thing)
            elif callable(thing):
                yield label, "function"
                yield from parameters(label, thing)
            else:
                yield label, spelled(thing)
    for reference in CLASSES:
        yield from members(reference.partition(":")[2], resolve_name(reference))
    yield from members("Verdict", inspect.signature(tb.check_teacher).return_annotation)


def instance_attributes():
    box = tb.BoxSpace({"x": (0, 1)})
    for label, instance in {
        "teachbench.BoxSpace": box,
        "teachbench.PoolSpace": tb.PoolSpace(["a", "b"]),
        "teachbench.Teacher": tb.make_teacher("random", box),
        "teachbench.environments.maze.spaces.MazeSpace": MazeSpace(),
        "teachbench.environments.maze.spaces.MazeBox": MazeBox(),
    }.items():
        yield from ((f"{label}.{name}", "attribute") for name in vars(instance) if name[0] != "_")


def listed(*words):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(["list", *words]) == 0
    return printed.getvalue()


def parts():
    """Teachers, students, profiles and suites, as `teachbench list` shows them."""
    sections = re.findall(r"^(Teacher|Student|Profile|Suite)s\n((?:  .*\n)+)", listed(), re.M)
    for heading, rows in sections:
        owner = heading.lower()
        for name, second in re.findall(r"^  (\S+) *(\S*)", rows, re.M):
            yield f"{owner} {name}", second if owner == "suite" else "name"
            if owner != "suite":
                yield from settings(owner, name)
    yield from settings("student", "stable_baselines3:A2C")


def settings(owner, name):
    for setting, default in re.findall(rf"^  {owner}\.(\w+) +(.*)", listed(name), re.M):
        if setting != "preset":
            yield f"{owner} {name} {setting}", default.strip()
    if owner != "profile":
        cls = teacher_class(name) if owner == "teacher" else student_class(name)
        for preset, values in cls.presets.items():
            yield f"{owner} {name} preset={preset}", "preset"
            for setting, value in values.items():
                yield f"{owner} {name} preset={preset} {setting}", spelled(value)


def commands(label, parser):
    yield label, "command"
    positions = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        count = {None: "one", "?": "at most one", "+": "several"}.get(action.nargs, action.nargs)
        takes = f"takes {count}" + ", required" * action.required
        if isinstance(action.choices, dict):
            for name, inner in action.choices.items():
                yield from commands(f"{label} {name}", inner)
        else:
            for flag in action.option_strings or [f"argument {positions.index(action)}"]:
                yield f"{label} {flag}", takes


def environments():
    for name, spec in gymnasium.registry.items():
        if spec.namespace == "teachbench":
            yield name, "environment"
            makers = [resolve_name(spec.entry_point), resolve_name(spec.vector_entry_point)]
            for maker in makers + list(resolve_name(spec.kwargs["batch"]).__mro__):
                own = inspect.signature(maker.__init__).parameters.values()
                for each in own:
                    if each.default is not each.empty:
                        yield f"{name} {each.name}", spelled(each.default)
                if not any(each.kind is each.VAR_KEYWORD for each in own):
                    break


def describe(known=()):
    """`known` holds the keys of an earlier description."""
    entries = [*library(known), *instance_attributes(), *parts()]
    entries += [*commands("$ teachbench", make_parser()), *environments()]
    return dict(sorted(dict(reversed(entries)).items()))  # A subclass's default comes first.


if __name__ == "__main__":
    print(json.dumps(describe(), indent=0))
