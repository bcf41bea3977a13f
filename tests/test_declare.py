"""A setting's type, range, limit and smoke value are declared once, and hold everywhere."""

from typing import Annotated

import pytest

import teachbench as tb
from teachbench.benchmarks.profiles.suites import tier_of
from teachbench.declare import Count, Positive, Range, Share, configurable, declared_ranges
from teachbench.names import REGISTRIES
from teachbench.settings import convert, declared_settings, resolve_settings
from teachbench.teachers.alp_gmm import AlpGmm

LINE = tb.BoxSpace({"x": (0, 1)})


@configurable
class Base(tb.Teacher):
    requires: tuple[str, ...] = ()
    window: Count = 32
    share: Share = 0.5

    def __post_init__(self):
        self.slots = [None] * self.window

    def sample(self):
        return self.space.sample(self.rng)


@configurable
class Heir(Base):
    window = 4
    rate: Positive | None = None


@pytest.mark.parametrize(
    ("kind", "good", "bad", "words"),
    [
        (Count, ["1", "2M"], [0], "at least 1"),
        (Share, [0, "1"], [-0.1, 1.1], "from 0 to 1"),
        (Positive | None, [1e-9, "none"], [0], "above 0"),
        (Annotated[float, Range(0, 1, open_high=True)], [0], [1], "at least 0 and below 1"),
        (tuple[Count, ...], ["[1,2]", ()], ["3,0"], "at least 1"),
    ],
)
def test_a_range_holds_at_its_ends(kind, good, bad, words):
    for value in good:
        convert(value, kind, "size")
    for value in bad:
        with pytest.raises(tb.InputError, match=f"^size must be {words}, not"):
            convert(value, kind, "size")


def test_a_subclass_inherits_settings_and_may_change_their_defaults():
    assert resolve_settings(Heir, {}, "teacher") == {"rate": None, "window": 4, "share": 0.5}
    assert [len(cls(LINE).slots) for cls in (Base, Heir)] == [32, 4]
    assert len(tb.make_teacher(Heir, LINE, window="2k").slots) == 2000


def test_the_constructor_checks_too():
    with pytest.raises(tb.InputError, match="window must be at least 1"):
        Heir(LINE, window=0)
    with pytest.raises(TypeError, match="widow"):
        Heir(LINE, widow=3)


def test_a_users_plain_constructor_adds_to_our_settings_and_keeps_our_limits():
    class Mine(AlpGmm):
        def __init__(self, space, seed=0, fit_period: int = 30, **settings):
            super().__init__(space, seed, fit_period=fit_period, **settings)

    teacher = tb.make_teacher(Mine, LINE, fit_period="1B", uniform_share=0.5)
    assert (teacher.fit_period, teacher.uniform_share) == (10**9, 0.5)
    with pytest.raises(tb.InputError, match="fit_period must be at least 2"):
        tb.make_teacher(Mine, LINE, fit_period=1)


def test_a_changed_setting_is_stored_and_one_that_older_state_lacks_is_kept():
    used, fresh = (tb.make_teacher("riac", LINE, capacity=9) for _ in range(2))
    used.min_side = 0.25
    state = used.get_state()
    del state["capacity"]
    fresh.set_state(state)
    assert (fresh.min_side, fresh.capacity) == (0.25, 9)


@pytest.mark.parametrize("owner", ["teacher", "student"])
def test_every_default_and_smoke_value_is_within_its_range(owner):
    for name in REGISTRIES[owner].entries:
        part, smoke = REGISTRIES[owner].load(name), tier_of("toy", "smoke").settings[name]
        resolve_settings(part, smoke, owner)
        for key, each in declared_settings(part).items():
            if key in declared_ranges(part):
                convert(each.default, each.annotation, f"{name}'s {key}")


def test_the_smoke_tier_takes_a_teachers_own_values():
    assert tier_of("toy", "smoke").settings["covar-gmm"] == {"fit_period": 20, "max_components": 3}


def test_list_shows_ranges_and_inherited_meanings(command):
    lines = [" ".join(line.split()) for line in command("list alp-gmm")[1].splitlines()]
    assert "teacher.max_components 9 from 1 to 1,000" in lines
    assert lines.count("uniform_share: The share of uniform draws.") == 1


def test_a_teacher_that_takes_no_space_and_seed_is_told_to():
    class Mine(tb.Teacher):
        def __init__(self, keep=0.5):
            self.keep = keep

        def sample(self):
            return [0.5]

    with pytest.raises(tb.InputError, match=r"Mine.__init__ must begin \(self, space, seed=0\)"):
        tb.make_teacher(Mine, LINE)
