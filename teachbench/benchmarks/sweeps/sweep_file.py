"""Sweep files in TOML and YAML."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml

from teachbench.benchmarks.parts import OWNERS
from teachbench.benchmarks.sweeps.options import Options, make_options
from teachbench.benchmarks.sweeps.plan import Sweep
from teachbench.errors import InputError, located, match_name, require
from teachbench.own_code.loading import search_also
from teachbench.settings import THOUSANDS, Written
from teachbench.storage.text_files import read_text

MOST_BYTES = 100_000
MOST_DEPTH = 8
MOST_VALUES = 100_000
_SUFFIXES = (".toml", ".yaml", ".yml")
_KEYS = [field.name for field in fields(Sweep) if field.name not in ("shard", "out", "options")]


def open_sweep(source: str | Path | None = None, **arguments: Any) -> Sweep:
    """The sweep that a suite's name or a file stands for, and a command's or a call's arguments.

    These win over a file, unless they are None.
    """
    given = {name: value for name, value in arguments.items() if value is not None}
    how = {each.name: given.pop(each.name) for each in fields(Options) if each.name in given}
    given["options"] = make_options(**how)
    written: dict[str, Any] = {}
    if isinstance(source, Path) or re.search(r"[./]", source or ""):
        written = read_sweep_file(Path(source or "").expanduser())
    elif source is not None:
        written = {"suite": source}
    new = {name: given.pop(name, None) or {} for name in ("settings", "grid")}
    for name, values in new.items():
        require(
            isinstance(values, Mapping), f"{name} must be a dict such as {{'teacher.key': ...}}"
        )
    replaced = {_spelling(key) for values in new.values() for key in values}
    for name, values in new.items():
        old = written.get(name, {})
        kept = {key: old[key] for key in old if _spelling(key) not in replaced}
        written[name] = {**kept, **values}
    return Sweep(**written | given)


def _spelling(key: str) -> str:
    return re.sub(r"[-_\s]", "", str(key)).lower()


def read_sweep_file(path: Path) -> dict[str, Any]:
    """Arguments for a Sweep. Paths in the file are taken from the file's own folder."""
    require(
        path.suffix.lower() in _SUFFIXES,
        f"a sweep file ends in {', '.join(_SUFFIXES)}, and {str(path)!r} does not",
    )
    text = read_text(path, MOST_BYTES)
    with located(path):
        data = _parse(text, is_toml=path.suffix.lower() == ".toml")
        require(isinstance(data, dict) and data, "it must hold keys, such as teachers and profiles")
        return _arguments(data, path.parent)


class _TextLoader(yaml.BaseLoader):
    """Leaves every value as text, so that `no` stays a knowledge level and 010 is not 8."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            line = key.start_mark.line + 1
            require(isinstance(key.value, str), f"line {line}: a key must be a word")
            require(key.value not in seen, f"line {line}: {key.value} is given twice")
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def _float(text: str) -> float | str:
    """100.000 stays text, so that a setting which counts can refuse it."""
    return text if THOUSANDS.fullmatch(text) else float(text)


def _parse(text: str, is_toml: bool) -> Any:
    try:
        data = tomllib.loads(text, parse_float=_float) if is_toml else yaml.load(text, _TextLoader)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"it is not valid TOML, where text goes in quotes: {error}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise InputError(f"line {line} is not valid YAML: {error.problem}") from None
    except RecursionError:
        raise InputError(f"it nests deeper than {MOST_DEPTH} levels") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(str(error).splitlines()[0]) from None
    # YAML's aliases let a small file stand for a huge one.
    for count, depth in enumerate(_depths(data, 0)):
        require(depth <= MOST_DEPTH, f"it nests deeper than {MOST_DEPTH} levels")
        require(count <= MOST_VALUES, f"it holds more than {MOST_VALUES:,} values")
    return data


def _depths(data: Any, depth: int) -> Iterator[int]:
    yield depth
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _depths(item, depth + 1)


def _arguments(data: dict[str, Any], folder: Path) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for written, value in data.items():
        key = match_name("key", written, _KEYS)
        require(key not in arguments, f"{key} is given twice")
        require(value != "", f"{key} has no value")
        if key in ("settings", "grid"):
            value = _flat_settings(key, value, folder)
        elif key in ("profiles", "teachers", "students"):
            names = value if isinstance(value, list) else [value]
            require(all(isinstance(name, str) for name in names), f"{key} must be a list of names")
            value = [_located(name, folder) for name in names]
        elif key == "variants":
            require(isinstance(value, dict), "variants must hold a table for each label")
            value = {label: _variant(own, folder) for label, own in value.items()}
        elif key not in ("knowledge", "seeds"):
            require(not isinstance(value, dict | list), f"{key} takes one value")
        arguments[key] = value
    return arguments


def _variant(written: Any, folder: Path) -> Any:
    if not isinstance(written, dict):
        return written  # Planning says what a variant looks like.
    own = dict(written)
    if isinstance(own.get("teacher"), dict):  # TOML's reading of `teacher.key = 1`.
        own |= own.pop("teacher")
    elif "teacher" in own:
        own["teacher"] = _located(str(own["teacher"]), folder)
    return {key: _marked(value, folder) for key, value in own.items()}


def _marked(value: Any, folder: Path) -> Any:
    if isinstance(value, str):
        value = Written(value)
        value.folder = folder
    return value


def _located(name: str, folder: Path) -> str:
    if ":" in name and ".py:" not in name:
        search_also(folder)
    return str(folder / Path(name).expanduser()) if ".py:" in name else name


def _flat_settings(table: str, written: Any, folder: Path) -> dict[str, Any]:
    """Both `teacher.key: 1` and `teacher: {key: 1}`."""
    require(isinstance(written, dict), f"{table} must hold keys such as teacher.fit_period")
    flat: dict[str, Any] = {}
    for outer, inner in written.items():
        is_nested = isinstance(inner, dict) and "." not in outer
        prefix = f"{match_name('kind of setting', outer, OWNERS)}." if is_nested else ""
        for name, value in inner.items() if is_nested else [(outer, inner)]:
            key = prefix + name
            require(key not in flat, f"{key} is given twice")
            require(table != "grid" or isinstance(value, list), f"{key} in grid must be a list")
            flat[key] = (
                [_marked(x, folder) for x in value] if table == "grid" else _marked(value, folder)
            )
    return flat
