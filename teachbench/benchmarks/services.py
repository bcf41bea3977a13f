"""What the harness does for a teacher on request."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from teachbench.benchmarks.curriculum import Curriculum
from teachbench.benchmarks.episodes import Player
from teachbench.errors import require
from teachbench.state import Stateful
from teachbench.students import Student
from teachbench.tasks import Episode, Task


class RunServices(Stateful):
    """The Services of one run. A teacher gets only those that it has declared."""

    transient = (
        "_declared",
        "_curriculum",
        "_student",
        "_scout",
        "_make_student",
        "_make_player",
        "_on_probe",
    )

    def __init__(
        self,
        declared: Collection[str],
        curriculum: Curriculum,
        student: Student,
        make_student: Callable[..., Student],
        make_player: Callable[[int], Player],
        on_probe: Callable[[Episode], None],
        seed: int,
    ) -> None:
        self._declared, self._curriculum, self._student = declared, curriculum, student
        self._make_student, self._make_player = make_student, make_player
        self._on_probe = on_probe
        self._scout: Player | None = None
        self._rng = np.random.default_rng(seed)

    @property
    def steps(self) -> int:
        return self._curriculum.steps

    @property
    def budget(self) -> int:
        return self._curriculum.budget

    def critic(self, observations: np.ndarray) -> np.ndarray:
        self._check("critic")
        return self._student.critic(observations)

    def probe(self, tasks: Sequence[Task]) -> list[Episode]:
        self._check("probe")
        self._scout = self._scout or self._make_player(self._student.n_envs)
        policy = self._student.policy(self._rng, explore=True)
        episodes = self._scout.play(policy, tasks, self._student.action_repeat)
        for episode in episodes:
            self._curriculum.scouting_steps += episode.length
            self._on_probe(episode)
        return [self._curriculum.censored(episode) for episode in episodes]

    def _check(self, service: str) -> None:
        require(service in self._declared, f"add {service!r} to the teacher's `requires` to use it")
