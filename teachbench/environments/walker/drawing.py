"""Pictures of a walker in its world."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from teachbench.environments.walker.anatomy import Body
from teachbench.environments.walker.terrain import CEILING, CREEPER, GROUND, Terrain

WIDTH, HEIGHT = 720, 400
_OVERSAMPLING = 2  # Pillow draws hard edges, so we draw large and shrink.
_SCALE = 36 * _OVERSAMPLING  # Pixels per metre.
_DEEP = 500.0

SKY, _WATER, _LIDAR = (226, 238, 248), (50, 130, 215, 95), (215, 60, 50, 130)
# Fill and outline.
_EARTH = {GROUND: ((176, 196, 138), (82, 116, 62)), CEILING: ((170, 160, 150), (96, 86, 80))}
_BLOCK, _CREEPER = ((204, 170, 124), (120, 88, 54)), ((110, 176, 96), (52, 110, 56))
_TRUNK, _LIMBS = ((96, 88, 190), (44, 40, 104)), ((236, 150, 70), (140, 76, 24))
_OPEN_HAND, _GRIP = (255, 255, 255), (220, 30, 40)

Colour = tuple[int, ...]


class Shape(NamedTuple):
    """A polygon in metres or, without a fill, a line."""

    points: np.ndarray
    fill: Colour | None
    outline: Colour | None = None
    width: int = 3


class _Canvas:
    def __init__(self, centre: np.ndarray) -> None:
        self.centre = centre
        self.image = Image.new("RGB", (WIDTH * _OVERSAMPLING, HEIGHT * _OVERSAMPLING), SKY)
        self.pen = ImageDraw.Draw(self.image, "RGBA")

    def _pixels(self, points: np.ndarray) -> list[float]:
        pixels = (np.asarray(points) - self.centre) * (_SCALE, -_SCALE)
        return (pixels + np.array(self.image.size) / 2).ravel().tolist()

    def shows(self, points: np.ndarray) -> bool:
        xs, half = points[:, 0] - self.centre[0], self.image.width / 2 / _SCALE
        return bool(xs.min() < half and xs.max() > -half)

    def line(self, points: np.ndarray, colour: Colour, width: int = 3) -> None:
        self.pen.line(self._pixels(points), colour, width, joint="curve")

    def shape(self, shape: Shape) -> None:
        points = shape.points
        if shape.fill:
            self.pen.polygon(self._pixels(points), shape.fill)
            points = np.concatenate([points, points[:2]])
        if shape.outline:
            self.line(points, shape.outline, shape.width)

    def dot(self, point: np.ndarray, radius: float, fill: Colour) -> None:
        corners = point + radius * np.array([(-1, 1), (1, -1)])
        self.pen.ellipse(self._pixels(corners), fill, _TRUNK[1], 2)


def backdrop(terrain: Terrain) -> list[Shape]:
    """Return what never moves, from back to front."""
    pairs = list(zip(terrain.shapes(), terrain.kinds.tolist(), strict=True))
    shapes = [] if terrain.water is None else [Shape(terrain.water, _WATER)]
    shapes += [Shape(points, *_CREEPER) for points, kind in pairs if kind == CREEPER]
    lines = [(points, kind) for points, kind in pairs if len(points) == 2]
    for points, kind in lines:
        beyond = points[::-1] + np.array([0, _DEEP if kind == CEILING else -_DEEP])
        shapes.append(Shape(np.concatenate([points, beyond]), _EARTH[kind][0]))
    shapes += [Shape(points, None, _EARTH[kind][1], 5) for points, kind in lines]
    shapes += [Shape(x, *_BLOCK) for x, kind in pairs if len(x) > 2 and kind in (GROUND, CEILING)]
    pole = np.array(terrain.begun_at(1, reach=0).foothold)
    shapes.append(Shape(pole + np.array([(0, 0), (0, 2)]), None, _TRUNK[1]))
    return [*shapes, Shape(pole + np.array([(0, 2), (0, 1.4), (0.9, 1.7)]), _GRIP)]


def body_shapes(body: Body) -> list[Shape]:
    """Return each part's polygon about its own origin. A hand has no points."""
    return [
        Shape(np.array(part.vertices), *(_LIMBS if part.friction > 0.1 else _TRUNK))
        for part in body.parts
    ]


def _placed(shape: Shape, state: np.ndarray) -> Shape:
    cos, sin = math.cos(state[2]), math.sin(state[2])
    return shape._replace(points=shape.points @ np.array([[cos, sin], [-sin, cos]]) + state[:2])


def draw(
    body: Body, states: np.ndarray, terrain: Terrain, rays: np.ndarray, holding: np.ndarray
) -> np.ndarray:
    """Draw an RGB image that follows the head. `rays` run from the head to what each one hit."""
    head = states[body.head, :2]
    canvas = _Canvas(head + np.array([4.0, 0.5]))
    for shape in backdrop(terrain):
        if canvas.shows(shape.points):
            canvas.shape(shape)
    for ray in rays:
        canvas.line(np.array([head, head + ray]), _LIDAR, 2)
    for shape, state in zip(body_shapes(body), states, strict=True):
        if shape.points.size:
            canvas.shape(_placed(shape, state))
    for hand, holds in zip(body.hands, holding, strict=True):
        canvas.dot(states[hand, :2], 0.14 if holds else 0.09, _GRIP if holds else _OPEN_HAND)
    return np.array(canvas.image.reduce(_OVERSAMPLING))
