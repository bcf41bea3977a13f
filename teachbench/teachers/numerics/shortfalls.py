"""The inner loop of the maximised negative advantage, which takes an episode's length squared."""

import numpy as np

from teachbench.kernels.compiling import kernel


@kernel
def fill_shortfalls(errors: np.ndarray, discounts: np.ndarray, shortfalls: np.ndarray) -> None:
    """From each step, how far each partial sum of discounted errors lies below the highest so far.

    Errors beyond the last count as 0. `shortfalls` has shape (errors, discounts).
    """
    for step in range(len(errors)):
        total = highest = 0.0
        for ahead in range(len(discounts)):
            if step + ahead < len(errors):
                total += errors[step + ahead] * discounts[ahead]
                highest = max(highest, total)
            shortfalls[step, ahead] = highest - total
