"""Conversion between a user's spaces and the flat observations and actions of students."""

import hashlib
import math
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial, reduce
from itertools import pairwise
from operator import getitem
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import (
    Box,
    Dict,
    Discrete,
    MultiBinary,
    MultiDiscrete,
    Tuple,
    flatdim,
    flatten,
)

from teachbench.errors import InputError, require
from teachbench.images import Image, RowSpace

WORD_PLACES = 256  # One byte of a hash.
_SHORTEST_SIDE = 8  # Below this, as in MiniGrid's view, a dense layer is the cheaper.
_MOST_COLOURS = 4
_MINIGRID_CODES = 11, 6, 4  # Objects, colours, and a door's states or the agent's headings.
_CHANNELS, _CODES = np.transpose(
    [(channel, code) for channel, count in enumerate(_MINIGRID_CODES) for code in range(1, count)]
)


def _parts(space: Space, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Yield the (path, space) of each leaf of a Dict or Tuple, in Gymnasium's flattening order."""
    if isinstance(space, Dict | Tuple):
        for key in space.spaces if isinstance(space, Dict) else range(len(space)):
            yield from _parts(space[key], (*path, key))  # type: ignore[index]
    else:
        yield path, space


def is_numeric(space: Space) -> bool:
    try:
        return space.is_np_flattenable
    except NotImplementedError:  # MiniGrid's mission does not say.
        return False


def is_minigrid(space: Space) -> bool:
    mission = space.get("mission") if isinstance(space, Dict) else None
    return any(base.__name__ == "MissionSpace" for base in type(mission).__mro__)


@lru_cache(4096)
def words(text: str) -> np.ndarray:
    """Encode text as a hashed bag of words, word pairs and (position, word) pairs."""
    found, row = re.findall(r"\w+", text.lower()), np.zeros(WORD_PLACES, np.float32)
    for term in (*found, *pairwise(found), *enumerate(found)):
        row[hashlib.sha256(repr(term).encode()).digest()[0]] = 1
    return row


def _are_cells(space: Space) -> bool:
    """Tell MiniGrid's cell codes from its pixels by size: its pictures are 40 or more wide."""
    return len(shape := space.shape or ()) == 3 and shape[2] == 3 and max(shape) < 40


def _one_hot(cells: np.ndarray) -> np.ndarray:
    """One-hot encode MiniGrid's cells, omitting code 0, whose constant inputs stall learning."""
    is_known = (cells < _MINIGRID_CODES).all()
    require(is_known, "MiniGrid's image has other codes than its own: rename the key")
    return (cells[..., _CHANNELS] == _CODES).ravel()


def _image_in(space: Space, start: int) -> Image | None:
    """Return the Image if the space is uint8 of shape ([frames,] height, width[, colours])."""
    if not (isinstance(space, Box) and space.dtype == np.uint8 and len(space.shape) >= 2):
        return None
    first, second, last = *space.shape[:2], space.shape[-1]
    has_colours = len(space.shape) > 2 and (last <= max(first, _MOST_COLOURS) or first == second)
    *frames, height, width, colours = space.shape if has_colours else (*space.shape, 1)
    is_large = min(height, width) >= _SHORTEST_SIDE
    is_picture = is_large and space.high.min() == 255  # Not a grid of codes.
    return Image(start, math.prod(frames), height, width, colours) if is_picture else None


class Observations:
    """Flattens observations as Gymnasium does, but for text and MiniGrid's cells."""

    def __init__(self, space: Space) -> None:
        self._encoders: list[tuple[tuple[Any, ...], Callable[[Any], Any]]] = []
        size = 0
        images: list[Image] = []
        for path, part in _parts(space):
            encode: Callable[[Any], Any]
            if not is_numeric(part):
                is_text = isinstance(part.sample(), str)
                require(is_text, f"observations are numbers or text, not a {type(part).__name__}")
                encode, length = words, WORD_PLACES
            elif path == ("image",) and is_minigrid(space) and _are_cells(part):
                encode, length = _one_hot, flatdim(part) // 3 * len(_CODES)
            else:
                encode, length = partial(flatten, part), flatdim(part)
                images += filter(None, [_image_in(part, size)])
            self._encoders.append((path, encode))
            size += length
        self.space = RowSpace(size, images)

    def row(self, observation: Any) -> np.ndarray:
        pieces = [encode(reduce(getitem, path, observation)) for path, encode in self._encoders]
        return np.concatenate(pieces)


class Actions:
    """Converts a student's actions (counted from 0, or flat from -1 to 1) to the user's."""

    def __init__(self, own: Space) -> None:
        self.own: Any = own
        self.space: Space
        if isinstance(own, Discrete):
            self.space = Discrete(own.n)
        elif isinstance(own, MultiDiscrete):
            self.space = MultiDiscrete(own.nvec.ravel())
        elif isinstance(own, MultiBinary):
            self.space = MultiDiscrete([2] * flatdim(own))
        elif isinstance(own, Box) and own.is_bounded():
            self.space = Box(-1, 1, (flatdim(own),), np.float32)
        else:
            kinds = "Discrete, MultiDiscrete, MultiBinary or a bounded Box"
            raise InputError(f"actions must be {kinds}, not {' '.join(str(own).split())}")

    def converted(self, action: Any) -> Any:
        own = self.own
        if isinstance(own, Discrete):
            return int(own.start) + int(action)
        if not isinstance(own, Box):
            return (np.reshape(action, own.shape) + getattr(own, "start", 0)).astype(own.dtype)
        share = (np.clip(action, -1, 1).reshape(own.shape) + 1) / 2
        return (own.low + share * (own.high - own.low)).astype(own.dtype).clip(own.low, own.high)
