"""One colour for each teacher."""

from collections.abc import Iterable
from itertools import cycle

from teachbench.names import TEACHERS

# Grey for Random, then Okabe and Ito's colours. Each later one is the farthest from all before it
# in CIELAB, at its worst over normal vision, protanopia, deuteranopia and tritanopia.
PALETTE = (
    *("#444444", "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#663300"),
    *("#aacc77", "#9977ff", "#4422aa", "#551166", "#ee2244", "#ddaaaa", "#775577", "#447733"),
    *("#ff4477", "#aa1199", "#6655cc", "#ff8844", "#004422", "#9999ff", "#551188", "#994400"),
    *("#ff99cc", "#661155", "#aa0055", "#115588", "#bbbb88", "#7777dd", "#bb77bb", "#ff77dd"),
    *("#771122", "#bb5599", "#0055dd", "#668855"),
)
_FOR_USERS = PALETTE[7:10]
CONTROL, SCRIPT = "#000000", "#8a94a0"


def teacher_colours(teachers: Iterable[str]) -> dict[str, str]:
    """A built-in teacher always has the same colour. Others take, by name, those that are free."""
    names = sorted(set(teachers))
    others = [colour for colour in PALETTE if colour not in _FOR_USERS]
    built_in = dict(zip(TEACHERS.entries, cycle(others), strict=False))
    colours = {name: built_in[name] for name in names if name in built_in}
    free = [colour for colour in (*_FOR_USERS, *others[1:]) if colour not in colours.values()]
    users = [name for name in names if name not in colours]
    return colours | dict(zip(users, cycle(free), strict=False))
