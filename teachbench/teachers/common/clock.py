"""How far training has come, for teachers that keep a schedule."""

from teachbench.errors import InputError
from teachbench.state import Stateful
from teachbench.teachers.common.base import Services


def paced(services: Services | None, setting: str) -> Services:
    """Return the services that know the steps and the budget, or refuse and name the `setting`."""
    if services is None:
        raise InputError(
            f"the teacher paces itself by the length of your training: give it {setting}, or "
            "attach it with teachbench.share_teacher(envs, teacher, budget=...)"
        )
    return services


class Clock(Stateful):
    """It follows the run's steps, or else counts episodes toward a `horizon`.

    Counting tasks would not do, since a batch draws and discards any number of them.
    """

    state_fields = "horizon episodes"

    def __init__(self, horizon: int | None) -> None:
        self.horizon, self.episodes = horizon, 0

    def count_episode(self) -> None:
        self.episodes += 1

    def elapsed(self, services: Services | None) -> float:
        """Return the share of the run that has passed. It may exceed 1."""
        if self.horizon is not None:
            return self.episodes / self.horizon
        services = paced(services, "horizon, the number of episodes")
        return services.steps / services.budget
