"""Chains of operations on a last digit: generated prompts whose answers can be checked.

The prompt "3 +4 *6 -5" has the answer "7 2 7": the last digit after each operation.
"""

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import spaces

from teachbench.errors import require
from teachbench.interfaces import Batch, Outcome
from teachbench.tasks import Task

DIGITS = 10
MOST_OPERATIONS = 8
OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "^": operator.pow,
    ">": max,
    "<": min,
}
OPERATIONS = [f"{sign}{operand}" for sign in OPERATORS for operand in range(1, DIGITS)]
TOKENS = {word: token for token, word in enumerate(["", *map(str, range(DIGITS)), *OPERATIONS])}
"""Token 0 is padding, and action `d` writes token `d + 1`."""
CONTEXT = 2 * MOST_OPERATIONS + 1


@lru_cache(maxsize=2**16)
def read_prompt(prompt: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a prompt's context and its answer's digits, which are -1 after the last.

    The operations come first, padded to their full width, so that each digit of the answer stands
    at one distance from its operation. The first digit follows them.
    """
    first, *operations = str(prompt).split() or [""]
    require(
        first in list(TOKENS)[1 : DIGITS + 1]
        and 0 < len(operations) <= MOST_OPERATIONS
        and set(operations) <= set(OPERATIONS),
        f"a prompt is a digit and 1 to {MOST_OPERATIONS} operations, such as '3 +4 *6', "
        f"not {prompt!r:.60}",
    )
    context, answer = np.zeros(CONTEXT, int), np.full(MOST_OPERATIONS + 1, -1)
    context[MOST_OPERATIONS], digit = TOKENS[first], int(first)
    for place, operation in enumerate(operations):
        context[place] = TOKENS[operation]
        answer[place] = digit = OPERATORS[operation[0]](digit, int(operation[1])) % DIGITS
    return context, answer


class Arithmetic(Batch):
    """A step writes one digit of the answer, which earns 1 at its end if every digit is right.

    The observation is the context: the prompt's tokens and those written so far.
    """

    state_fields = "size observations answers written is_right"

    def __init__(self, size: int) -> None:
        self.size = size
        self.observation_space = spaces.MultiDiscrete([len(TOKENS)] * CONTEXT)
        self.action_space = spaces.Discrete(DIGITS)
        self.observations = np.zeros((size, CONTEXT), int)
        self.answers = np.full((size, MOST_OPERATIONS + 1), -1)
        self.written, self.is_right = np.zeros(size, int), np.ones(size, bool)

    def read_task(self, value: Any, rng: np.random.Generator) -> Task:
        read_prompt((task := super().read_task(value, rng)).params)
        return task

    def start(self, slots: Sequence[int], tasks: Sequence[Task]) -> None:
        for slot, task in zip(slots, tasks, strict=True):
            self.observations[slot], self.answers[slot] = read_prompt(task.params)
            self.written[slot], self.is_right[slot] = 0, True

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> Outcome:
        outcome, slots = Outcome.zeros(self.size), repeats.nonzero()[0]
        self.is_right[slots] &= actions[slots] == self.answers[slots, self.written[slots]]
        self.written[slots] += 1
        self.observations[slots, MOST_OPERATIONS + self.written[slots]] = actions[slots] + 1
        outcome.steps[slots] = 1
        outcome.terminated[slots] = self.answers[slots, self.written[slots]] < 0
        outcome.rewards[:] = outcome.terminated & self.is_right
        return outcome
