"""A full-covariance Gaussian, with the derivatives that a natural gradient needs."""

from dataclasses import dataclass

import numpy as np

from teachbench.state import record


@record("gaussian")
@dataclass(frozen=True)
class Gaussian:
    """Its parameters θ are the mean, then the root's lower triangle with logs on the diagonal."""

    mean: np.ndarray
    root: np.ndarray
    """The Cholesky factor of the covariance."""

    def whiten(self, points: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self.root, (points - self.mean).T).T

    @property
    def log_volume(self) -> float:
        return np.log(self.root.diagonal()).sum()

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """Up to a constant that depends on the dimension alone."""
        return -(self.whiten(points) ** 2).sum(axis=-1) / 2 - self.log_volume

    def divergence(self, other: Gaussian) -> float:
        """KL(self‖other)."""
        spread = (np.linalg.solve(other.root, self.root) ** 2).sum() - len(self.mean)
        return float(spread / 2 - other.log_density(self.mean) - self.log_volume)

    def shifted(self, change: np.ndarray) -> Gaussian:
        """The Gaussian at θ + change."""
        mean, triangle = self._unpack(change)
        root = self.root + triangle
        np.fill_diagonal(root, self.root.diagonal() * np.exp(triangle.diagonal()))
        return Gaussian(self.mean + mean, root)

    def score(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The gradient in θ of the weighted sum of log densities."""
        white = self.whiten(points)
        spread = (white.T * weights) @ white - weights.sum() * np.eye(len(self.mean))
        return self._gradient(weights @ white, spread)

    def divergence_gradient(self, other: Gaussian) -> np.ndarray:
        """The gradient in θ of KL(self‖other)."""
        ratio = np.linalg.solve(other.root, self.root)
        spread = ratio.T @ ratio - np.eye(len(self.mean))
        return self._gradient(ratio.T @ other.whiten(self.mean), spread)

    def fisher_product(self, change: np.ndarray) -> np.ndarray:
        """The Hessian of KL(self‖·) at θ, times `change`."""
        mean, triangle = self._unpack(change)
        relative = np.linalg.solve(self.root, triangle * self._slopes())
        return self._gradient(np.linalg.solve(self.root, mean), relative + relative.T)

    def _slopes(self) -> np.ndarray:
        """Of each entry of the root in its own parameter."""
        return np.where(np.eye(len(self.mean)), self.root, 1)

    def _gradient(self, in_mean: np.ndarray, in_root: np.ndarray) -> np.ndarray:
        """A gradient in θ, from one in whitened coordinates."""
        back = np.linalg.inv(self.root).T
        triangle = (back @ in_root) * self._slopes()
        return np.concatenate([back @ in_mean, triangle[np.tril_indices_from(triangle)]])

    def _unpack(self, change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        triangle = np.zeros_like(self.root)
        triangle[np.tril_indices_from(triangle)] = change[len(self.mean) :]
        return change[: len(self.mean)], triangle
