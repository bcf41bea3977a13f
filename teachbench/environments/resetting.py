"""Passing a task to a user's environment, and detecting when it has no effect."""

import difflib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import gymnasium
import numpy as np

from teachbench.errors import InputError, require
from teachbench.introspection import names_in_class, names_in_function, resetting_callers, watching
from teachbench.tasks import Task

ApplyTask = Callable[[Any, Task], object]

_CHECKED_RESETS = 8
_ABSENT = object()


def doubt(env: gymnasium.Env, message: str) -> None:
    """Refuse what looks like a mistake, unless the environment declares that it is meant."""
    if _is_checked(env):
        raise InputError(f"{message} (if it is meant, set env.unwrapped.check_curriculum = False)")


def _is_checked(env: gymnasium.Env) -> bool:
    return getattr(env.unwrapped, "check_curriculum", True)


def layers_of(env: Any) -> Iterator[Any]:
    """Yield a single or vector environment and all that it wraps, from the outside in."""
    yield env
    if isinstance(env, gymnasium.Wrapper | gymnasium.vector.VectorWrapper):
        yield from layers_of(env.env)


def resetting_layers(env: Any) -> Iterator[Any]:
    """Yield the wrappers outside `env` through which the present reset has come."""
    for outer in resetting_callers():
        if outer is not env and any(layer is env for layer in layers_of(outer)):
            yield outer


def check_apply_task(apply_task: object) -> None:
    require(apply_task is None or callable(apply_task), "apply_task is a function of (env, task)")


def _owns(layer: Any, name: str) -> bool:
    return (
        name in vars(layer) or hasattr(type(layer), name) or name in names_in_class(layer.__class__)
    )


def _is_scalar(value: Any) -> bool:
    """Return whether it is a number or text. A bool is not: `reset` may rightly clear a flag."""
    return isinstance(value, int | float | str | np.number) and not isinstance(value, bool)


class _Options(dict[str, Any]):
    """Reset options that note whether the task was looked at."""

    was_read = False

    def _reading(method: Any) -> Any:
        def read(self: _Options, *key: Any) -> Any:
            self.was_read |= key[:1] in ((), ("task",))
            return method(self, *key)

        return read

    # With its own `__iter__`, it is copied through `__getitem__`.
    __getitem__, get, pop = map(_reading, (dict.__getitem__, dict.get, dict.pop))
    __iter__, items, values = map(_reading, (dict.__iter__, dict.items, dict.values))


class Resetter:
    """Begins episodes in one environment. Without `apply_task`, a task is the option "task"."""

    def __init__(self, apply_task: ApplyTask | None) -> None:
        self.apply_task = apply_task
        self.was_swallowed = False
        """Whether a wrapper continued the old episode on reset, as EpisodicLifeEnv does."""
        self._resets = 0
        self._options: _Options | None = None
        self._forwarded: set[tuple[int, str]] = set()
        """The (depth, name) of attributes set on a wrapper that belong to an inner layer."""

    def reset(
        self,
        env: gymnasium.Env,
        task: Task,
        seed: int | None = None,
        options: dict[str, Any] | None = None,
        outside: Iterable[Any] = (),
    ) -> tuple[Any, dict[str, Any]]:
        """Reset to the task. The wrappers `outside` may read what `apply_task` sets."""
        before = dict(vars(env.unwrapped)) if self._resets < _CHECKED_RESETS else {}
        self.apply(env, task, outside)
        if self.apply_task is None:
            options = {**(options or {}), "task": task}
            if not self._resets:
                options = self._options = _Options(options)
        inner = env.unwrapped
        changed = [name for name in before if vars(inner).get(name) is not before[name]]
        applied = {name: vars(inner).get(name) for name in changed if _is_scalar(before[name])}
        seed = int(task.seed) if seed is None else seed
        with watching(inner, seed) as called:
            result = env.reset(seed=seed, options=options)
        is_unreached = "reset" not in called and env.unwrapped is inner
        self.was_swallowed = is_unreached and "step" in called
        if is_unreached and not self.was_swallowed:
            doubt(
                env,
                f"a wrapper kept a reset from {type(inner).__name__}, so the new task may not be "
                "the one that is played: have it pass each reset on, or leave it out",
            )
        for name, value in applied.items():
            now = vars(inner).get(name)
            if _is_scalar(now) and _is_scalar(value) and now == before[name] != value:
                doubt(
                    env,
                    f"{type(inner).__name__}.reset undoes what apply_task set `{name}` to: set "
                    'what reset takes it from, or read options["task"] in reset',
                )
        self._resets += 1
        return result

    def end_episode(self) -> None:
        """Refuse a task that was never read. An environment may read its options as it plays."""
        require(
            self._options is None or self._options.was_read,
            'the environment never read options["task"] in reset, so tasks differ in their seeds '
            "alone: give apply_task, even one that does nothing if that is meant",
        )
        self._options = None

    def apply(self, env: gymnasium.Env, task: Task, outside: Iterable[Any] = ()) -> None:
        """Call `apply_task`, and pass what it set on a wrapper to the layers that read it."""
        if self.apply_task is None:
            return
        before = {id(layer): dict(vars(layer)) for layer in layers_of(env)}
        self.apply_task(env, task)
        layers, unread = list(layers_of(env)), []
        for depth, layer in enumerate(layers):
            for name in sorted(vars(layer).keys() - before.get(id(layer), vars(layer)).keys()):
                if _mentions([layer], name):
                    continue
                if any(_owns(each, name) for each in layers[depth + 1 :]):
                    self._forwarded.add((depth, name))
                elif not _mentions(layers, name):
                    unread.append((layer, name))
        if unread and _is_checked(env):
            _check_new_attributes(self.apply_task, layers, before, unread, list(outside))
        for depth, name in self._forwarded:
            value = vars(layers[depth]).get(name, _ABSENT) if depth < len(layers) else _ABSENT
            owners = [layer for layer in layers[depth + 1 :] if _owns(layer, name)]
            for owner in owners if value is not _ABSENT else ():
                setattr(owner, name, value)


def _mentions(layers: list[Any], name: str) -> bool:
    return any(
        hasattr(type(each), name) or name in names_in_class(each.__class__) for each in layers
    )


def _check_new_attributes(
    apply_task: ApplyTask,
    layers: list[Any],
    before: dict[int, dict[str, Any]],
    unread: list[tuple[Any, str]],
    outside: list[Any],
) -> None:
    """Refuse attributes that no layer reads, if one looks misspelt or nothing else was set."""
    unread = [(layer, name) for layer, name in unread if not _mentions(outside, name)]
    changed = {
        name
        for layer in layers
        for name, value in vars(layer).items()
        if before.get(id(layer), {}).get(name, _ABSENT) is not value
    }
    untouched = sorted(vars(layers[-1]).keys() - changed)
    # It may have changed an attribute in place, or set it to what it was.
    names = names_in_function(apply_task)
    is_idle = changed == {name for _, name in unread} and set(untouched).isdisjoint(names)
    for _, name in unread:
        meant = difflib.get_close_matches(name, untouched, n=1, cutoff=0.8)
        if meant or is_idle:
            for layer, each in unread:  # So that a second try is refused too.
                del vars(layer)[each]
            remedy = f"did you mean `{meant[0]}`?" if meant else "set an attribute that it has"
            inner = type(layers[-1]).__name__
            doubt(layers[0], f"apply_task sets `{name}`, which {inner} never reads: {remedy}")
