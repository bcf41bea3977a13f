"""Reading an episode, with a clear error where it lacks what a teacher needs."""

import math

from teachbench.errors import InputError
from teachbench.knowledge import Knowledge
from teachbench.tasks import Episode, Estimates


def return_of(episode: Episode) -> float:
    if not math.isfinite(episode.total_reward):
        raise InputError(f"total_reward must be a finite number, not {episode.total_reward}")
    return float(episode.total_reward)


def succeeded(episode: Episode, knowledge: Knowledge) -> bool:
    """With no verdict and no threshold, any positive return is a success."""
    if episode.success is not None:
        return bool(episode.success)
    return return_of(episode) > (knowledge.success_threshold or 0) * (1 - episode.task.start)


def success_of(episode: Episode) -> bool:
    if episode.success is None:
        raise InputError("this teacher's score needs Episode.success")
    return bool(episode.success)


def estimates_of(episode: Episode) -> Estimates:
    if episode.estimates is None:
        raise InputError(
            "this teacher needs a critic's values in Episode.estimates; "
            'score="learnability" needs only Episode.success'
        )
    return episode.estimates
