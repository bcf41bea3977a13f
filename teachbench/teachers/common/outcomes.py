"""Reading an episode, with a clear error where it lacks what a teacher needs."""

import math

from teachbench.errors import InputError
from teachbench.knowledge import Knowledge, is_success
from teachbench.tasks import Episode, Estimates, Task


def return_of(episode: Episode) -> float:
    if not math.isfinite(episode.total_reward):
        raise InputError(f"total_reward must be a finite number, not {episode.total_reward}")
    return float(episode.total_reward)


def judge(total_reward: float, task: Task, knowledge: Knowledge) -> bool | None:
    """Return whether a return is a success, or None where that cannot be known.

    With no threshold, only the two ends of the return range are certain. That range is 0 to 1
    unless it is given, so pass-or-fail rewards need no knowledge.
    """
    if knowledge.success_threshold is not None:
        return is_success(total_reward, knowledge.success_threshold, task)
    ends = knowledge.return_range or (0, 1)
    return total_reward == ends[1] if total_reward in ends else None


def succeeded(episode: Episode, knowledge: Knowledge) -> bool:
    """Return the episode's own verdict, or else judge its return. Refuse if neither can tell."""
    if episode.success is not None:
        return bool(episode.success)
    verdict = judge(return_of(episode), episode.task, knowledge)
    if verdict is None:
        raise unknown_success(episode.total_reward)
    return verdict


def unknown_success(total_reward: float) -> InputError:
    return InputError(
        f"the teacher cannot tell whether a return of {total_reward:g} is a success: make it with "
        "knowledge=teachbench.Knowledge(success_threshold=...), or report success itself, with "
        "Episode(success=...), update_group(successes=...) or CurriculumWrapper(success=...)"
    )


def reaches(mean: float, bar: float) -> bool:
    """Return whether a mean is at least `bar`, whichever way its sum was rounded."""
    return mean >= bar or math.isclose(mean, bar, rel_tol=1e-12)


def estimates_of(episode: Episode) -> Estimates:
    if episode.estimates is None:
        raise InputError(
            "this teacher needs a critic's values in Episode.estimates; "
            'score="learnability" needs only Episode.success'
        )
    return episode.estimates
