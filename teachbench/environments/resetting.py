"""Handing a task to a user's environment, and noticing when it does not arrive."""

import difflib
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import CodeType
from typing import Any

import gymnasium
import numpy as np

from teachbench.errors import require
from teachbench.tasks import Task

ApplyTask = Callable[[Any, Task], object]

_WATCHED_RESETS = 8
_ABSENT = object()


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


def layers_of(env: Any) -> Iterator[Any]:
    """A single or vector environment and all that it wraps, from the outside in."""
    yield env
    if isinstance(env, gymnasium.Wrapper | gymnasium.vector.VectorWrapper):
        yield from layers_of(env.env)


def check_apply_task(apply_task: object) -> None:
    require(apply_task is None or callable(apply_task), "apply_task is a function of (env, task)")


def _words(code: CodeType) -> Iterator[Any]:
    yield from code.co_names
    for constant in code.co_consts:
        yield from _words(constant) if isinstance(constant, CodeType) else [constant]


@cache
def _mentioned(cls: type) -> frozenset[Any]:
    """Every name and constant in the methods of a class."""
    members = (member for base in cls.__mro__ for member in vars(base).values())
    functions = (getattr(each, "fget", getattr(each, "__wrapped__", each)) for each in members)
    codes = (getattr(function, "__code__", None) for function in functions)
    return frozenset(word for code in codes if isinstance(code, CodeType) for word in _words(code))


def _knows(layer: Any, name: str) -> bool:
    return name in vars(layer) or hasattr(type(layer), name) or name in _mentioned(layer.__class__)


def _is_scalar(value: Any) -> bool:
    return isinstance(value, int | float | str | np.number)


class _Options(dict[str, Any]):
    """Reset options that note whether the task was looked at."""

    was_read = False

    def _reading(method: Any) -> Any:
        def read(self: "_Options", *key: Any) -> Any:
            self.was_read |= key[:1] in ((), ("task",))
            return method(self, *key)

        return read

    # With its own `__iter__`, it is copied through `__getitem__`.
    __getitem__, get, pop = map(_reading, (dict.__getitem__, dict.get, dict.pop))
    __iter__, items, values = map(_reading, (dict.__iter__, dict.items, dict.values))


@contextmanager
def _calls_of(env: Any, *methods: str) -> Iterator[dict[str, dict[str, Any]]]:
    """Those of these methods that get called meanwhile, with their keywords."""
    called: dict[str, dict[str, Any]] = {}
    own = {name: vars(env)[name] for name in methods if name in vars(env)}

    def withdraw() -> None:
        for name in methods:
            vars(env).pop(name, None)
        vars(env).update(own)

    def spy_on(name: str) -> Callable[..., Any]:
        method = getattr(env, name)

        def spy(*args: Any, **kwargs: Any) -> Any:
            called[name] = kwargs
            if name == methods[0]:  # Nothing after it matters, and it may copy the environment.
                withdraw()
            return method(*args, **kwargs)

        return spy

    vars(env).update({name: spy_on(name) for name in methods})
    try:
        yield called
    finally:
        withdraw()


class Resetter:
    """Begins episodes in one environment. Without `apply_task`, a task is the option "task"."""

    def __init__(self, apply_task: ApplyTask | None) -> None:
        self.apply_task = apply_task
        self.was_swallowed = False
        """Whether a wrapper let the old episode go on, as one does that ends it at a lost life."""
        self._resets = 0
        self._options: _Options | None = None
        self._strays: set[tuple[int, str]] = set()
        """Attributes that get set on a wrapper, by its depth, and belong to a layer beneath."""
        self._said: set[str] = set()

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            warn(message)

    def reset(
        self,
        env: gymnasium.Env,
        task: Task,
        seed: int | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        self._resets += 1
        before = dict(vars(env.unwrapped)) if self._resets <= _WATCHED_RESETS else {}
        self.apply(env, task)
        if self.apply_task is None:
            options = {**(options or {}), "task": task}
            if self._resets == 1:
                options = self._options = _Options(options)
        inner = env.unwrapped
        changed = [name for name in before if vars(inner).get(name) is not before[name]]
        applied = {name: vars(inner).get(name) for name in changed if _is_scalar(before[name])}
        seed = int(task.seed) if seed is None else seed
        with _calls_of(inner, "reset", "step") as called:
            result = env.reset(seed=seed, options=options)
        if "reset" in called and called["reset"].get("seed") != seed:
            self._say(
                f"a wrapper keeps the task's seed from {type(inner).__name__}, so a task that is "
                "issued again does not replay: have each wrapper's reset pass its seed on"
            )
        is_unreached = "reset" not in called and env.unwrapped is inner
        self.was_swallowed = is_unreached and "step" in called
        if is_unreached and not self.was_swallowed:
            self._say(
                f"a wrapper kept a reset from {type(inner).__name__}, so the new task may not be "
                "the one that is played: put that wrapper outside CurriculumWrapper"
            )
        for name, value in applied.items():
            now = vars(inner).get(name)
            if _is_scalar(now) and _is_scalar(value) and now == before[name] != value:
                self._say(
                    f"{type(inner).__name__}.reset undoes what apply_task set `{name}` to: set "
                    'what reset takes it from, or read options["task"] in reset'
                )
        return result

    def end_episode(self) -> None:
        """An environment may keep its options, and read them as it plays."""
        if self._options is not None and not self._options.was_read:
            self._say(
                'the environment never read options["task"] in reset, so tasks differ in their '
                "seeds alone: give apply_task, even if it does nothing"
            )
        self._options = None

    def apply(self, env: gymnasium.Env, task: Task) -> None:
        if self.apply_task is None:
            return
        before = {id(layer): set(vars(layer)) for layer in layers_of(env)}
        self.apply_task(env, task)
        layers = list(layers_of(env))
        for depth, layer in enumerate(layers):
            for name in vars(layer).keys() - before.get(id(layer), vars(layer).keys()):
                self._trace(name, depth, layers)
        for depth, name in self._strays:
            value = vars(layers[depth]).get(name, _ABSENT) if depth < len(layers) else _ABSENT
            owners = [layer for layer in layers[depth + 1 :] if _knows(layer, name)]
            for owner in owners if value is not _ABSENT else ():
                setattr(owner, name, value)

    def _trace(self, name: str, depth: int, layers: list[Any]) -> None:
        """Find who is meant by an attribute that `apply_task` has just made."""
        layer, beneath = layers[depth], layers[depth + 1 :]
        if name in _mentioned(layer.__class__):
            return
        if any(_knows(each, name) for each in beneath):
            self._strays.add((depth, name))
            return
        if any(name in _mentioned(each.__class__) for each in layers):
            return
        known = sorted(vars(layers[-1]).keys() - {name})
        if meant := difflib.get_close_matches(name, known, n=1, cutoff=0.8):
            self._say(f"apply_task sets `{name}`, which nothing reads: did you mean `{meant[0]}`?")
        elif beneath:
            self._say(
                f"apply_task sets `{name}` on the wrapper {type(layer).__name__}, where the "
                "environment never sees it: set it on env.unwrapped"
            )
