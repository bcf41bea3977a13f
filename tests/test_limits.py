"""Every size has a stated limit, and one beyond it is refused before any run starts."""

import re
from pathlib import Path

import pytest

import teachbench as tb
from teachbench.benchmarks.parts import factory
from teachbench.limits import MOST_COUNT, MOST_ENVS
from teachbench.names import REGISTRIES
from teachbench.settings import (
    Limit,
    declared_marks,
    declared_settings,
    resolve_settings,
    setting_names,
)

PAGE = Path(__file__).parents[1] / "docs/sweeps.md"


@pytest.mark.parametrize("owner", REGISTRIES)
def test_every_whole_number_has_a_limit_that_every_preset_keeps(owner):
    for part in (factory(owner, name) for name in REGISTRIES[owner].entries):
        for preset in getattr(part, "presets", ()):
            resolve_settings(part, {"preset": preset}, owner)
        limits = {key: mark.most for key, mark in declared_marks(part, Limit).items()}
        for name, parameter in declared_settings(part).items():
            if name in setting_names(part) and re.search(r"\bint\b", str(parameter.annotation)):
                with pytest.raises(tb.InputError, match=f"setting {name}"):
                    resolve_settings(part, {name: limits.get(name, MOST_COUNT) + 1}, owner)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (
            "student.hidden=1000000,1000000",
            "hidden's widest layer is 1,000,000; the limit is 16,384",
        ),
        ("student.hidden=16384,16384", "hidden's number of weights"),
        ("student.hidden=" + ",".join("1" * 101), "hidden's number of layers"),
        ("student.n_envs=10k student.rollout_length=10k", "n_envs × rollout_length"),
    ],
    ids=["width", "weights", "layers", "rollout"],
)
def test_a_size_beyond_its_limit_is_one_line_and_leaves_nothing(settings, cause, command):
    status, _, errors = command(f"run --profile baseline --teacher random --set {settings} --out o")
    assert (status, errors.count("\n"), Path("o").exists()) == (2, 1, False)
    assert cause in errors


def test_sizes_that_are_too_much_together_are_refused(command):
    Path("my.py").write_text(
        "import numpy, teachbench\n"
        "class Huge(teachbench.Teacher):\n"
        "    def __init__(self, space, seed=0, hidden: int = 10**17): numpy.zeros(hidden)\n"
        "    def sample(self): ..."
    )
    status, _, errors = command("run --profile toy --teacher my.py:Huge --out o")
    assert (status, Path("o").exists()) == (2, False)
    assert "more memory than there is" in errors


def test_the_docs_state_the_limits_that_no_setting_declares():
    assert f"| `n_envs` of a student of your own | {MOST_ENVS:,} |" in PAGE.read_text()
    assert f"any other setting | {MOST_COUNT:,} |" in PAGE.read_text()
