"""Asking which groups are still interesting once one is mastered: a question for each group."""

import re
from collections.abc import Sequence
from pathlib import Path

from teachbench.cli.printing import counted
from teachbench.errors import require
from teachbench.storage.interest_tables import MOST_ROWS, as_cell
from teachbench.storage.pool_files import MOST_BYTES, MOST_ITEMS
from teachbench.storage.tables import read_table
from teachbench.storage.tables.columns import Columns

_QUESTION = """\
A learner chooses what to practise next. It already does this task well: {mastered}

A task is interesting if it would teach the learner something new. It is boring if it is much the \
same as the task that the learner already does well. Judge each of these tasks:
{tasks}

Reply with one line for each task: its name, a colon, and the word "interesting" or "boring"."""
# A sign that touches a digit is no bullet: -1 and 1 may both be groups.
_BULLET = r"\s*(?:(?:[-–*+>#]+|\d+[.)])\s+|[-•](?!\d))*[\"'`*| ]*"
_LINK = r"[\"'`* ]*(?::|=|\||\s[-–—]\s|\sis\s)\W*"
_VERDICT = r"(?P<verdict>(?:not |un)?interesting|boring)\b(?!\W*(?:or\b|/))"
_TOKENS_BESIDE_A_NAME = 12


def read_verdict(reply: str, task: str) -> bool | None:
    """Whether the line that begins with the task's name calls it interesting. None if unclear."""
    name = r"\s+".join(map(re.escape, task.split()))  # A model writes any space as a plain one.
    pattern = re.compile(_BULLET + name + _LINK + _VERDICT, re.IGNORECASE)
    found = filter(None, map(pattern.match, reply.splitlines()))
    verdicts = {each["verdict"].lower() == "interesting" for each in found}
    return verdicts.pop() if len(verdicts) == 1 else None


class Interest:
    def __init__(self, pool: Path) -> None:
        records = read_table(pool, Columns(labels=("group",)), MOST_BYTES, MOST_ITEMS)
        for line, record in records.items():
            require("group" in record, f"{pool}: line {line}: its group is empty")
        self.groups = groups = list(dict.fromkeys(str(each["group"]) for each in records.values()))
        require(len(groups) > 1, f"{pool} has one group, so there is nothing to compare")
        is_small = len(groups) * (len(groups) - 1) <= MOST_ROWS
        require(is_small, f"{len(groups):,} groups make more than {MOST_ROWS:,} pairs")
        self.questions = [
            _QUESTION.format(mastered=group, tasks="\n".join(f"- {x}" for x in self._others(group)))
            for group in groups
        ]
        self.most_tokens = sum(len(group) // 2 + _TOKENS_BESIDE_A_NAME for group in groups)

    def _others(self, mastered: str) -> list[str]:
        return [group for group in self.groups if group != mastered]

    def _verdicts(self, replies: Sequence[str]) -> dict[tuple[str, str], bool | None]:
        return {
            (mastered, task): read_verdict(reply, task)
            for mastered, reply in zip(self.groups, replies, strict=True)
            for task in self._others(mastered)
        }

    def rows(self, replies: Sequence[str]) -> list[dict[str, str]]:
        """Build the table. An unreadable reply counts as interesting, as in OMNI."""
        return [
            {
                "mastered": as_cell(mastered),
                "task": as_cell(task),
                "interesting": "false" if verdict is False else "true",
                "notes": "unreadable" if verdict is None else "",
            }
            for (mastered, task), verdict in self._verdicts(replies).items()
        ]

    def summary(self, replies: Sequence[str]) -> str:
        verdicts = list(self._verdicts(replies).values())
        summary = (
            f"of {counted(len(verdicts), 'pair')}: {verdicts.count(False):,} boring, "
            f"{verdicts.count(True):,} interesting, "
            f"{verdicts.count(None):,} unreadable and so taken as interesting"
        )
        idle = "\nwith no boring pair, omni is the same as learning-progress"
        return summary if False in verdicts else summary + idle
