"""The built-in parts' default settings, as data, since the analysis may not import the parts."""

import json

from teachbench.benchmarks.config import is_json
from teachbench.benchmarks.parts import factory, make_profile
from teachbench.names import PROFILES, STUDENTS, TEACHERS
from teachbench.settings import resolve_settings


def _settings(owner, name, chosen=None):
    resolved = resolve_settings(factory(owner, name), {}, owner, chosen)
    return {f"{owner}.{key}": value for key, value in resolved.items() if is_json(value)}


def _changes(owner, name, chosen):
    plain = _settings(owner, name)
    return {key: x for key, x in _settings(owner, name, chosen).items() if x != plain.get(key)}


def _entries():
    for name in TEACHERS.entries:
        presets = {
            x: _changes("teacher", name, {"preset": x}) for x in factory("teacher", name).presets
        }
        yield f"teacher {name}", _settings("teacher", name)
        yield f"presets of {name}", presets
    for name in STUDENTS.entries:
        yield f"student {name}", _settings("student", name)
    for name in PROFILES.entries:
        latest = make_profile(name, {})
        yield f"profile {name}", _settings("profile", name) | {"profile_version": latest.version}
        for version in (*latest.earlier, latest.version):
            profile, where = latest.at(version), f"{name} version {version}"
            terms = {"budget": profile.steps, "evaluations": profile.evaluations}
            yield where, terms | {"engine": next(iter(profile.engines), None)}
            for student, fitted in profile.student_settings.items():
                yield f"{student} on {where}", _changes("student", student, fitted)


def text():
    """Return the file's text, with a line for each entry."""
    lines = (f"{json.dumps(key)}: {json.dumps(entry)}" for key, entry in _entries() if entry)
    return "{\n" + ",\n".join(lines) + "\n}\n"
