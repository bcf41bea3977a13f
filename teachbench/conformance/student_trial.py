"""A short training of a student in the real loop, on a task that any learner can learn."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.benchmarks.training.saving import seed_global_generators
from teachbench.conformance.teacher_trial import GLOBAL_SEED
from teachbench.errors import require
from teachbench.interfaces import Batch, Outcome, Transition
from teachbench.rollout.collector import Collector
from teachbench.storage.store import policy_digest
from teachbench.students import Student
from teachbench.tasks import BoxSpace, Task
from teachbench.teachers.uniform import Random

ACTIONS: dict[str, Callable[[], Space]] = {
    "continuous": lambda: Box(-1, 1, (2,), np.float32),
    "discrete": lambda: Discrete(2),
    "multi-discrete": lambda: MultiDiscrete([2, 3]),
}
SIDES = BoxSpace({"side": (-1, 1)})
_STEPS = 12
_TESTS = [Task(np.array([side]), seed) for seed, side in enumerate(np.linspace(-1, 1, 20))]


class Signs(Batch):
    """Each step pays 1 if the action's first part is above 0 just when the task's side is."""

    state_fields = "size pay observations left times_out"

    def __init__(self, size: int, kind: str, pay: float = 1.0) -> None:
        self.observation_space, self.action_space = Box(-1, 1, (2,), np.float32), ACTIONS[kind]()
        self.size, self.pay, self.observations = size, pay, np.zeros((size, 2), np.float32)
        self.left, self.times_out = np.zeros(size, int), np.zeros(size, bool)

    def start(self, slots: Sequence[int], tasks: Sequence[Task]) -> None:
        for slot, task in zip(slots, tasks, strict=True):
            self.observations[slot], self.left[slot] = (task.params[0], 1), _STEPS
            self.times_out[slot] = task.seed % 2

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> Outcome:
        shape = self.size, *(self.action_space.shape or ())
        require(isinstance(actions, np.ndarray), f"actions are a {type(actions).__name__}")
        require(actions.shape == shape, f"actions have shape {actions.shape}, not {shape}")
        if isinstance(self.action_space, Box):  # Environments clip these.
            require(np.isfinite(actions).all(), "an action is NaN or infinite")
        else:
            for action in np.unique(actions, axis=0):
                require(action in self.action_space, f"{action} is not in {self.action_space}")
        steps = np.minimum(repeats, self.left)
        is_right = (actions.reshape(self.size, -1)[:, 0] > 0) == (self.observations[:, 0] > 0)
        self.left -= steps
        self.observations[:, 1] = self.left / _STEPS
        ended = (steps > 0) & (self.left == 0)
        rewards = self.pay * steps * is_right
        return Outcome(rewards, ended & ~self.times_out, ended & self.times_out, steps)


class _Masked(Curriculum):
    """With a `decoy`, one episode in four is not learnable, and pays that at every step."""

    transient = ("decoy",)

    def __init__(self, collector: Collector, decoy: float | None, **options: Any) -> None:
        super().__init__(Random(SIDES), collector, **options)
        self.decoy = decoy

    def step(self, actions: np.ndarray) -> Transition:
        require(self.progress < 1, "loop.step was called after loop.progress had reached 1")
        seeds = np.array([self.player.tasks[slot].seed for slot in range(self.player.batch.size)])
        transition, masked = super().step(actions), seeds % 4 == 0
        if self.decoy is None:
            return transition
        rewards = np.where(masked, self.decoy, transition.rewards)
        return transition._replace(rewards=rewards, learnable=transition.learnable & ~masked)


class StudentTrial:
    def __init__(
        self,
        cls: type[Student],
        settings: Mapping[str, Any],
        *,
        kind: str,
        budget: int,
        seed: int = 0,
        pay: float = 1.0,
        decoy: float | None = None,
        on_step: Callable[[], None] = lambda: None,
    ) -> None:
        seed_global_generators(GLOBAL_SEED)  # As a run does.
        self.kind, sample = kind, Signs(1, kind)
        self.student = cls(sample.observation_space, sample.action_space, seed=seed, **settings)
        collector = Collector(Signs(self.student.n_envs, kind, pay), 0)
        repeat = self.student.action_repeat
        self.loop = _Masked(collector, decoy, budget=budget, action_repeat=repeat, on_step=on_step)
        self.loop.begin()

    def learn(self) -> None:
        before = self.loop.steps
        self.student.learn(self.loop)
        require(self.loop.steps > before, "learn took no step, so a run would never end")

    def advance(self, until: float = 1.0) -> StudentTrial:
        while self.loop.progress < until:
            self.learn()
        return self

    def digest(self) -> str:
        return policy_digest(self.student.get_policy())

    def returns(self, explore: bool = False, slots: int = 7) -> list[float]:
        """Play the test tasks, and return each return as a share of the highest possible."""
        policy = self.student.policy(np.random.default_rng(0), explore)
        episodes = Collector(Signs(slots, self.kind), 0).play(policy, _TESTS, 1)
        return [episode.total_reward / _STEPS for episode in episodes]
