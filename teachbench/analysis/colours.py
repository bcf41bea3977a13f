"""One colour for each teacher."""

from collections.abc import Iterable, Sequence
from itertools import cycle

import numpy as np

from teachbench.names import TEACHERS

# Grey for Random, then Okabe and Ito's colours. Each later one is the farthest from all before it
# in CIELAB, at its worst over normal vision, protanopia, deuteranopia and tritanopia.
PALETTE = (
    *("#444444", "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#663300"),
    *("#aacc77", "#9977ff", "#4422aa", "#551166", "#ee2244", "#ddaaaa", "#775577", "#447733"),
    *("#ff4477", "#aa1199", "#6655cc", "#ff8844", "#004422", "#9999ff", "#551188", "#994400"),
    *("#ff99cc", "#661155", "#aa0055", "#115588", "#bbbb88", "#7777dd", "#bb77bb", "#ff77dd"),
    *("#771122", "#bb5599", "#0055dd", "#668855"),
    # From here on, for normal vision alone.
    *("#cc9955", "#774444", "#990000", "#555511", "#114499", "#997755", "#cc6666", "#88aa00"),
    *("#007777", "#33aa33", "#887700"),
)
_FOR_USERS = PALETTE[7:10]
# For built-in teachers that are yet to be added.
_SPARE = ("#0000ff", "#dd00ff", "#ff2200", "#8844ff", "#ff00cc", "#00cc00", "#ff1199", "#77bbaa")
CONTROL, SCRIPT = "#000000", "#8a94a0"
_LEAST_DISTANCE = 25  # In CIELAB, where about 2 can just be seen.
_RGB_TO_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])
"""The matrix from linear sRGB to XYZ, with white at 1."""


def _lab(colour: str) -> np.ndarray:
    rgb = np.array([*bytes.fromhex(colour[1:])]) / 255
    xyz = _RGB_TO_XYZ @ np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def distance(colour: str, others: Iterable[str]) -> float:
    """Return the CIELAB distance to the nearest of the other colours."""
    return min((float(np.linalg.norm(_lab(colour) - _lab(x))) for x in others), default=np.inf)


def distinct(colours: Sequence[str]) -> list[str]:
    """Replace each colour that is too like an earlier one with the palette's most distant."""
    chosen: list[str] = []
    for colour in colours:
        if distance(colour, chosen) < _LEAST_DISTANCE:
            colour = max(PALETTE, key=lambda other: distance(other, chosen))
        chosen.append(colour)
    return chosen


def teacher_colours(teachers: Iterable[str]) -> dict[str, str]:
    """Give built-in teachers their fixed colours, and others the free ones in order of name."""
    names = sorted(set(teachers))
    others = [colour for colour in PALETTE if colour not in _FOR_USERS]
    built_in = dict(zip(TEACHERS.entries, cycle([*others, *_SPARE]), strict=False))
    colours = {name: built_in[name] for name in names if name in built_in}
    free = [colour for colour in (*_FOR_USERS, *others[1:]) if colour not in colours.values()]
    users = [name for name in names if name not in colours]
    return colours | dict(zip(users, cycle(free), strict=False))
