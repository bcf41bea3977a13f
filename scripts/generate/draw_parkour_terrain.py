"""Draws Parkour's terrain network, chooses its boxes, and generates the test sets.

It made teachbench/environments/walker/parkour.npz. The file, not this script, is the definition:
NumPy does not promise the same random streams in later releases.
"""

import sys

import numpy as np

from teachbench.environments.walker.cppn import LAYERS, relief
from teachbench.environments.walker.parkour_tests import is_passable, make_test_set
from teachbench.environments.walker.units import TERRAIN_STEP

SEEDS, CENTRES = 12, 60
# Half the box's width, and the original's median relief and share of tracks pinched shut in it.
BOXES = {"easy": (0.1, 12, 0.0), "medium": (0.2, 17, 0.01), "full": (1.0, 16, 0.2)}
STEEPEST = 78


def draw_weights(rng):
    """N(0, 2), drawn again where beyond two deviations."""
    weights = [rng.normal(0, 2, shape) for shape in LAYERS]
    for matrix in weights:
        while (outside := np.abs(matrix) > 4).any():
            matrix[outside] = rng.normal(0, 2, outside.sum())
    return [matrix.astype(np.float32) for matrix in weights]


def draw_inputs(rng, centre, box):
    return (box != "full") * centre + BOXES[box][0] * rng.uniform(-1, 1, 3)


def survey(weights, centre, box, draws):
    """Median relief, share pinched shut, and median steepest segment in degrees."""
    rng = np.random.default_rng(0)
    tracks = [relief(weights, draw_inputs(rng, centre, box), 10) for _ in range(draws)]
    ground, ceiling = np.stack(tracks, axis=1)
    steepest = np.degrees(np.arctan(np.abs(np.diff(ground)).max(axis=1) / TERRAIN_STEP))
    pinched = (ceiling <= ground).any(axis=1).mean()
    return np.median(np.ptp(ground, axis=1)), pinched, np.median(steepest)


def mismatch(weights, centre, boxes, draws):
    total = 0.0
    for box in boxes:
        height, pinched, steepest = survey(weights, centre, box, draws)
        total += abs(height - BOXES[box][1]) + 20 * abs(pinched - BOXES[box][2])
        total += abs(steepest - STEEPEST) / 2
    return total


def has_walks(weights, centre):
    rng = np.random.default_rng(0)
    tasks = ([*draw_inputs(rng, centre, "medium"), 0, 0, 0, 0, 20] for _ in range(50))
    return np.mean([is_passable(weights, task, 1.5) for task in tasks]) >= 0.2


def choose():
    candidates = []
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        weights = draw_weights(rng)
        overall = mismatch(weights, np.zeros(3), ["full"], 200)
        for centre in rng.uniform(-0.8, 0.8, (CENTRES, 3)).round(1):
            rough = overall + mismatch(weights, centre, ["easy", "medium"], 16)
            candidates.append((rough, seed, weights, centre))
    candidates.sort(key=lambda candidate: candidate[0])
    finalists = [candidate for candidate in candidates[:60] if has_walks(*candidate[2:])][:16]
    return min(finalists, key=lambda candidate: mismatch(*candidate[2:], BOXES, 200))[1:]


def main(path):
    seed, weights, centre = choose()
    print(f"seed {seed}, centre {centre}")
    for box in BOXES:
        height, pinched, steepest = survey(weights, centre, box, 600)
        print(f"{box}: relief {height:.1f} m, {pinched:.1%} pinched, steepest {steepest:.0f}°")
    rng = np.random.default_rng(seed)
    kinds = ("walking", "swimming", "climbing")
    np.savez(
        path,
        centre=centre,
        **{f"layer{index}": matrix for index, matrix in enumerate(weights)},
        **{kind: make_test_set(weights, centre, kind, rng) for kind in kinds},
    )


if __name__ == "__main__":
    main(sys.argv[1])
