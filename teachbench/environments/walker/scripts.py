"""Scripted policies for the published biped. Neither reads the lidar."""

import numpy as np

from teachbench.interfaces import Batch, Policy

_JOINTS = [4, 6, 9, 11]  # The observed angles of one hip and knee, then of the other.
_PITCH, _SPIN = 0, 1

# A stiff leg in front, and one that pushes behind. A random search on flat ground gave the numbers.
_STANCE = np.array([-0.15, 0.93, -1.08, 0.26])
_SWING = np.array([-0.1, 0.0, 0.26, 1.12])
_LEAD = np.array([0.0, 0.0, 1.88, 2.41])
_PERIOD = 58


def _reach(targets: np.ndarray, observations: np.ndarray) -> np.ndarray:
    """Drive each joint to its target, while the hips keep the head level."""
    actions = 1.86 * (targets - observations[:, _JOINTS])
    actions[:, ::2] += 0.78 * observations[:, [_PITCH]] + 0.64 * observations[:, [_SPIN]]
    return np.clip(actions, -1, 1).astype(np.float32)


def standing(batch: Batch, rng: np.random.Generator) -> Policy:
    """Hold one stance."""
    return lambda observations, starts: _reach(_STANCE, observations)


def clockwork(batch: Batch, rng: np.random.Generator) -> Policy:
    """Swing each joint about that stance with a fixed period."""
    clock = np.zeros((batch.size, 1))

    def act(observations: np.ndarray, starts: np.ndarray) -> np.ndarray:
        clock[:] = np.where(starts[:, None], 0, clock + 1)
        return _reach(_STANCE + _SWING * np.sin(2 * np.pi * clock / _PERIOD + _LEAD), observations)

    return act
