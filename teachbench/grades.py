"""Difficulties that are given in words, such as "easy" or "Level 3"."""

import re
from collections.abc import Sequence

from teachbench.errors import InputError

_GRADES: dict[float, tuple[str, ...]] = {
    0: ("trivial", "very easy"),
    1: ("easy", "simple", "low", "beginner", "introductory"),
    2: ("medium", "moderate", "normal", "intermediate", "interview"),
    2.5: ("medium hard",),
    3: ("hard", "difficult", "challenging", "high", "advanced", "competition"),
    4: ("very hard", "very difficult", "extra hard", "expert"),
}
_BY_WORD = {word: grade for grade, words in _GRADES.items() for word in words}
_NUMBERED = re.compile(r"(level|grade) ?([0-9]{1,9})")


def _plain(word: str) -> str:
    return " ".join(re.sub("[-_]", " ", word).casefold().split())


def is_grade(word: str) -> bool:
    return _plain(word) in _BY_WORD or bool(_NUMBERED.fullmatch(_plain(word)))


def read_grades(words: Sequence[str]) -> list[float]:
    """Return the number that each word stands for. Words in no known order are refused."""
    numbers: dict[str, float] = {}
    spellings: dict[float, str] = {}
    first = _NUMBERED.fullmatch(_plain(words[0]))
    for word in dict.fromkeys(words):
        if not is_grade(word):
            raise InputError(
                f"difficulty {word[:40]!r} is no finite number, and no known grade such as easy, "
                "medium, hard or Level 3; write numbers in place of the words"
            )
        numbered = _NUMBERED.fullmatch(plain := _plain(word))
        numbers[word] = float(numbered[2] if numbered else _BY_WORD[plain])
        is_alike = (first and first[1]) == (numbered and numbered[1])
        other = spellings.setdefault(numbers[word], word) if is_alike else words[0]
        if not is_alike or not (numbered or _plain(other) == plain):
            raise InputError(
                f"the difficulties {other!r} and {word!r} have no known order; "
                "write numbers in place of the words"
            )
    return [numbers[word] for word in words]
