"""Test episodes on the environment that a teacher teaches on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count, cycle
from typing import Any

import numpy as np

from teachbench.errors import require
from teachbench.pools import read_test_tasks
from teachbench.wrappers.links import LocalLink
from teachbench.wrappers.probes import curriculum_wrapper_in


def _switches(envs: Any) -> list[tuple[Any, LocalLink]]:
    """Return what can be paused, each with its link to the teacher."""
    inner = getattr(envs, "unwrapped", None)
    if shared := getattr(inner, "_teaching", None):
        return [(shared, shared.link)]
    workers = getattr(inner, "envs", [envs]) if hasattr(envs, "num_envs") else [envs]
    found = [(each, getattr(each, "_link", None)) for each in map(curriculum_wrapper_in, workers)]
    require(
        all(isinstance(link, LocalLink) for _, link in found),
        "paused takes an environment that has a teacher, by CurriculumWrapper or share_teacher",
    )
    return found  # type: ignore[return-value]


@contextmanager
def paused(envs: Any, tasks: Iterable[Any] | None = None) -> Iterator[None]:
    """Within `with paused(envs):`, the teacher is neither sampled nor updated.

    Steps in there do not count toward its budget. A training episode that is in play is lost, if
    it is stepped or reset. Reset the environment on entering, and again afterwards.

    Args:
        envs: A single or vector environment with a teacher, under any further wrappers.
        tasks: What to play, in turn and then again: Tasks, or their real values. Without them,
            draws from the teacher's space, which are the same at every pause.
    """
    switches, rng = _switches(envs), np.random.default_rng(0)
    space = switches[0][1].teacher.space
    tests = (space.sample(rng) for _ in count())
    chosen = tests if tasks is None else cycle(read_test_tasks(space, tasks, "tasks"))
    before = [link.tests for _, link in switches]
    for switch, _ in switches:
        switch._pause(chosen)
    try:
        yield
    finally:
        for (switch, _), earlier in zip(switches, before, strict=True):
            switch._pause(earlier)
