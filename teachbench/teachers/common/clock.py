"""How far training has come, for teachers that keep a schedule."""

from teachbench.state import Stateful
from teachbench.teachers.common.base import Services
from teachbench.teachers.common.ranges import require_at_least

_HORIZON_WITHOUT_BUDGET = 10_000


class Clock(Stateful):
    """It follows the run's steps, or else counts episodes toward a `horizon`.

    Counting tasks would not do, since a batch draws and discards any number of them.
    """

    state_fields = "horizon episodes"

    def __init__(self, horizon: int | None) -> None:
        require_at_least(1, horizon=horizon)
        self.horizon, self.episodes = horizon, 0

    def count_episode(self) -> None:
        self.episodes += 1

    def elapsed(self, services: Services | None) -> float:
        """As a share of the run. It may pass 1."""
        if services and self.horizon is None:
            return services.steps / services.budget
        return self.episodes / (self.horizon or _HORIZON_WITHOUT_BUDGET)
