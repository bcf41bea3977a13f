"""The names that a teacher may put in `requires`."""

from dataclasses import fields

import gymnasium as gym
import pytest

import teachbench as tb
from teachbench.benchmarks.training.configure import configure
from teachbench.capabilities import CAPABILITIES, KNOWLEDGE

SPACE = tb.BoxSpace({"x": (0, 1)})


def teacher_class(**declared):
    return type("Mine", (tb.Teacher,), {"sample": lambda self: SPACE.sample(self.rng), **declared})


def attach(cls):
    tb.CurriculumWrapper(gym.make("CartPole-v1"), cls(SPACE), lambda env, task: None).reset()


@pytest.mark.parametrize(
    "use", [lambda cls: tb.make_teacher(cls, SPACE), lambda cls: configure("toy", cls), attach]
)
@pytest.mark.parametrize(
    ("requires", "message"),
    [
        (("prob",), "unknown need 'prob'; did you mean probe"),
        (("step-limit",), "write 'step_limit', not 'step-limit'"),
        ("probe", "is a string, not a tuple"),
    ],
)
def test_a_misspelt_need_is_refused_with_a_suggestion(use, requires, message):
    with pytest.raises(tb.InputError, match=message):
        use(teacher_class(requires=requires))


def test_only_knowledge_can_be_optional():
    with pytest.raises(tb.InputError, match="unknown need 'probe'"):
        tb.make_teacher(teacher_class(uses=("probe",)), SPACE)


def test_each_field_of_knowledge_has_a_row():
    assert tuple(field.name for field in fields(tb.Knowledge)) == KNOWLEDGE


@pytest.mark.parametrize("name", [name for name, each in CAPABILITIES.items() if each.is_called])
def test_a_bare_wrapper_says_how_to_get_a_service(name):
    with pytest.raises(tb.InputError, match=r"Mine needs .*(share_teacher|gym_profile)"):
        attach(teacher_class(requires=(name,)))
