"""Ranges as users write them, and the points that are proposed from them."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import teachbench as tb
from teachbench.benchmarks.tuning.proposals import propose
from teachbench.benchmarks.tuning.ranges import Choices, Interval, read_range


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("-1:1", Interval(-1, 1)),
        ("1e-4 : 1e-2 : LOG", Interval(1e-4, 1e-2, log=True)),
        ("50:2k:int:log", Interval(50, 2000, log=True, whole=True)),
        ("[64,64],[128]", Choices(["[64,64]", "[128]"])),
        ((0, 0.5), Interval(0, 0.5)),
        (tb.LogUniform(0.1, 10), Interval(0.1, 10, log=True)),
        (tb.Integer(1, 4), Interval(1, 4, whole=True)),
        (tb.Choice("a", None), Choices(["a", None])),
        ([(8, 8), np.int64(3), 3], Choices([[8, 8], 3])),
    ],
)
def test_ranges_are_read(written, meant):
    assert read_range(written) == meant


@given(st.floats(1e-9, 1e6), st.floats(1e-6, 1e3), st.floats(0, 1), st.booleans())
def test_rounding_stays_inside_and_keeps_a_hundred_steps(low, growth, share, log):
    span = Interval(low, low * (1 + growth), log)
    value = min(span.high, low + share * (span.high - low))
    assert span.holds(span.rounded(value))
    assert abs(span.rounded(value) - value) <= min(span.high - low, value if log else math.inf) / 99


def searched(space, worth, trials):
    points = []
    while batch := propose(space, points, [*map(worth, points)], min(4, trials - len(points))):
        points += batch
    return points


def test_the_search_closes_in_on_the_best_and_shuns_failures():
    space = {"x": read_range("0:1"), "rate": read_range("1e-6:1:log")}

    def miss(point):
        return math.hypot(point["x"] - 0.3, (math.log10(point["rate"]) + 4) / 6)

    points = searched(space, lambda point: math.nan if point["x"] > 0.6 else -miss(point), 40)
    first, last = (np.median([*map(miss, part)]) for part in (points[:8], points[-12:]))
    assert last < first / 2 and min(map(miss, points)) < 0.06
    assert sum(point["x"] > 0.6 for point in points[-20:]) <= 3


def test_the_first_eight_points_cover_every_range_evenly():
    space = {"n": "1:8:int", "rate": "1e-8:1:log", "kind": ["a", "b"]}
    points = searched({key: read_range(span) for key, span in space.items()}, lambda _: 0, 8)
    assert sorted(point["n"] for point in points) == [*range(1, 9)]
    assert sorted(math.floor(math.log10(point["rate"])) for point in points) == [*range(-8, 0)]
    assert sum(point["kind"] == "a" for point in points) == 4


def test_a_small_space_is_tried_once_each():
    space = {"n": read_range("1:3:int"), "kind": read_range([[8], None])}
    points = searched(space, lambda point: point["n"], 20)
    assert len(points) == len({str(point) for point in points}) == 6
