"""The classroom toys, and the students that seeds stand for."""

from collections import Counter

import numpy as np
import pytest

from teachbench.benchmarks.profiles.meta import classroom_toy, gap_track
from teachbench.environments.classroom_toy import CORNERS, CornerToy, SpreadingToy
from teachbench.environments.toy import Toy
from teachbench.tasks import Task

ONCE = np.ones(1, int)


def play(toy, point):
    toy.start([0], [Task(np.array(point))])
    return toy.step(ONCE, ONCE).rewards[0]


@pytest.mark.parametrize(("turns", "corner"), list(enumerate(CORNERS)))
def test_a_corner_toy_is_the_toy_on_turned_tasks(turns, corner):
    turned, plain = CornerToy(1, cubes_per_dim=3, corner=corner), Toy(1, cubes_per_dim=3)
    for point in np.random.default_rng(0).random((2500, 2)):
        x, y = point
        for _ in range(turns):
            x, y = 1 - y, x
        assert play(turned, point) == play(plain, (x, y))
    assert turned.returns().min() == 1


@pytest.mark.parametrize(
    ("start", "unlocked"),
    [
        ((1, 2), {(1, 2), (0, 2), (2, 2), (1, 1), (1, 3)}),
        ((0, 3), {(0, 3), (1, 3), (0, 2)}),
    ],
)
def test_learning_spreads_to_side_neighbours_at_competence_75(start, unlocked):
    toy = SpreadingToy(1, cubes_per_dim=4, start_x=start[0], start_y=start[1])

    def paying():
        return {cube for cube in np.ndindex(4, 4) if play(toy, (np.array(cube) + 0.5) / 4) > 0}

    for _ in range(73):
        play(toy, (np.array(start) + 0.5) / 4)
    assert paying() == {start}
    assert play(toy, (np.array(start) + 0.5) / 4) == 0.75
    assert paying() == unlocked


@pytest.mark.parametrize(("types", "count"), [("corners", 4), ("cubes", 400)])
def test_seeds_reach_every_type(types, count):
    profile = classroom_toy(types)
    assert len({tuple(profile.traits(seed).values()) for seed in range(4000)}) == count


def test_gap_track_students_are_walkers_and_climbers_with_drawn_limbs():
    students = [gap_track().traits(seed) for seed in range(1000)]
    bodies = Counter(student["body"] for student in students)
    assert bodies == pytest.approx({"walker": 500, "climber": 500}, abs=50)
    assert {student["limb_scale"] for student in students} == {n / 100 for n in range(50, 101)}


def test_the_gap_tracks_probe_set_is_apart_from_its_test_set():
    tested, probed = gap_track().test_tasks(), gap_track().pretest_tasks()
    assert (len(tested), len(probed)) == (225, 36)
    assert not any(
        probe.seed == test.seed or np.allclose(probe.params, test.params)
        for probe in probed
        for test in tested
    )
