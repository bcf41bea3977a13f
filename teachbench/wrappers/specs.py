"""The Gymnasium spec of a wrapped environment, from which its checker makes more."""

import copy
from typing import Any
from weakref import WeakValueDictionary

import gymnasium
from gymnasium.envs.registration import EnvSpec, WrapperSpec

from teachbench.errors import require

# A spec is copied, pickled and written as JSON, so it holds only a number that stands for these.
_originals: WeakValueDictionary[int, Any] = WeakValueDictionary()


def spec_of(wrapper: gymnasium.Wrapper) -> EnvSpec:
    """Make the spec. It is nondeterministic, since two resets with one seed get two tasks."""
    _originals[id(wrapper)] = wrapper
    which = {"original": id(wrapper)}
    if (inner := wrapper.env.spec) is None:
        name = type(wrapper.unwrapped).__name__
        inner = EnvSpec(name, f"{__name__}:_copy_beneath", order_enforce=False, kwargs=which)
    spec = copy.copy(inner)
    spec.nondeterministic = True
    spec.additional_wrappers += (WrapperSpec(wrapper.class_name(), f"{__name__}:_wrap", which),)
    return spec


def _original(number: int) -> Any:
    require(number in _originals, "the spec of a CurriculumWrapper serves only while that exists")
    return _originals[number]


def _copy_beneath(original: int, **settings: Any) -> gymnasium.Env:
    env = copy.deepcopy(_original(original).env)
    vars(env.unwrapped).update(settings)
    return env


def _wrap(env: gymnasium.Env, original: int) -> gymnasium.Env:
    return _original(original)._around(env)
