"""The hypercube of Portelas et al. (2019): an environment that simulates its own learner."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from teachbench.errors import require
from teachbench.interfaces import Batch, Outcome
from teachbench.tasks import BoxSpace, Task

FULL_COMPETENCE = 100
UNLOCKING_COMPETENCE = 75
MAX_CUBES = 10_000  # Each is a test task, stored at every evaluation.


def toy_space(cubes_per_dim: int, relevant_dims: int, irrelevant_dims: int) -> BoxSpace:
    """Return the toy's unit box, relevant dimensions first. Refuse a toy with too many cubes."""
    require(
        relevant_dims < MAX_CUBES.bit_length() and cubes_per_dim**relevant_dims <= MAX_CUBES,
        f"the toy has at most {MAX_CUBES} cubes, not {cubes_per_dim}**{relevant_dims}",
    )
    names = [f"x{dim}" for dim in range(relevant_dims)]
    names += [f"irrelevant{dim}" for dim in range(irrelevant_dims)]
    return BoxSpace(dict.fromkeys(names, (0, 1)))


class Toy(Batch):
    """A grid of cubes, each with a competence that rises when it is played and unlocked.

    A step is a whole episode. The observation is the cube's number, and actions are ignored.
    Unlike in other batches, the slots share one learner, so an episode depends on earlier ones.
    """

    state_fields = "size shape competence unlocked observations"
    transient = ("space",)

    def __init__(
        self,
        size: int,
        *,
        cubes_per_dim: int = 10,
        relevant_dims: int = 2,
        irrelevant_dims: int = 0,
    ) -> None:
        self.size = size
        self.space = toy_space(cubes_per_dim, relevant_dims, irrelevant_dims)
        self.shape = (cubes_per_dim,) * relevant_dims
        self.competence = np.zeros(cubes_per_dim**relevant_dims, int)
        self.unlocked = np.arange(len(self.competence)) == 0
        self.observation_space = spaces.Discrete(len(self.competence))
        self.action_space = spaces.Discrete(1)
        self.observations = np.zeros(size, int)

    def read_task(self, value: Any, rng: np.random.Generator) -> Task:
        if value is None:
            return self.space.sample(rng)
        return value if isinstance(value, Task) else self.space.task(value, rng)

    def start(self, slots: Sequence[int], tasks: Sequence[Task]) -> None:
        for slot, task in zip(slots, tasks, strict=True):
            require(task in self.space, f"a toy task is {self.space.dims} numbers from 0 to 1")
            cube = 0
            for position, bins in zip(task.params, self.shape, strict=False):
                cube = cube * bins + min(int(position * bins), bins - 1)
            self.observations[slot] = cube

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> Outcome:
        played = repeats > 0
        rewards = np.zeros(self.size)
        for slot in played.nonzero()[0]:
            rewards[slot] = self._practise(self.observations[slot])
        return Outcome(rewards, played, np.zeros(self.size, bool), played.astype(int))

    def _practise(self, cube: int) -> float:
        if self.unlocked[cube] and self.competence[cube] < FULL_COMPETENCE:
            self.competence[cube] += 1
            if self.competence[cube] == UNLOCKING_COMPETENCE:
                self._unlock_beyond(cube)
        return self.competence[cube] / FULL_COMPETENCE

    def _unlock_beyond(self, cube: int) -> None:
        corner = np.unravel_index(cube, self.shape)
        self.unlocked.reshape(self.shape)[tuple(slice(i, i + 2) for i in corner)] = True

    def returns(self) -> np.ndarray:
        """Return each cube's competence from 0 to 1, in the order of their numbers."""
        return self.competence / FULL_COMPETENCE
