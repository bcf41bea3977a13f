"""Pools of arithmetic prompts, on which a small transformer is fine-tuned by GRPO."""

import zlib
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from teachbench.benchmarks.profiles.base import Profile
from teachbench.environments.arithmetic import DIGITS, MOST_OPERATIONS, OPERATORS
from teachbench.pools import PoolSpace
from teachbench.tasks import Task, draw_seed

TEST_PROMPTS = 500
TRAINING, TEST, VALIDATION = range(3)


class Kind(NamedTuple):
    """Prompts of 4 to 8 operations: additions, which the base model knows, and some new ones."""

    signs: str
    """The operators of the new ones."""
    fewest: int
    most: int


TESTED = Kind("-*", 1, 3)


def split_of(prompt: str) -> int:
    """Give each prompt to one set by its hash, so that no pool and no control meets a test's."""
    share = zlib.crc32(prompt.encode()) % 10
    return share if share in (TEST, VALIDATION) else TRAINING


def draw_prompt(kind: Kind, rng: np.random.Generator, split: int = TRAINING) -> str:
    while True:
        new = int(rng.integers(kind.fewest, kind.most + 1))
        length = int(rng.integers(max(4, new), MOST_OPERATIONS + 1))
        signs = [kind.signs[at] for at in rng.integers(len(kind.signs), size=new)]
        signs += "+" * (length - new)
        rng.shuffle(signs)
        operands = rng.integers(1, DIGITS, length)
        operations = (f"{sign}{operand}" for sign, operand in zip(signs, operands, strict=True))
        prompt = " ".join([str(rng.integers(DIGITS)), *operations])
        if split_of(prompt) == split:
            return prompt


def _distinct(kind: Kind, count: int, rng: np.random.Generator, split: int) -> list[str]:
    prompts: dict[str, None] = {}
    while len(prompts) < count:
        prompts[draw_prompt(kind, rng, split)] = None
    return list(prompts)


def _held_out(split: int) -> list[Task]:
    prompts = _distinct(TESTED, TEST_PROMPTS, np.random.default_rng(split), split)
    return [_tested(prompt, seed) for seed, prompt in enumerate(prompts, split * TEST_PROMPTS)]


def _tested(prompt: str, seed: int) -> Task:
    return Task(prompt, seed, tag=f"{_difficulty(prompt)} new")


def _difficulty(prompt: str) -> int:
    return prompt.count(" ") - prompt.count("+")


def _profile(groups: Mapping[str, tuple[Kind, int]]) -> Profile:
    rng = np.random.default_rng(TRAINING)
    group_of = {
        prompt: name
        for name, (kind, count) in groups.items()
        for prompt in _distinct(kind, count, rng, TRAINING)
    }
    pool = PoolSpace(
        list(group_of),
        difficulties=list(map(_difficulty, group_of)),
        features=[[prompt.count(sign) for sign in OPERATORS] for prompt in group_of],
        groups=list(group_of.values()),
    )
    return Profile(
        environment="teachbench.environments.arithmetic:Arithmetic",
        actions="discrete",
        step_cost=3e-6,
        space=pool,
        test_tasks=lambda: _held_out(TEST),
        validation_tasks=lambda: _held_out(VALIDATION),
        control_tasks=lambda rng: _tested(draw_prompt(TESTED, rng), draw_seed(rng)),
        steps=1_200_000,
        return_range=(0, 1),
        success_threshold=0.5,
        student="grpo",
        stored_steps=100_000,
    )


def _levels(counts: Mapping[int, int]) -> dict[str, tuple[Kind, int]]:
    return {f"{new} new": (Kind(TESTED.signs, new, new), count) for new, count in counts.items()}


@cache
def out_of_reach() -> Profile:
    """Arithmetic prompts, of which three in four are out of the base model's reach."""
    return _profile(_levels(dict.fromkeys([1, 2, 3], 300) | dict.fromkeys(range(4, 9), 540)))


@cache
def mostly_solved() -> Profile:
    """Arithmetic prompts, of which three in four are sums that the base model already solves."""
    return _profile(_levels({0: 2700} | dict.fromkeys([1, 2, 3], 300)))


@cache
def subjects() -> Profile:
    """Arithmetic prompts in seven groups, of which two are tested."""
    tested = {"differences": "-", "products": "*"}
    others = {"powers": "^", "maxima": ">", "minima": "<"}
    return _profile(
        {name: (Kind(sign, 1, 3), 450) for name, sign in (tested | others).items()}
        | {"sums": (Kind("+", 0, 0), 675), "long": (Kind("".join(others.values()), 6, 8), 675)}
    )
