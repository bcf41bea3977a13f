"""Where the pictures lie in an observation that has been flattened."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box


class Image(NamedTuple):
    """Pixels from 0 to 255, in the order of these four axes."""

    start: int
    frames: int
    height: int
    width: int
    colours: int

    @property
    def columns(self) -> slice:
        return slice(self.start, self.start + math.prod(self[1:]))


class RowSpace(Box):
    """Flat observations. A student that knows nothing of `images` takes them as any others."""

    def __init__(self, size: int, images: Sequence[Image] = ()) -> None:
        super().__init__(-np.inf, np.inf, (size,), np.float32)
        self.images = tuple(images)
