"""A teacher's services in a run, which alone has a guide and an antagonist."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import Space

from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.benchmarks.training.guides import Frozen
from teachbench.errors import InputError, require
from teachbench.interfaces import Design, Shaping
from teachbench.rollout.collector import Collector, probe_limit
from teachbench.rollout.recorder import EstimateValues
from teachbench.rollout.services import Services
from teachbench.students import Student
from teachbench.tasks import Episode, Task
from teachbench.teachers import Teacher

_SCOUT_SLOTS = 64


class RunServices(Services):
    """The services of one run. A teacher gets only those that it has declared."""

    state_fields = "_rng _rival _rival_loop"
    transient = ("_curriculum", "_scout", "_collector_for", "_on_episode", "_on_budget_use", "note")
    _previews_at_once = _SCOUT_SLOTS
    _student: Student

    def __init__(
        self,
        curriculum: Curriculum,
        student: Student,
        rng: np.random.Generator,
        antagonist: tuple[Student, AntagonistLoop] | None,
        *,
        make_collector: Callable[[int, Collection[str]], Collector],
        on_episode: Callable[[str, Episode], None],
        on_log: Callable[[Mapping[str, float]], None],
        on_budget_use: Callable[[str], None],
    ) -> None:
        super().__init__(curriculum.teacher, student, rng)
        self._curriculum, self._collector_for = curriculum, make_collector
        self._on_episode, self.note, self._on_budget_use = on_episode, on_log, on_budget_use
        self._scout: Collector | None = None
        if antagonist:  # Other runs' checkpoints have no such fields.
            self._rival, self._rival_loop = antagonist

    def learners(self) -> list[tuple[Student, Curriculum]]:
        """Return the student and any antagonist, each with the loop that it trains on."""
        others = [(self._rival, self._rival_loop)] if hasattr(self, "_rival") else []
        return [(self._student, self._curriculum), *others]

    @property
    def steps(self) -> int:
        return self._curriculum.steps

    @property
    def budget(self) -> int:
        self._on_budget_use("the teacher reads the budget")
        return self._curriculum.budget

    def spaces(self) -> tuple[Space, Space]:
        self._require("trajectories")
        batch = self._curriculum.player.batch
        return getattr(batch, "structured_space", batch.observation_space), batch.action_space

    def guide_values(self, tasks: Sequence[Task]) -> list[np.ndarray]:
        self._require("guide_values")
        curriculum, guide = self._curriculum, self._curriculum.guide
        if guide is None:
            raise InputError("add 'guide' to the teacher's `requires` to use its values")
        self._on_budget_use("the budget limits the guide's demonstrations")
        collector, limit = self._collector_for(_SCOUT_SLOTS, ["values"]), self._probe_limit()
        values = guide.values(collector, tasks, curriculum.action_repeat, limit, self._rng)
        curriculum.scouting_steps += sum(map(len, values))
        return values

    def probe_drafts(self, count: int, steps: int, design: Design) -> list[list[Episode]]:
        from teachbench.environments.maze.drafts import Drafts  # Numba is slow to load.

        self._require("drafts")
        require(min(count, steps) >= 1, "probe_drafts needs at least one maze and one step")
        if (limit := self._probe_limit()) < count * steps:
            self._on_budget_use("the budget limited the teacher's scouting")
            count, steps = max(1, limit // steps), min(steps, limit)
        if steps <= 0:
            return []
        player: Any = self._curriculum.player
        drafts = Drafts(count, player.batch, self._teacher.space, design, self._rng)
        collector = Collector(drafts, player.success_threshold, needs=player.needs)
        episodes = drafts.play(collector, self._student.policy(self._rng, explore=True), steps)
        if "values" in collector.needs:
            episodes = collector.with_estimates(episodes, self._student.appraise)
        tasks = [drafts.finished(slot) for slot in range(count)]
        visits: list[list[Episode]] = [[] for _ in tasks]
        for episode in episodes:
            slot = episode.task.params
            visits[slot].append(replace(episode, task=tasks[slot]))
        self._count_scouting("probe", [each for visit in visits for each in visit], limit)
        return [[*map(self._for_teacher, visit)] for visit in visits]

    def freeze_student(self) -> None:
        self._require("frozen_student")
        guide = self._curriculum.guide
        assert isinstance(guide, Frozen)
        guide.become(self._student.get_policy())

    def _pretest(self, tasks: Sequence[Task], patience: int, explore: bool) -> list[Episode]:
        """Probe on the terms on which a classroom's students were tested."""
        batch = self._probe_collector().batch
        usual, batch.patience = batch.patience, patience
        episodes = self._probe("probe", self._student, tasks, explore)
        batch.patience = usual
        return episodes

    def probe_rival(self, tasks: Sequence[Task]) -> list[Episode]:
        self._require("rival")
        return self._probe("rival", self._rival, tasks)

    def train_rival(self, sample: Callable[[], Task]) -> list[Episode]:
        self._require("rival")
        return self._rival_loop.catch_up(self._rival, sample)

    def _make_collector(self) -> Collector:
        return self._collector_for(_SCOUT_SLOTS, self._curriculum.player.needs)

    def _probe_collector(self) -> Collector:
        self._scout = self._scout or self._make_collector()  # A batch is slow to build.
        return self._scout

    def _require(self, service: str) -> None:
        declared = self._curriculum.player.needs
        is_pretest = service == "probe" and "classroom" in declared
        message = f"add {service!r} to the teacher's `requires` to use it"
        require(service in declared or is_pretest, message)

    def _probe_limit(self) -> int:
        share, left = probe_limit(self._curriculum.budget), self._curriculum.left
        return min(share, left) if self._curriculum.count_scouting else share

    def _count_scouting(self, role: str, episodes: list[Episode], limit: int) -> None:
        unspent = limit - sum(each.length for each in episodes)
        if unspent < _SCOUT_SLOTS * self._student.action_repeat:
            self._on_budget_use("the budget limited the teacher's scouting")
        for episode in episodes:
            self._curriculum.scouting_steps += episode.length
            self._on_episode(role, episode)

    def _for_teacher(self, episode: Episode) -> Episode:
        return self._curriculum.censored(episode)


class _Relay(Teacher):
    """The teacher of the antagonist's loop: it takes tasks from `source`, and keeps episodes."""

    state_fields = "episodes"
    transient = ("source",)
    source: Callable[[], Task]

    def __init__(self, teacher: Teacher) -> None:
        super().__init__(teacher.space, knowledge=teacher.knowledge)
        self.requires = teacher.requires  # Its tasks may ask for what the teacher has declared.
        self.episodes: list[Episode] = []

    def sample(self) -> Task:
        return self.source()

    def update(self, episode: Episode) -> None:
        self.episodes.append(episode)


class AntagonistLoop(Curriculum):
    """The antagonist's slots. Its steps count as scouting, and its schedules follow the run."""

    transient = ("main",)
    teacher: _Relay

    def __init__(
        self,
        main: Curriculum,
        collector: Collector,
        estimate: EstimateValues,
        shaping: Shaping | None,
        on_episode: Callable[[Episode], None],
    ) -> None:
        super().__init__(
            _Relay(main.teacher),
            collector,
            # It learns by whole rollouts, one of which could use up a token budget.
            budget=main.budget // 2 if main.count_scouting else main.budget,
            action_repeat=main.action_repeat,
            estimate=estimate,
            shaping=shaping,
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

    def catch_up(self, antagonist: Student, sample: Callable[[], Task]) -> list[Episode]:
        self.teacher.source = sample
        while self.trained_steps < self.main.trained_steps and self.progress < 1:
            if not self.player.tasks:
                self.begin()
            antagonist.learn(self)
        episodes, self.teacher.episodes = self.teacher.episodes, []
        return episodes
