"""The positions of images within a flattened observation."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box


class Image(NamedTuple):
    """An image's first column and its shape. Pixels run from 0 to 255."""

    start: int
    frames: int
    height: int
    width: int
    colours: int

    @property
    def columns(self) -> slice:
        return slice(self.start, self.start + math.prod(self[1:]))


class RowSpace(Box):
    """A Box of flat observations that also records where its images lie."""

    def __init__(self, size: int, images: Sequence[Image] = ()) -> None:
        super().__init__(-np.inf, np.inf, (size,), np.float32)
        self.images = tuple(images)
