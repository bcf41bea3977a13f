"""What the command needs to know of a topic."""

from collections.abc import Sequence
from typing import Protocol


class Questionnaire(Protocol):
    """The questions about one pool, and how the replies to them become a table."""

    questions: list[str]
    most_tokens: int
    """The limit on the tokens of one reply."""

    def rows(self, replies: Sequence[str]) -> list[dict[str, str]]: ...

    def summary(self, replies: Sequence[str]) -> str: ...
