"""Measuring many tasks by probes."""

from collections.abc import Sequence

import numpy as np

from teachbench.tasks import Episode, Task
from teachbench.teachers.common.base import Services


def probe_visits(
    services: Services, tasks: Sequence[Task], attempts: int, rng: np.random.Generator
) -> dict[Task, list[Episode]]:
    """Each task's episodes. A probe may be cut short, so the order is random."""
    shuffled = [tasks[place] for place in rng.permutation(len(tasks))]
    visits: dict[Task, list[Episode]] = {}
    for episode in services.probe([task for task in shuffled for _ in range(attempts)]):
        visits.setdefault(episode.task, []).append(episode)
    return visits
