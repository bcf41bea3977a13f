"""One clear error for a teacher that is used without what it requires."""

from teachbench.errors import InputError
from teachbench.tasks import Episode, Estimates
from teachbench.teachers.common.base import Services, Teacher

_SERVICES = {"probe": "to play tasks without learning", "rival": "a second student"}


def services_of(teacher: Teacher) -> Services:
    if teacher.services is None:
        needs = " and ".join(_SERVICES[name] for name in teacher.requires if name in _SERVICES)
        raise InputError(
            f"{type(teacher).__name__} needs {needs}: use it in a teachbench run, "
            "or set teacher.services"
        )
    return teacher.services


def estimates_of(episode: Episode) -> Estimates:
    if episode.estimates is None:
        raise InputError(
            "this teacher needs a critic's values in Episode.estimates; "
            'score="learnability" needs only Episode.success'
        )
    return episode.estimates


def success_of(episode: Episode) -> bool:
    if episode.success is None:
        raise InputError("this teacher's score needs Episode.success")
    return bool(episode.success)
