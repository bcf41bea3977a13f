"""Numbers as the page holds them: short, and with null for NaN, which JSON lacks."""

from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from teachbench.analysis.series import Curve

Data = dict[str, Any]


def numbers(values: ArrayLike, digits: int = 4) -> Any:
    """Round an array of any shape to significant digits, and return it as nested lists."""

    def plain(item: Any) -> Any:
        if isinstance(item, list):
            return [*map(plain, item)]
        if not isfinite(item):
            return None
        rounded = float(f"{item:.{digits}g}")
        return int(rounded) if rounded.is_integer() and abs(rounded) < 1e15 else rounded

    return plain(np.asarray(values, float).tolist())


def curve_data(curve: Curve, is_percentage: bool) -> Data:
    x, *heights = curve
    mean, low, high = numbers(np.clip(heights, 0, 100) if is_percentage else heights)
    return {"x": numbers(x), "mean": mean, "low": low, "high": high}


def missing(reason: object) -> Data:
    """Stand in for a view's data with the reason that there is none."""
    return {"missing": f"{str(reason).rstrip('.')}."}
