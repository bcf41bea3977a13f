"""A run keeps its name when a later release adds a setting, and follows what its files hold."""

import inspect
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import pytest
from benchmarks.runs import small_run

import teachbench as tb
from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.parts import factory
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import describe
from teachbench.migrations.identity import FIRST_SETTINGS
from teachbench.names import REGISTRIES
from teachbench.registry import import_object
from teachbench.settings import File, declared_marks, declared_settings
from teachbench.teachers.riac import Riac


@pytest.fixture
def add_setting(monkeypatch):
    """Gives a part the setting `pace=1.0`, as a later release might."""

    def add(part):
        function = part.__init__ if isinstance(part, type) else part
        old = list(inspect.signature(function).parameters.values())
        new = inspect.Parameter("pace", inspect.Parameter.KEYWORD_ONLY, default=1.0)
        signature = inspect.Signature(sorted([*old, new], key=lambda each: each.kind))
        monkeypatch.setattr(function, "__signature__", signature, raising=False)
        declared_settings.cache_clear()
        declared_marks.cache_clear()

    yield add
    declared_settings.cache_clear()
    declared_marks.cache_clear()


@pytest.mark.parametrize(
    ("owner", "student", "changed"),
    [
        ("teacher", "ppo", "teachbench.teachers.alp_gmm:AlpGmm"),
        ("student", "ppo", "teachbench.students.ppo:PPO"),
        ("student", "sb3-ppo", "teachbench.students.sb3:Sb3Ppo"),
    ],
)
def test_a_later_setting_counts_only_once_it_is_changed(owner, student, changed, add_setting):
    def made(**settings):
        given = {f"{owner}.{key}": value for key, value in settings.items()}
        return configure("baseline", "alp-gmm", student, settings=given)

    before = made()
    add_setting(import_object(changed))
    assert made().settings(owner)["pace"] == 1
    assert made().name == made(pace="1").name == before.name
    assert made().stored() == before.stored()
    assert describe(made())["later_defaults"][f"{owner}.pace"] == 1
    assert made(pace=2).name != before.name
    assert describe(made(pace=2))["config"][f"{owner}_settings"]["pace"] == 2


def test_a_later_setting_of_a_profile(add_setting, monkeypatch):
    before, toy = configure("toy", "random").name, factory("profile", "toy")

    def later(cubes_per_dim=10, relevant_dims=2, irrelevant_dims=0, pace=1.0):
        return toy(cubes_per_dim, relevant_dims, irrelevant_dims)

    later.__module__ = toy.__module__
    monkeypatch.setattr(f"{toy.__module__}.toy", later)
    assert configure("toy", "random").name == before
    assert configure("toy", "random", settings={"profile.pace": 2}).name != before


def test_users_subclasses_keep_their_names_when_their_base_gains_a_setting(add_setting):
    class Inherits(Riac):
        def __init__(self, space, seed=0, **settings):
            super().__init__(space, seed, **settings)

    class HadItFirst(Riac):
        def __init__(self, space, seed=0, pace=1.0, **settings):
            super().__init__(space, seed, **settings)

    before = [configure("toy", teacher).name for teacher in (Inherits, HadItFirst)]
    add_setting(Riac)
    assert "pace" in configure("toy", Inherits).teacher_settings
    assert [configure("toy", teacher).name for teacher in (Inherits, HadItFirst)] == before


def test_a_later_field_of_the_configuration_counts_only_once_it_is_changed():
    @dataclass(frozen=True, kw_only=True)
    class Later(RunConfig):
        validation: bool = False

    config = configure("toy", "random")
    assert Later(**vars(config)).name == config.name
    assert Later(**vars(config), validation=True).name != config.name
    assert RunConfig(**json.loads(json.dumps(config.stored()))).name == config.name


def test_every_part_has_its_row_of_first_settings():
    classes = {key: import_object(key) for key in FIRST_SETTINGS if ":" in key}
    assert all(key == f"{cls.__module__}:{cls.__name__}" for key, cls in classes.items())
    assert set(REGISTRIES["profile"].entries) <= FIRST_SETTINGS.keys()
    for owner in ("teacher", "student"):
        assert {factory(owner, name) for name in REGISTRIES[owner].entries} <= {*classes.values()}


def test_a_file_is_known_by_its_type_whatever_the_setting_is_called(tmp_path):
    class Led(tb.Teacher):
        def __init__(self, space, seed=0, leader: Annotated[str | None, File("guide")] = None):
            super().__init__(space, seed)

        def sample(self):
            return self.space.sample(self.rng)

    def made(place):
        return configure("toy", Led, settings={"teacher.leader": place})

    first, other = (small_run("maze", "random", 8, seed=n).execute(tmp_path) for n in (0, 1))
    config = made(first)
    assert config.teacher_settings["leader"] == first.name
    assert made(first.rename(Path("moved"))).name == config.name != made(other).name


def test_a_profiles_own_pool_setting_is_hashed_and_left_as_written():
    def pooled(pool: str = ""):
        made = factory("profile", "toy")()
        return replace(made, pool=tb.read_pool(pool, made.space))

    def made(rows):
        Path("pool.csv").write_text(f"x0,x1\n{rows}")
        return configure(pooled, "random", settings={"profile.pool": "./pool.csv"})

    assert made("0,0").profile_settings["pool"] == "./pool.csv"
    assert made("0,0").name != made("0,1").name


def test_a_default_path_is_expanded_like_a_given_one(monkeypatch, tmp_path):
    def original(teachmyagent: str = "~/checkout"):
        return factory("profile", "toy")()

    monkeypatch.setenv("HOME", str(tmp_path))
    settings = configure(original, "random").profile_settings
    assert settings["teachmyagent"] == str(tmp_path / "checkout")


def test_a_students_old_reference_still_stands_for_its_name():
    assert configure("baseline", "random", "teachbench.students.sac:SAC").student == "sac"
