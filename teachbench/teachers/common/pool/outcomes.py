"""Reading an episode."""

import math

from teachbench.errors import InputError
from teachbench.knowledge import Knowledge
from teachbench.tasks import Episode


def return_of(episode: Episode) -> float:
    if not math.isfinite(episode.total_reward):
        raise InputError(f"total_reward must be a finite number, not {episode.total_reward}")
    return float(episode.total_reward)


def succeeded(episode: Episode, knowledge: Knowledge) -> bool:
    """With no verdict and no threshold, any positive return is a success."""
    if episode.success is not None:
        return bool(episode.success)
    return return_of(episode) > (knowledge.success_threshold or 0) * (1 - episode.task.start)
