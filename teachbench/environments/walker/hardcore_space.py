"""The task space of the 8-parameter terrain, with ACCEL's edits (Parker-Holder et al., 2022)."""

import numpy as np

from teachbench.tasks import BoxSpace, Task

BOUNDS = {
    "roughness": (0, 10),
    **dict.fromkeys(("pit_low", "pit_high"), (0, 10)),
    **dict.fromkeys(("stump_low", "stump_high", "stair_low", "stair_high"), (0, 5)),
    "stair_count": (1, 9),
}
EASY = (0.3, 0, 0.8, 0, 0.4, 0, 0.4, 1)
_EDITS = (0.6, 0.4, 0.4, 0.2, 0.2, 0.2, 0.2, 1)  # Roughness moves by a uniform share of its own.


class HardcoreSpace(BoxSpace):
    def __init__(self) -> None:
        super().__init__(BOUNDS)

    def simplest(self, rng: np.random.Generator) -> Task:
        return self.task([rng.uniform(0, 0.6), *EASY[1:]], rng)

    def mutate(self, task: Task, rng: np.random.Generator) -> Task:
        params = np.array(task.params, dtype=float)
        for dim in rng.integers(self.dims, size=3):
            params[dim] += rng.integers(-1, 2) * _EDITS[dim] * (rng.random() if dim == 0 else 1)
            params = np.clip(params, self.low, self.high)
        return self.task(params, rng)
