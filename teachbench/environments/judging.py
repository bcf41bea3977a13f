"""A user's rule for whether an episode has succeeded."""

import difflib
import inspect
from collections.abc import Callable
from numbers import Real
from typing import Any, Literal

from teachbench.environments.resetting import warn
from teachbench.errors import require
from teachbench.tasks import Episode

Success = float | str | Callable[[Episode], bool] | None
SuccessAt = Literal["last", "any"]

EPISODES_WITHOUT_KEY = 5
"""Some environments give the key only when they succeed, so its absence is not told at once."""


def _takes_one(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    return True


class Judge:
    """Hears each step's info, and gives each episode's verdict. Slots may share one."""

    def __init__(self, rule: Success, at: SuccessAt) -> None:
        is_rule = rule is None or callable(rule) or isinstance(rule, Real | str)
        require(is_rule, "success is a return to exceed, an info key or a function of the Episode")
        if callable(rule):
            require(_takes_one(rule), "success is called with one argument, the Episode")
        require(at in ("last", "any"), f'success_at is "last" or "any", not {at!r}')
        self.rule, self.at = rule, at
        self._flags: dict[int, tuple[bool | None, bool]] = {}
        """By slot: the latest step's flag, if it had one, and whether any step was flagged."""
        self._keys: set[str] = set()
        self._episodes, self._is_settled = 0, False

    def begin(self, slot: int = 0) -> None:
        self._flags[slot] = None, False

    def hear(self, info: dict[str, Any], slot: int = 0) -> None:
        if isinstance(self.rule, str):
            flag = bool(info[self.rule]) if self.rule in info else None
            self._flags[slot] = flag, self._flags[slot][1] or bool(flag)
            if not self._is_settled:
                self._keys.update(map(str, info))

    def verdict(self, episode: Episode, slot: int = 0) -> bool | None:
        rule = self.rule
        if rule is None:
            return None
        if not isinstance(rule, str):
            return bool(rule(episode) if callable(rule) else episode.total_reward > rule)
        last, ever = self._flags[slot]
        if not self._is_settled:
            self._doubt(rule, last, ever)
        return ever if self.at == "any" else bool(last)

    def _doubt(self, key: str, last: bool | None, ever: bool) -> None:
        """Warn, once, if the rule looks unable to see a success."""
        self._episodes += 1
        if key in self._keys:
            self._is_settled = ever
            if ever and last is None and self.at == "last":
                warn(
                    f"info[{key!r}] was set during an episode but not at its last step, so it "
                    'counts as a failure: give success_at="any"'
                )
            return
        meant = difflib.get_close_matches(key, sorted(self._keys), n=1)
        if meant or self._episodes == EPISODES_WITHOUT_KEY:
            self._is_settled = True
            found = f"it has had {', '.join(sorted(self._keys)) or 'no keys'}"
            warn(
                f"the success key {key!r} has not appeared in info, so every episode so far counts "
                f"as a failure ({f'did you mean {meant[0]!r}?' if meant else found}): give success "
                "another key, a return or a function, unless the key comes only with a success"
            )
