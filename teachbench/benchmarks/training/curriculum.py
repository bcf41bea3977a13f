"""The one object that joins a teacher and an environment."""

import sys
from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from gymnasium import Space

from teachbench.benchmarks.training.guides import Guide
from teachbench.interfaces import CompiledLoop, Outcome, Routine, Segment, Shaping, Transition
from teachbench.rollout.collector import Collector, ration
from teachbench.rollout.recorder import EstimateValues
from teachbench.state import Stateful, export
from teachbench.tasks import Episode, Task
from teachbench.teachers import Teacher
from teachbench.teachers.common.issuing import next_task

if TYPE_CHECKING:
    from teachbench.rollout.compiled_play import CompiledPlay


class Curriculum(Stateful, CompiledLoop):
    """Fills each finished slot with the teacher's next task, and reports the episode.

    The teacher is asked for `queue` tasks ahead. When those run short, it gets every episode that
    has finished meanwhile, and is asked again. With no queue, that is whenever an episode ends.

    If the collector needs "values", `estimate` adds them to each episode before it is reported.
    The collector is kept as `player`, which is the name of a stored field.

    `on_episode` is called with each training episode after the teacher's `update`, unless the
    episode waits for the critic. `on_step` is called after every step, except that `play` skips
    it while fewer steps than `next_milestone` are spent and the teacher is not consulted.
    """

    state_fields = """teacher player budget action_repeat count_scouting rng trained_steps
        scouting_steps guide shaping queued finished"""
    transient: ClassVar[tuple[str, ...]] = (
        "on_episode",
        "on_step",
        "next_milestone",
        "_estimate",
        "cut",
        "queue",
        "_compiled",
    )
    shaping: Shaping | None = None

    def __init__(
        self,
        teacher: Teacher,
        collector: Collector,
        *,
        budget: int,
        count_scouting: bool = True,
        action_repeat: int = 1,
        queue: int = 0,
        seed: int = 0,
        estimate: EstimateValues | None = None,
        guide: Guide | None = None,
        shaping: Shaping | None = None,
        on_episode: Callable[[Episode], None] = lambda episode: None,
        on_step: Callable[[], None] = lambda: None,
        next_milestone: Callable[[], int] = lambda: sys.maxsize,
    ) -> None:
        self.teacher, self.player = teacher, collector
        self.budget, self.action_repeat = budget, action_repeat
        self.count_scouting = count_scouting
        self.rng = np.random.default_rng(seed)
        self.on_episode, self.on_step, self.next_milestone = on_episode, on_step, next_milestone
        self.trained_steps = self.scouting_steps = 0
        self._estimate = estimate if "values" in collector.needs else None
        self.guide = guide
        if shaping:  # Other runs' checkpoints have no such field.
            self.shaping = shaping
        self.cut = np.zeros(collector.batch.size, bool)
        self.queue = queue
        self.queued: deque[Task] = deque()
        self.finished: list[Episode] = []
        self._compiled: CompiledPlay | None = None

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state({"queued": export(deque()), "finished": []} | state)  # Up to 0.2.0.
        self._compiled = None

    @property
    def steps(self) -> int:
        return self.trained_steps + self.scouting_steps

    @property
    def spent(self) -> int:
        """The steps that count toward the budget."""
        return self.steps if self.count_scouting else self.trained_steps

    @property
    def left(self) -> int:
        return self.budget - self.spent

    @property
    def progress(self) -> float:
        return min(1.0, self.spent / self.budget)

    @property
    def observations(self) -> np.ndarray:
        return self.player.batch.observations

    def begin(self) -> None:
        self._fill(list(range(self.player.batch.size)))

    def step(self, actions: np.ndarray) -> Transition:
        repeats = self._repeats()
        learnable = repeats > 0
        if self.guide:
            actions, guided = self.guide.take_over(self.player, actions)
            repeats[guided] = np.minimum(repeats[guided], self.guide.action_repeat)
            learnable &= ~guided
        if "step_limit" in self.player.needs:
            outcome, ended, cut = self.player.step_within_limits(actions, repeats)
            self.cut = np.zeros_like(self.cut)
            self.cut[cut] = True
        else:
            outcome, ended = self.player.step(actions, repeats)
        guided_steps = int(outcome.steps[~learnable].sum()) if self.guide else 0
        self._count(int(outcome.steps.sum()) - guided_steps)
        self.scouting_steps += guided_steps
        if self.shaping:  # The collector has already added up the environment's own rewards.
            outcome = outcome._replace(rewards=outcome.rewards + self.shaping.bonuses())
        return self._conclude(outcome, ended, learnable)

    def can_play(self, observation_space: Space, action_space: Space) -> bool:
        batch = self.player.batch
        fits = (observation_space, action_space) == (batch.observation_space, batch.action_space)
        return fits and batch.is_compiled and not self.shaping

    def play(self, decide: Routine, segment: Segment) -> tuple[int, Transition]:
        # Numba is slow to load.
        from teachbench.rollout.compiled_play import CompiledPlay
        from teachbench.rollout.segment import run_once

        if self._needs_single_steps():
            run_once(decide)
            return 1, self.step(segment.actions.copy())
        self.cut = np.zeros(self.player.batch.size, bool)
        repeats, stride = self._repeats(), self.player.batch.size * self.action_repeat
        most = max(1, min(self.left, self.next_milestone() - self.spent) // stride)
        segment = segment._replace(rewards=segment.rewards[:most])
        self._compiled = self._compiled or CompiledPlay(self.player, self.queued)
        count, steps, episodes, outcome = self._compiled.play(decide, segment, repeats)
        self.finished += episodes
        self._count(steps + int(outcome.steps.sum()))
        return count, self._conclude(*self.player.add(outcome, segment.actions), repeats > 0)

    def _needs_single_steps(self) -> bool:
        """Return whether cells, a guide or a step limit are needed, which compiled code ignores."""
        if "cells" in self.player.needs:
            return True
        return bool(self.guide or "step_limit" in self.player.needs) and any(
            task.guided_steps or task.step_limit is not None
            for task in (*self.player.tasks.values(), *self.queued)
        )

    def _repeats(self) -> np.ndarray:
        size, left = self.player.batch.size, self.left
        repeats = np.full(size, self.action_repeat)
        # The last step spends the budget exactly.
        return ration(repeats, left) if left < size * self.action_repeat else repeats

    def _conclude(
        self, outcome: Outcome, ended: dict[int, Episode], learnable: np.ndarray
    ) -> Transition:
        reached = self.observations.copy()
        self.finished += ended.values()
        if len(ended) > len(self.queued) or self.left <= 0:
            self._report()
        if ended:
            self._fill(list(ended))
        self.on_step()
        return Transition(*outcome[:3], next_observations=reached, learnable=learnable)

    def _report(self) -> None:
        finished, self.finished = self.finished, []
        for episode in finished:
            for report in self._reports(episode):
                self.teacher.update(self.censored(report))
            self.on_episode(episode)

    def _count(self, steps: int) -> None:
        self.trained_steps += steps

    def _reports(self, episode: Episode) -> Iterable[Episode]:
        """Return the episodes to report now: this one, or those whose estimates are ready."""
        recorder = self.player.recorder
        return recorder.due(self._estimate) if recorder and self._estimate else (episode,)

    def censored(self, episode: Episode) -> Episode:
        """Remove `success` unless the teacher knows the threshold, which it would give away."""
        if self.teacher.knowledge.success_threshold is None:
            fields: dict[str, Any] = vars(episode) | {"success": None}
            return Episode(**fields)  # Quicker than `replace`.
        return episode

    def _fill(self, slots: list[int]) -> None:
        if (lacking := len(slots) - len(self.queued)) > 0:
            self.queued += [next_task(self.teacher, self.rng) for _ in range(lacking + self.queue)]
            self._compiled = None
        self.player.start(slots, [self.queued.popleft() for _ in slots])
        if self.shaping:
            self.shaping.start(slots, [self.player.tasks[slot] for slot in slots])
