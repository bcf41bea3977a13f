"""Stump Tracks and Hexagon Tracks (Portelas et al., 2019; Romac et al., 2021)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from teachbench.environments.walker.batch import Walkers
from teachbench.environments.walker.geometry import Point, convex_hull, turned
from teachbench.environments.walker.terrain import Terrain, corners, edges, polygons, rectangle
from teachbench.environments.walker.units import GROUND_LEVEL, START_PAD, TERRAIN_STEP
from teachbench.errors import InputError, match_name, require

HEXAGON = tuple(f"d{axis}{corner}" for corner in range(6) for axis in "xy")
SEQUENCE = tuple(f"{measure}{block}" for block in range(5) for measure in ("height", "width"))
# Every parameter, with the range that it is drawn from when no task is given.
USUAL_RANGES = {
    "height": (0, 3),
    "spacing": (0, 6),
    "width": (0, 3),
    "rotation": (0, math.pi / 2),
    "roughness": (0, 1),
    **dict.fromkeys(HEXAGON, (0, 4)),
    **dict.fromkeys(SEQUENCE, (0, 6)),
}
_END = 200 * TERRAIN_STEP
_NOISE = 0.1
_SMALLEST_SIZE = 0.05
_HEXAGON_BASE = np.array([(-2, 0), (-2, 1), (-1, 2), (1, 2), (2, 1), (2, 0)]) / 4


class _Obstacles:
    """Builds one task's obstacles. Each kind's method returns the distance that it covers."""

    def __init__(
        self, task: Mapping[str, float], rng: np.random.Generator, heights: Iterator[float] | None
    ) -> None:
        self.task, self.rng, self.heights = task, rng, heights
        self.laid: list[list[Point]] = []
        forms = {"height": self.stump, HEXAGON[0]: self.hexagon, SEQUENCE[0]: self.sequence}
        self.forms = [form for name, form in forms.items() if name in task]

    def lay(self, x: float, y: float) -> float:
        choice = self.rng.integers(len(self.forms)) if len(self.forms) > 1 else 0
        return self.forms[choice](x, y)

    def _size(self, name: str) -> float:
        return max(_SMALLEST_SIZE, self.rng.normal(self.task[name], _NOISE))

    def _height(self) -> float:
        if self.heights is None:
            return self._size("height")
        height = next(self.heights, None)
        if height is None:
            raise InputError(f"height_draws has {len(self.laid)} numbers, but the track needs more")
        return max(_SMALLEST_SIZE, height)

    def stump(self, x: float, y: float) -> float:
        height = TERRAIN_STEP * self._height()
        width = TERRAIN_STEP * (self._size("width") if "width" in self.task else 1)
        shape = corners(x, y, width, height)
        if "rotation" in self.task:
            angle = min(max(self.rng.normal(self.task["rotation"], _NOISE), 0), 2 * math.pi)
            pivot = np.array([x + width / 2, y])
            shape = convex_hull(pivot + [turned(each, angle) for each in shape - pivot]).tolist()
        self.laid.append(shape)
        return width

    def hexagon(self, x: float, y: float) -> float:
        means = np.clip([self.task[name] for name in HEXAGON], 0, 4)
        offsets = self.rng.normal(means, _NOISE).reshape(6, 2)
        offsets[[0, -1], 1] = 0  # Both ends stay on the ground.
        hull = convex_hull(TERRAIN_STEP * (_HEXAGON_BASE + offsets) + np.array([x, y]))
        self.laid.append(hull.tolist())
        return 1.0

    def sequence(self, x: float, y: float) -> float:
        covered = 0.0
        for height, width in zip(SEQUENCE[::2], SEQUENCE[1::2], strict=True):
            rise, run = TERRAIN_STEP * self._size(height), self._size(width)
            self.laid.append(corners(x + covered, y, run, rise))
            covered += run
        return covered


def _plain_track(height: float, spacing: float, rng: np.random.Generator) -> Terrain:
    """Build a track of only `height` and `spacing`, vectorised since positions are not drawn."""
    # As in `stump_track`, the ground has a vertex at the pad's end, and another for the stump.
    strides = [TERRAIN_STEP, spacing] * math.ceil(_END / (TERRAIN_STEP + spacing))
    xs = np.array([0, START_PAD, 0, *strides]).cumsum()
    xs = xs[xs < _END]
    ys = np.full(len(xs), GROUND_LEVEL)
    heights = np.maximum(_SMALLEST_SIZE, rng.normal(height, _NOISE, len(xs[2::2])))
    stumps = rectangle(xs[2::2], ys[2::2], TERRAIN_STEP, TERRAIN_STEP * heights)
    return Terrain.of(polygons(stumps.transpose(2, 0, 1)), edges(np.array([xs, ys]).T))


def stump_track(
    task: Mapping[str, float], rng: np.random.Generator, height_draws: Sequence[float] | None = None
) -> Terrain:
    """Build alternating obstacles and gaps. `height_draws` replaces the drawn stump heights."""
    spacing, roughness = max(0.01, task.get("spacing", 8.0)), abs(task.get("roughness", 0.0))
    if task.keys() == {"height", "spacing"} and height_draws is None:
        return _plain_track(task["height"], spacing, rng)
    obstacles = _Obstacles(task, rng, None if height_draws is None else iter(height_draws))
    x, y, slope = START_PAD, GROUND_LEVEL, 0.0
    ground = [(0.0, y), (x, y)]
    while x < _END:
        ground.append((x, y))
        x += obstacles.lay(x, y)
        if x >= _END:
            break
        if roughness:
            pull = 0.01 * ((y < GROUND_LEVEL) - (y > GROUND_LEVEL))
            slope = 0.8 * slope + pull + rng.uniform(-roughness, roughness) / 30
            y += slope
        ground.append((x, y))
        x += spacing
    return Terrain.of_track(obstacles.laid, ground)


class StumpTracks(Walkers):
    """Obstacles and gaps in turn: `teachbench/StumpTracks-v0`.

    The reset option "height_draws" replaces the random draws of the stumps' heights.

    Args:
        size: The number of slots, which Gymnasium supplies.
        parameters: What the numbers of a task mean when it is a plain sequence. They, and the keys
            of a dict, may be `height`, `spacing`, `width`, `rotation`, `roughness`, a hexagon's
            `dx0`, `dy0` … `dx5`, `dy5`, and five blocks' `height0`, `width0` … `height4`, `width4`.
        **options: Those of `Walkers`.
    """

    start_options = ("push", "height_draws")
    usual_ranges = USUAL_RANGES
    terrain = staticmethod(stump_track)

    def __init__(
        self, size: int, parameters: Sequence[str] = ("height", "spacing"), **options: Any
    ) -> None:
        super().__init__(size, **options)
        self.parameters = self.check_names(parameters)

    def check_names(self, given: Sequence[str]) -> tuple[str, ...]:
        names = tuple(match_name("task parameter", name, USUAL_RANGES) for name in given)
        require(len(set(names)) == len(names), f"a task parameter is named twice in {names}")
        for group in (HEXAGON, SEQUENCE):
            missing = [name for name in group if name not in names]
            require(len(missing) in (0, len(group)), f"the task lacks {', '.join(missing)}")
        is_stump = "width" in names or "rotation" in names or not {"dx0", "height0"} & set(names)
        require("height" in names or not is_stump, "the task lacks height")
        return names


class HexagonTracks(StumpTracks):
    """Stump Tracks with hexagons for obstacles: `teachbench/HexagonTracks-v0`.

    Args:
        size: The number of slots, which Gymnasium supplies.
        parameters: What the numbers of a task mean when it is a plain sequence, as in
            `StumpTracks`.
        **options: Those of `Walkers`.
    """

    def __init__(self, size: int, parameters: Sequence[str] = HEXAGON, **options: Any) -> None:
        super().__init__(size, parameters, **options)
