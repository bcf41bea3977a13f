"""The fixed, untrained network that shapes Parkour's ground and ceiling."""

from collections.abc import Sequence
from functools import cache
from importlib import resources
from itertools import pairwise

import numpy as np

from teachbench.environments.walker.units import GROUND_LEVEL, TERRAIN_STEP
from teachbench.kernels.compiling import kernel
from teachbench.kernels.elementary import softplus_lanes, tanh_lanes
from teachbench.kernels.matrices import add_product
from teachbench.kernels.rows import load, store
from teachbench.kernels.simd import WIDTH

LAYERS = tuple(pairwise((4, 64, 64, 64, 64, 2)))
PAD_VERTICES, TRACK_VERTICES = 20, 200
XS = TERRAIN_STEP * np.arange(PAD_VERTICES + TRACK_VERTICES)

Weights = Sequence[np.ndarray]


def own_weights() -> Weights:
    """Return our own weights, drawn by scripts/generate/draw_parkour_terrain.py."""
    return [own_data()[f"layer{index}"] for index in range(len(LAYERS))]


@cache
def own_data() -> dict[str, np.ndarray]:
    with (resources.files(__package__) / "parkour.npz").open("rb") as file:
        return dict(np.load(file))


@kernel
def _add_layer(outputs: np.ndarray, inputs: np.ndarray, weights: np.ndarray, layer: int) -> None:
    """Add a dense layer to `outputs`. The hidden layers apply tanh and softplus in turn."""
    add_product(outputs, inputs, weights)
    for i in range(len(outputs) if layer < len(LAYERS) - 1 else 0):
        for j in range(0, outputs.shape[1], WIDTH):
            sums = load(outputs, i, j)
            store(outputs, i, j, softplus_lanes(sums) if layer % 2 else tanh_lanes(sums))


def relief(
    weights: Weights, inputs: Sequence[float], smoothing: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the heights of the ground and of the ceiling at XS."""
    rows = np.empty((TRACK_VERTICES, 4), np.float32)
    rows[:, 0], rows[:, 1:] = np.linspace(0, 1, TRACK_VERTICES), inputs
    for layer, matrix in enumerate(weights):
        rows, before = np.zeros((TRACK_VERTICES, matrix.shape[1]), np.float32), rows
        _add_layer(rows, before, np.ascontiguousarray(matrix, np.float32), layer)
    outputs = rows.astype(float)
    rises = np.concatenate([np.zeros((PAD_VERTICES, 2)), outputs - outputs[0]]) / smoothing
    ground = GROUND_LEVEL + rises[:, 0]
    return ground, np.maximum(ground, GROUND_LEVEL + 200 / smoothing + rises[:, 1])


def parkour_bounds(terrain: str, original: bool) -> dict[str, tuple[float, float]]:
    """Return Parkour's task bounds, with the "easy", "medium" or "full" network inputs."""
    half = {"easy": 0.1, "medium": 0.2, "full": 1.0}[terrain]
    centre = np.zeros(3) if terrain == "full" else own_data()["centre"]
    if original and terrain != "full":
        centre = np.array([-0.15, 1 - half, 0.1])
    corners = np.round([centre - half, centre + half], 6).T.tolist()
    return {f"cppn_{i}": (low, high) for i, (low, high) in enumerate(corners, start=1)} | {
        "water_level": (0, 1),
        "creeper_width": (0.25, 0.25),
        "creeper_height": (0, 4),
        "creeper_spacing": (0, 5),
        "smoothing": (10, 10),
    }
