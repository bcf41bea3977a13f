"""What the call stack tells. Wrappers link only inward, so it alone shows what lies outside one."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from types import FrameType
from typing import Any, ParamSpec, TypeVar

from teachbench.environments.resetting import layers_of
from teachbench.errors import InputError, require

_CALLBACK_EVENTS = frozenset(["on_step", "on_rollout_start", "on_rollout_end"])
_SB3_WORKERS = "stable_baselines3.common.vec_env.subproc_vec_env"
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def _frames() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame


def resetting_layers(env: Any) -> Iterator[Any]:
    """The wrappers outside `env` through which the present reset has come."""
    for frame in _frames():
        if frame.f_code.co_name == "reset":
            outer = frame.f_locals.get("self")
            if outer is not env and any(layer is env for layer in layers_of(outer)):
                yield outer


def is_in_evaluation() -> bool:
    """Whether this is within Stable-Baselines3's `evaluate_policy`, which EvalCallback uses too."""
    return any(
        frame.f_code.co_name == "evaluate_policy"
        and frame.f_globals.get("__name__", "").startswith(("stable_baselines3.", "sb3_contrib."))
        for frame in _frames()
    )


def is_in_rollout() -> bool:
    """Whether an on-policy learner of Stable-Baselines3 is itself the caller, not its callbacks."""
    for frame in _frames():
        if (name := frame.f_code.co_name) in _CALLBACK_EVENTS:
            return False
        if name == "collect_rollouts":
            return True
    return False


def worker_frame() -> FrameType | None:
    """Find the loop of the vector environment's worker that this process is, if it is one."""
    return next((f for f in _frames() if f.f_code.co_name in ("_worker", "_async_worker")), None)


class _Refusal(str):
    """A message that raises an InputError in the process that unpickles it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return require, (False, str(self))


def forwards_refusals(method: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Raise a method's InputError in the main process, if this is a worker of a SubprocVecEnv.

    Stable-Baselines3 would let the worker die, and give the user an EOFError. Gymnasium's
    AsyncVectorEnv passes errors on by itself.
    """

    @wraps(method)
    def forwarding(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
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
