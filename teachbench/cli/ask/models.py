"""What the command needs of a language model."""

from typing import NamedTuple, Protocol


class Reply(NamedTuple):
    text: str
    is_finished: bool = True


class Model(Protocol):
    name: str

    @property
    def address(self) -> str | None: ...

    def reply(self, question: str, most_tokens: int) -> Reply: ...


def one_line(text: object) -> str:
    """Shorten a server's or a library's words to one printable line."""
    return " ".join("".join(x if x.isprintable() else " " for x in str(text)).split())[:300]
