"""Whether a TimeLimit outside a wrapper ended its episode.

Gymnasium's wrappers link only inward, so the limits are sought among all live objects. That takes
a moment, and so one search serves every episode that is in play.
"""

import gc
from typing import Any
from weakref import WeakValueDictionary

from gymnasium import Wrapper
from gymnasium.wrappers import TimeLimit

_found: WeakValueDictionary[int, Any] = WeakValueDictionary()
"""By id, the wrappers that searches have met. One that begins an episode is forgotten."""


def begin_episode(env: Wrapper) -> None:
    _found.pop(id(env), None)


def ended(env: Wrapper, length: int, may_search: bool) -> bool:
    if may_search and not (id(env) in _found or _is_at_a_limit(env, length)):
        kinds = TimeLimit, type(env)
        _found.update((id(it), it) for it in gc.get_objects() if issubclass(type(it), kinds))
    return _is_at_a_limit(env, length)


def _is_at_a_limit(env: Wrapper, length: int) -> bool:
    found = (each() for each in _found.valuerefs())  # A copy, as other threads may reset.
    outer = [it for it in found if isinstance(it, TimeLimit) and _wraps(it, env)]
    # Neither number is public. The limit that is resetting us has just cleared its count.
    return any(it._elapsed_steps == 0 and length >= it._max_episode_steps for it in outer)


def _wraps(outer: object, env: Wrapper) -> bool:
    inner = getattr(outer, "env", None)  # One whose constructor failed has none.
    return isinstance(outer, Wrapper) and (inner is env or _wraps(inner, env))
