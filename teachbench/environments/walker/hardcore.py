"""ACCEL's terrain (Parker-Holder et al., 2022): rough ground, pits, stumps and stairs."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from teachbench.environments.walker.batch import Walkers
from teachbench.environments.walker.geometry import Point
from teachbench.environments.walker.hardcore_space import BOUNDS
from teachbench.environments.walker.terrain import Terrain, corners
from teachbench.environments.walker.units import GROUND_LEVEL
from teachbench.environments.walker.units import TERRAIN_STEP as STEP

_VERTICES = 200
_PAD = 20
_THINNEST = 0.01  # In steps. Box2D refuses a polygon with no height.


class _Track:
    """A track built in runs of vertices. A run's first vertex keeps the previous height."""

    def __init__(self, task: Mapping[str, float], rng: np.random.Generator) -> None:
        self.task, self.rng = task, rng
        self.ground: list[Point] = []
        self.blocks: list[list[Point]] = []
        self.y, self.slope = GROUND_LEVEL, 0.0
        self.bounds = {name: self._bounds(name) for name in ("stump", "stair", "pit")}

    @property
    def x(self) -> float:
        return len(self.ground) * STEP

    def _bounds(self, name: str) -> tuple[float, float]:
        low, high = sorted(max(0, self.task[f"{name}_{end}"]) for end in ("low", "high"))
        return low, high

    def _add(self, y: float) -> None:
        self.ground.append((len(self.ground) * STEP, y))
        self.y = y

    def obstacles(self) -> list[Callable[[int], None]]:
        kinds = ((self.stump, "stump", 0.2), (self.stairs, "stair", 0.2), (self.pit, "pit", 0.8))
        return [lay for lay, name, least in kinds if self.bounds[name][1] >= least]

    def grass(self, length: int) -> None:
        self._add(self.y)
        is_pad = len(self.ground) <= _PAD
        for draw in [0] * (length - 1) if is_pad else self.rng.random(length - 1).tolist():
            pull = 0.01 * ((self.y < GROUND_LEVEL) - (self.y > GROUND_LEVEL))
            self.slope = 0.8 * self.slope + pull + (0 if is_pad else (2 * draw - 1) / 30)
            self._add(self.y + self.task["roughness"] * self.slope)

    def stump(self, length: int) -> None:
        height = max(_THINNEST, self.rng.uniform(*self.bounds["stump"]))
        self.blocks.append(corners(self.x, self.y, STEP, height * STEP))
        for _ in range(length):
            self._add(self.y)

    def pit(self, length: int) -> None:
        x, y, gap = self.x, self.y, 1 + self.rng.uniform(*self.bounds["pit"])
        self.blocks += [corners(left, y - 4 * STEP, STEP, 4 * STEP) for left in (x, x + gap * STEP)]
        for height in [y, *[y - 4 * STEP] * math.ceil(gap), y]:
            self._add(height)
        self.ground[-1] = (x + (gap + 1) * STEP, y)

    def stairs(self, length: int) -> None:
        x, y, rise = self.x, self.y, STEP * self.rng.uniform(*self.bounds["stair"])
        direction = 1 if self.rng.random() < 0.5 else -1
        # As in the original, the count is an exclusive bound.
        count = int(self.rng.integers(max(1, round(self.task["stair_count"]))))
        if rise > _THINNEST * STEP:
            length = 4 * count + 1
            for step in range(count):
                top = y + direction * step * rise
                self.blocks.append(corners(x + 4 * step * STEP, top - rise, 4 * STEP, rise))
        self._add(y)
        for left in range(length - 1, 0, -1):
            self._add(y + direction * rise * ((4 * count - left) // 4) - rise * (direction < 0))


class Hardcore(Walkers):
    """Rough ground, pits, stumps and stairs: `teachbench/Hardcore-v0`."""

    usual_ranges = BOUNDS

    def terrain(self, task: Mapping[str, float], rng: np.random.Generator) -> Terrain:
        track = _Track(task, rng)
        obstacles = track.obstacles()
        track.grass(_PAD)
        while len(track.ground) < _VERTICES:
            if obstacles:
                obstacles[rng.integers(len(obstacles))](int(rng.integers(5, 10)))
            track.grass(int(rng.integers(5, 10)))
        return Terrain.of_track(track.blocks, track.ground[:_VERTICES])
