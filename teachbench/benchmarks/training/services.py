"""What the harness does for a teacher on request."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from gymnasium import Space

from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.benchmarks.training.guides import Frozen
from teachbench.errors import InputError, require
from teachbench.rollout.collector import Collector, probe_limit
from teachbench.state import Stateful
from teachbench.students import Student
from teachbench.tasks import Episode, Task, draw_seed
from teachbench.teachers import Teacher

_SCOUT_SLOTS = 64


class RunServices(Stateful):
    """The Services of one run. A teacher gets only those that it has declared."""

    state_fields = "_rng _rival _rival_loop"
    transient = (
        "_declared",
        "_curriculum",
        "_student",
        "_scout",
        "_make_collector",
        "_on_episode",
        "note",
        "on_budget_use",
    )
    note: Callable[[dict[str, float]], None] | None = None
    """Hears what the teacher logs."""

    def __init__(
        self,
        curriculum: Curriculum,
        student: Student,
        make_student: Callable[..., Student],
        make_collector: Callable[[int], Collector],
        on_episode: Callable[[str, Episode], None],
        seed: int,
    ) -> None:
        declared = curriculum.teacher.requires
        if "classroom" in declared:  # Its pre-test is a probe, except on the toy.
            declared = (*declared, "probe")
        self._declared, self._curriculum, self._student = declared, curriculum, student
        self._make_collector, self._on_episode = make_collector, on_episode
        self._scout: Collector | None = None
        self.on_budget_use: Callable[[str], None] = lambda how: None
        self._rng = np.random.default_rng(seed)
        self._equip(curriculum, student)
        if "rival" in declared:
            self._rival = rival = make_student(seed=draw_seed(self._rng))
            on_rival = partial(on_episode, "rival")
            self._rival_loop = _RivalLoop(curriculum, make_collector(rival.n_envs), on_rival)
            self._equip(self._rival_loop, rival)
        if "frozen_student" in declared:
            require("guide" not in declared, "require 'guide' or 'frozen_student', not both")
            copy = make_student(seed=draw_seed(self._rng))
            curriculum.guide = Frozen(copy, student.n_envs, draw_seed(self._rng))

    def _equip(self, loop: Curriculum, student: Student) -> None:
        appraise = student.appraise if "values" in self._declared else None
        loop.report_with(appraise, "trajectories" in self._declared)
        loop.honours_limits = "step_limit" in self._declared
        loop.player.gives_positions = "positions" in self._declared

    def learners(self) -> list[tuple[Student, Curriculum]]:
        """The student and any rival, each with the loop that it trains on."""
        rivals = [(self._rival, self._rival_loop)] if "rival" in self._declared else []
        return [(self._student, self._curriculum), *rivals]

    @property
    def steps(self) -> int:
        return self._curriculum.steps

    @property
    def budget(self) -> int:
        self.on_budget_use("the teacher reads the budget")
        return self._curriculum.budget

    def critic(self, observations: np.ndarray) -> np.ndarray:
        self._check("critic")
        return self._student.critic(observations)

    def preview(self, tasks: Sequence[Task]) -> np.ndarray:
        self._check("preview")
        require(len(tasks), "preview needs at least one task")
        collector, rows = self._make_collector(_SCOUT_SLOTS), []
        for first in range(0, len(tasks), _SCOUT_SLOTS):
            some = tasks[first : first + _SCOUT_SLOTS]
            collector.start(list(range(len(some))), some)
            rows.append(collector.batch.observations[: len(some)].copy())
        return np.concatenate(rows)

    def spaces(self) -> tuple[Space, Space]:
        self._check("trajectories")
        batch = self._curriculum.player.batch
        return getattr(batch, "structured_space", batch.observation_space), batch.action_space

    def probe(self, tasks: Sequence[Task]) -> list[Episode]:
        return self._probe("probe", tasks)

    def guide_values(self, tasks: Sequence[Task]) -> list[np.ndarray]:
        self._check("guide_values")
        curriculum = self._curriculum
        if curriculum.guide is None:
            raise InputError("add 'guide' to the teacher's `requires` to use its values")
        self.on_budget_use("the budget limits the guide's demonstrations")
        collector, limit = self._make_collector(_SCOUT_SLOTS), self._probe_limit()
        values = curriculum.guide.values(
            collector, tasks, curriculum.action_repeat, limit, self._rng
        )
        curriculum.scouting_steps += sum(map(len, values))
        return values

    def freeze_student(self) -> None:
        self._check("frozen_student")
        guide = self._curriculum.guide
        assert isinstance(guide, Frozen)
        guide.become(self._student.get_policy())

    def probe_rival(self, tasks: Sequence[Task]) -> list[Episode]:
        return self._probe("rival", tasks)

    def train_rival(self, sample: Callable[[], Task]) -> list[Episode]:
        self._check("rival")
        return self._rival_loop.catch_up(self._rival, sample)

    def _probe(self, service: str, tasks: Sequence[Task]) -> list[Episode]:
        self._check(service)
        student = self._rival if service == "rival" else self._student
        curriculum, scout = self._curriculum, self._scout_collector()
        policy = student.policy(self._rng, explore=True)
        limit = self._probe_limit()
        episodes = scout.play(policy, tasks, student.action_repeat, limit)
        if limit - sum(each.length for each in episodes) < _SCOUT_SLOTS * student.action_repeat:
            self.on_budget_use("the budget limited the teacher's scouting")
        for episode in episodes:
            curriculum.scouting_steps += episode.length
            self._on_episode(service, episode)
        if "values" in self._declared:
            episodes = scout.with_estimates(episodes, student.appraise)
        return [curriculum.censored(episode) for episode in episodes]

    def _probe_limit(self) -> int:
        share, left = probe_limit(self._curriculum.budget), self._curriculum.left
        return min(share, left) if self._curriculum.count_scouting else share

    def _scout_collector(self) -> Collector:
        if self._scout is None:
            self._scout = self._make_collector(_SCOUT_SLOTS)
            asked = self._declared
            self._scout.gives_positions = "positions" in asked
            self._scout.record(for_critic="values" in asked, for_teacher="trajectories" in asked)
        return self._scout

    def _check(self, service: str) -> None:
        require(service in self._declared, f"add {service!r} to the teacher's `requires` to use it")


class _Relay(Teacher):
    """Stands for the run's teacher in the rival's loop."""

    state_fields = "episodes"
    transient = ("source",)
    source: Callable[[], Task]

    def __init__(self, teacher: Teacher) -> None:
        super().__init__(teacher.space, knowledge=teacher.knowledge)
        self.episodes: list[Episode] = []

    def sample(self) -> Task:
        return self.source()

    def update(self, episode: Episode) -> None:
        self.episodes.append(episode)


class _RivalLoop(Curriculum):
    """The rival's own slots. Its steps are the run's scouting, and its schedules follow the run."""

    transient = ("main",)
    teacher: _Relay

    def __init__(
        self, main: Curriculum, collector: Collector, on_episode: Callable[[Episode], None]
    ) -> None:
        super().__init__(
            _Relay(main.teacher),
            collector,
            # It learns by whole rollouts, one of which could use up a token budget.
            budget=main.budget // 2 if main.count_scouting else main.budget,
            action_repeat=main.action_repeat,
            on_episode=on_episode,
        )
        self.main = main

    @property
    def left(self) -> int:
        own = self.budget - self.trained_steps
        return min(own, self.main.left) if self.main.count_scouting else own

    @property
    def progress(self) -> float:
        return self.main.progress if self.left > 0 else 1.0

    def _count(self, steps: int) -> None:
        self.trained_steps += steps
        self.main.scouting_steps += steps

    def catch_up(self, rival: Student, sample: Callable[[], Task]) -> list[Episode]:
        self.teacher.source = sample
        while self.trained_steps < self.main.trained_steps and self.progress < 1:
            if not self.player.tasks:
                self.begin()
            rival.learn(self)
        episodes, self.teacher.episodes = self.teacher.episodes, []
        return episodes
