"""Mazes as RGB images."""

from functools import cache

import numpy as np

from teachbench.environments.maze import levels

_PAPER, _RULE, _STONE = (247, 245, 240), (226, 223, 215), (62, 70, 84)
_GREEN, _ORANGE, _RED = (0, 158, 115), (245, 150, 60), (190, 55, 15)
_GOLD, _BROWN, _BLUE = (222, 168, 20), (105, 72, 10), (0, 100, 200)
_SIGHT = np.array([0.84, 0.91, 1.0])
_SAMPLES = 4


@cache
def _tiles(tile: int, holding: bool) -> np.ndarray:
    """Return a tile for each cell code, of shape (codes, tile, tile, 3), antialiased."""
    axis = (np.arange(tile * _SAMPLES) + 0.5) / (tile * _SAMPLES) - 0.5
    x, y = np.meshgrid(axis, axis)
    everything, radius = np.ones_like(x, bool), np.hypot(x, y)
    square = np.maximum(abs(x), abs(y))
    bow = abs(np.hypot(x + 0.2, y) - 0.14) < 0.06
    shaft = (abs(x - 0.16) < 0.24) & (abs(y) < 0.055)
    teeth = (abs(abs(x - 0.27) - 0.09) < 0.04) & (abs(y - 0.1) < 0.1)
    keyhole = (np.hypot(x, y + 0.07) < 0.11) | ((abs(x) < 0.05) & (abs(y - 0.1) < 0.13))
    waves = abs((y + 0.06 * np.sin(4 * np.pi * x) + 0.5) % (1 / 3) - 1 / 6) < 0.045
    door = [(everything, _BROWN), (square < 0.42, _GOLD)]
    layers = {
        levels.FLOOR: [],
        levels.WALL: [(everything, _STONE)],
        levels.GOAL: [(everything, _GREEN), (abs(radius - 0.22) < 0.06, _PAPER)],
        levels.LAVA: [(everything, _ORANGE), (waves, _RED)],
        levels.KEY: [(bow | shaft | teeth, _GOLD)],
        levels.LOCKED: [*door, (keyhole, _BROWN)],
        levels.CLOSED: [*door, (np.hypot(x - 0.22, y) < 0.07, _BROWN)],
        levels.OPEN: [(square > 0.38, _GOLD)],
    }
    for heading, (ahead, aside) in enumerate([(x, y), (y, x), (-x, y), (-y, x)]):
        arrow = (ahead > -0.36) & (abs(aside) < 0.5 * (0.44 - ahead))
        key = holding & (np.hypot(ahead + 0.1, aside) < 0.15)
        layers[levels.AGENT + heading] = [(arrow, _BLUE), (key, _GOLD)]
    tiles = np.empty((len(layers), *x.shape, 3))
    for code, shapes in layers.items():
        for mask, colour in [(everything, _RULE), (square < 0.475, _PAPER), *shapes]:
            tiles[code, mask] = colour
    return tiles.reshape(-1, tile, _SAMPLES, tile, _SAMPLES, 3).mean((2, 4)).astype(np.uint8)


def draw(grid: np.ndarray, tile: int | None = None, holding: bool = False) -> np.ndarray:
    """Draw a maze as an RGB image.

    Args:
        grid: A level or a scene of play. The marks of an open level are drawn as floor.
        tile: Pixels to a cell's side. None takes 4 to 32, for up to about 480 in all.
        holding: Whether the agent holds the key.
    """
    tile = tile or max(4, min(32, 480 // max(grid.shape)))
    pieces = _tiles(tile, holding)[np.where(grid > levels.OPEN, levels.FLOOR, grid)]
    return pieces.transpose(0, 2, 1, 3, 4).reshape(len(grid) * tile, -1, 3)


def draw_view(grid: np.ndarray, seen: np.ndarray, holding: bool) -> np.ndarray:
    """Draw a scene of play as an RGB image, with what the agent sees tinted.

    Args:
        grid: The scene.
        seen: True for each cell in sight. It lies like an observation's image.
        holding: Whether the agent holds the key.
    """
    y, x = np.argwhere((grid >= levels.AGENT) & (grid < levels.AGENT + 4))[0]
    dx, dy = ((1, 0), (0, 1), (-1, 0), (0, -1))[grid[y, x] - levels.AGENT]
    view, (i, j) = len(seen), seen.nonzero()
    ahead, right = view - 1 - j, i - view // 2
    lit = np.zeros(np.add(grid.shape, 2 * view), bool)
    lit[view + y + dy * ahead + dx * right, view + x + dx * ahead - dy * right] = True
    image = draw(grid, holding=holding)
    tile = len(image) // len(grid)
    pixels = lit[view:-view, view:-view].repeat(tile, 0).repeat(tile, 1)
    image[pixels] = image[pixels] * _SIGHT
    return image
