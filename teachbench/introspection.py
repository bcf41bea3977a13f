"""All that the wrappers read off the call stack or bytecode, and all methods that they replace.

Each function says why no declared interface serves. `tests/test_introspection.py` fails when a name
of Gymnasium's or Stable-Baselines3's that is relied on here changes.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from types import CodeType, FrameType
from typing import Any

import gymnasium

from teachbench.errors import InputError, require

_CALLBACK_EVENTS = frozenset(["on_step", "on_rollout_start", "on_rollout_end"])
_SB3_WORKERS = "stable_baselines3.common.vec_env.subproc_vec_env"


def _frames() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame


def resetting_callers() -> Iterator[Any]:
    """Yield each object whose `reset` is under way. A wrapper has no link to those outside it."""
    return (frame.f_locals.get("self") for frame in _frames() if frame.f_code.co_name == "reset")


def is_in_evaluation() -> bool:
    """Return whether the caller is within `evaluate_policy`, which tells an environment nothing."""
    return any(
        frame.f_code.co_name == "evaluate_policy"
        and frame.f_globals.get("__name__", "").startswith(("stable_baselines3.", "sb3_contrib."))
        for frame in _frames()
    )


def is_in_rollout() -> bool:
    """Return whether an on-policy learner is the caller, and not one of its callbacks.

    A callback is not told when another callback steps the training environment.
    """
    for frame in _frames():
        if (name := frame.f_code.co_name) in _CALLBACK_EVENTS:
            return False
        if name == "collect_rollouts":
            return True
    return False


def worker_frame() -> FrameType | None:
    """Find the loop of a vector environment's worker. Its process looks like any pool's."""
    return next((f for f in _frames() if f.f_code.co_name in ("_worker", "_async_worker")), None)


class _Refusal(str):
    """A message that raises an InputError in the process that unpickles it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return require, (False, str(self))


def forwards_refusals[**P, Result](method: Callable[P, Result]) -> Callable[P, Result]:
    """Raise a method's InputError in the main process, if this is a worker of a SubprocVecEnv.

    Stable-Baselines3 would let the worker die, and give the user an EOFError. Gymnasium's
    AsyncVectorEnv passes errors on by itself.
    """

    @wraps(method)
    def forwarding(*args: P.args, **kwargs: P.kwargs) -> Result:
        try:
            return method(*args, **kwargs)
        except InputError as error:
            frame = worker_frame()
            if frame is None or frame.f_globals.get("__name__") != _SB3_WORKERS:
                raise
            pipe = frame.f_locals["remote"]
            with suppress(EOFError, OSError):
                for _ in range(2):  # After a failed step, `close` waits for another answer.
                    pipe.send(_Refusal(error))
                pipe.recv()  # The main process may write once more before it reads.
            raise SystemExit from None

    return forwarding


def _words(item: Any, with_names: bool) -> Iterator[Any]:
    if isinstance(item, CodeType):
        item = (item.co_names if with_names else ()) + item.co_consts
    if isinstance(item, tuple):  # Such as the keys of a dict.
        for part in item:
            yield from _words(part, with_names)
    else:
        yield item


@cache
def names_in_class(cls: type, with_names: bool = True) -> frozenset[Any]:
    """Return every constant in the methods of a class, and optionally every name.

    An environment declares neither the attributes that it reads nor the keys of its `info`.
    """
    named = (pair for base in cls.__mro__ for pair in vars(base).items())
    members = (member for name, member in named if name != "__annotate_func__")
    functions = (getattr(each, "fget", getattr(each, "__wrapped__", each)) for each in members)
    codes = (getattr(function, "__code__", None) for function in functions)
    return frozenset(_words(tuple(c for c in codes if isinstance(c, CodeType)), with_names))


def names_in_function(function: Callable[..., Any]) -> tuple[str, ...]:
    """Return the attributes and globals that it names, since a change in place leaves no trace."""
    return function.__code__.co_names if hasattr(function, "__code__") else ()


@contextmanager
def watching(env: gymnasium.Env, seed: int) -> Iterator[set[str]]:
    """Note whether `reset` and `step` get called, and put back a seed that a wrapper dropped.

    Nothing else shows what the wrappers around an environment pass on to it.
    """
    called: set[str] = set()
    own: dict[str, Any] = {name: vars(env)[name] for name in ("reset", "step") if name in vars(env)}
    true_reset, true_step = env.reset, env.step

    def withdraw() -> None:
        for name in ("reset", "step"):
            vars(env).pop(name, None)
        vars(env).update(own)

    def reset(*args: Any, **kwargs: Any) -> Any:
        called.add("reset")
        withdraw()  # Nothing after it matters, and it may copy the environment.
        if not args and kwargs.get("seed") is None:
            kwargs["seed"] = seed
        return true_reset(*args, **kwargs)

    def step(action: Any) -> Any:
        called.add("step")
        return true_step(action)

    vars(env).update(reset=reset, step=step)
    try:
        yield called
    finally:
        withdraw()


def hook_vec_env(
    envs: Any,
    before_reset: Callable[[], None],
    after_reset: Callable[[], None],
    after_step: Callable[[Any], None],
) -> None:
    """Add calls to a VecEnv's `reset` and `step_wait`. `after_step` gets the step's `dones`.

    A VecEnvWrapper would not do: EvalCallback needs the same layers on both its environments.
    """

    def reset() -> Any:
        before_reset()
        observations = type(envs).reset(envs)
        after_reset()
        return observations

    def step_wait() -> Any:
        result = type(envs).step_wait(envs)
        after_step(result[2])
        return result

    envs.reset, envs.step_wait = reset, step_wait
