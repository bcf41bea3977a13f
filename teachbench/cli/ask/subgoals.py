"""Asking for each level's subgoals. The solver only marks the answers, and never supplies one."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from teachbench.cli.printing import counted
from teachbench.environments.maze import levels, marks, subgoal_files, subgoals
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.errors import require
from teachbench.storage.pool_files import read_pool

_QUESTION = """\
An agent must reach the goal in this maze. A locked door opens once the agent has the key.
# is a wall, . is floor, L is deadly lava, K is the key, D is a locked door and G is the goal.
The agent is the arrow. A cell is (x, y): its column and its row, from 0 at the top left.

{map}

The agent is at {agent}. The objects are:
{objects}

Which objects must the agent reach on its shortest way, and in which order?
Reply with one line that begins with "Subgoals:" and gives the cell (x, y) of each, in order."""
_NAMES = {levels.KEY: "the key", levels.LOCKED: "a locked door", levels.GOAL: "the goal"}
_CELL = re.compile(
    r"(?:[(\[]\s*(?:x\s*[=:]\s*)?|\bx\s*[=:]?\s*)(-?[0-9]{1,9})"
    r"\s*(?:,\s*|,?\s*y\s*[=:]?\s*)(-?[0-9]{1,9})",
    re.IGNORECASE,
)
_HEADING = re.compile(r"subgoals\W{0,3}:", re.IGNORECASE)


def question(grid: np.ndarray) -> str:
    """Write a level's question. Objects are listed in reading order, which gives no hint."""
    width = grid.shape[1]
    objects = (
        f"- {_NAMES[grid.item(at)]} at {(at % width, at // width)}" for at in subgoals.objects(grid)
    )
    agent = levels.find_agent(grid)[:2]
    return _QUESTION.format(map=levels.to_text(grid), agent=agent, objects="\n".join(objects))


def read_reply(reply: str, grid: np.ndarray) -> list[int]:
    """The cells after the last "Subgoals:". Empty if one is outside the level."""
    height, width = grid.shape
    *earlier, rest = _HEADING.split(reply)
    # Below a list on the heading's own line comes an explanation, which names cells too.
    on_its_line = _CELL.findall(rest.partition("\n")[0]) if earlier else []
    cells = [(int(x), int(y)) for x, y in on_its_line or _CELL.findall(rest)]
    is_inside = all(0 <= x < width and 0 <= y < height for x, y in cells)
    return [y * width + x for x, y in cells] if is_inside else []


class Subgoals:
    most_tokens = 96

    def __init__(self, pool: Path) -> None:
        self.grids = read_pool(pool, MazeSpace()).items
        for number, grid in enumerate(self.grids, 1):
            is_fixed = not marks.is_open(grid)
            require(is_fixed, f"{pool}: item {number} leaves its start or goal open")
        self.questions = [question(grid) for grid in self.grids]

    def _answers(self, replies: Sequence[str]) -> list[list[int]]:
        return [read_reply(*pair) for pair in zip(replies, self.grids, strict=True)]

    def rows(self, replies: Sequence[str]) -> list[dict[str, str]]:
        return [
            {
                "level": levels.to_text(grid, "/"),
                "subgoals": subgoal_files.to_text(answer, grid),
                "notes": "" if answer else "unreadable",
            }
            for grid, answer in zip(self.grids, self._answers(replies), strict=True)
        ]

    def summary(self, replies: Sequence[str]) -> str:
        """Chance is told the length of the solver's list, and draws that many different objects."""
        answers, truths = self._answers(replies), [subgoals.solved(grid) for grid in self.grids]
        lengths = np.array([len(truth) for truth in truths])
        counts = [len(subgoals.objects(grid)) for grid in self.grids]
        orders = [math.perm(count, length) for count, length in zip(counts, lengths, strict=True)]
        pairs = list(zip(answers, truths, strict=True))
        placed = sum(one == other for pair in pairs for one, other in zip(*pair, strict=False))
        whole = sum(answer == truth for answer, truth in pairs)
        return (
            f"unreadable: {answers.count([]):,} of {counted(len(answers), 'level')}\n"
            f"subgoals in the solver's place: {placed / lengths.sum():.1%} of {lengths.sum():,}; "
            f"chance {np.average(1 / np.array(counts), weights=lengths):.1%}\n"
            f"lists that are the solver's: {whole / len(pairs):.1%} of {len(pairs):,}; "
            f"chance {np.mean([1 / count for count in orders]):.1%}"
        )
