"""Marks on the floor of an open level, among which a seed draws the start or the goal."""

import random
from dataclasses import replace

import numpy as np

from teachbench.tasks import Task

CHARACTERS = "sg?"
START, GOAL, EITHER = CODES = bytes([12, 13, 14])
_OTHERS = bytes(code for code in range(256) if code not in CODES)


def is_open(grid: np.ndarray) -> bool:
    return grid.dtype == np.uint8 and bool(grid.tobytes().translate(None, _OTHERS))


def fault(text: str, has_agent: bool, has_goal: bool) -> str | None:
    """Return why a level with these characters has no valid start and goal, or None."""
    starts, goals, either = map(text.count, CHARACTERS)
    if not (has_agent or starts or either):
        return "no agent (> v < ^), and no cell where it may start (s or ?)"
    if not (has_goal or goals or either):
        return "no goal (G), and no cell where it may lie (g or ?)"
    if has_agent and (starts or (either and has_goal)):
        return f"the agent is placed, yet {'s' if starts else '?'} leaves its start open"
    if has_goal and goals:
        return "the goal is placed, yet g leaves it open"
    if not (has_agent or has_goal) and starts + goals + either < 2:
        return "one ? cannot hold both the agent and the goal"
    return None


def repeated(tasks: list[Task], times: int) -> list[Task]:
    """Repeat the test tasks. An open level gets another seed each time."""
    return [
        replace(task, seed=task.seed + time) if is_open(task.params) else task
        for time in range(times)
        for task in tasks
    ]


def draw(starts: list[int], goals: list[int], seed: int) -> tuple[int, int, int]:
    """Draw a uniform pair of different cells, and a heading."""
    uniform = random.Random(int(seed)).random  # Python keeps this stream in every release.
    while True:
        start, goal = (cells[int(uniform() * len(cells))] for cells in (starts, goals))
        if start != goal:
            return start, goal, int(4 * uniform())
