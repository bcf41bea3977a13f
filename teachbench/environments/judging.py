"""A user's rule for whether an episode has succeeded."""

import difflib
from collections.abc import Callable
from numbers import Real
from typing import Any, Literal

import gymnasium

from teachbench.environments.resetting import doubt, layers_of
from teachbench.errors import require
from teachbench.introspection import names_in_class
from teachbench.own_code.annotations import signature
from teachbench.tasks import Episode

Success = float | str | Callable[[Episode], bool] | None
SuccessAt = Literal["last", "any"]

EPISODES_WITHOUT_KEY = 5
"""The episodes after which a success key is refused if neither info nor the code has it."""


def _takes_one(function: Callable[..., Any]) -> bool:
    try:
        signature(function).bind(None)
    except TypeError:
        return False
    return True


class Judge:
    """Reads each step's info, and decides whether an episode succeeded. Slots may share one."""

    def __init__(self, rule: Success, at: SuccessAt) -> None:
        is_rule = rule is None or callable(rule) or isinstance(rule, Real | str)
        require(is_rule, "success is a return to exceed, an info key or a function of the Episode")
        if callable(rule):
            require(_takes_one(rule), "success is called with one argument, the Episode")
        require(at in ("last", "any"), f'success_at is "last" or "any", not {at!r}')
        self.rule, self.at = rule, at
        self._flags: dict[int, tuple[bool | None, bool]] = {}
        """Per slot, the latest step's flag (None if absent) and whether any step was flagged."""
        self._keys: set[str] = set()
        self._episodes, self._is_settled = 0, False

    def begin(self, slot: int = 0) -> None:
        self._flags[slot] = None, False

    def observe(self, info: dict[str, Any], slot: int = 0) -> None:
        if isinstance(self.rule, str):
            flag = bool(info[self.rule]) if self.rule in info else None
            self._flags[slot] = flag, self._flags[slot][1] or bool(flag)
            if not self._is_settled:
                self._keys.update(map(str, info))

    def verdict(self, episode: Episode, env: gymnasium.Env, slot: int = 0) -> bool | None:
        rule = self.rule
        if rule is None:
            return None
        if not isinstance(rule, str):
            return bool(rule(episode) if callable(rule) else episode.total_reward > rule)
        last, ever = self._flags[slot]
        if not self._is_settled:
            self._check(env, rule, last, ever)
        return ever if self.at == "any" else bool(last)

    def _check(self, env: gymnasium.Env, key: str, last: bool | None, ever: bool) -> None:
        """Refuse a rule that looks unable to see a success."""
        self._episodes += 1
        if key in self._keys:
            if ever and last is None and self.at == "last":
                doubt(
                    env,
                    f"info[{key!r}] was set during an episode but not at its last step, so it "
                    'would count as a failure: give success_at="any"',
                )
            self._is_settled = ever
        # A key that the environment's code names may come only with a success.
        elif not any(key in names_in_class(each.__class__, False) for each in layers_of(env)):
            meant = difflib.get_close_matches(key, sorted(self._keys), n=1)
            if meant or self._episodes >= EPISODES_WITHOUT_KEY:
                found = f"it has had {', '.join(sorted(self._keys)) or 'no keys'}"
                doubt(
                    env,
                    f"the success key {key!r} has not appeared in info, so every episode counts as "
                    f"a failure ({f'did you mean {meant[0]!r}?' if meant else found}): give "
                    "success another key, a return or a function",
                )
                self._is_settled = True
