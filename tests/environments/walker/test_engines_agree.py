"""lanes against Box2D. tests/environments/walker/trials.py prints the figures."""

import numpy as np
import pytest
from environments.walker import trials

from teachbench.environments.walker.bodies import BODIES
from teachbench.environments.walker.gap_track import GapTrack
from teachbench.environments.walker.hardcore import Hardcore
from teachbench.environments.walker.stump_tracks import HexagonTracks, StumpTracks
from teachbench.tasks import Task


def assert_within_chance(first, second):
    assert (trials.distance_in_errors(first, second) <= 3).all(), (first, second)


def test_one_step_from_the_same_state():
    policy, _ = trials.own_policy("old_classic_bipedal")
    for phase, errors in trials.one_step_errors(
        "old_classic_bipedal", lambda _: policy, 400
    ).items():
        assert len(errors) > 200, phase
        assert (np.median(errors, axis=0) < 1e-5).all(), phase
        assert (np.percentile(errors, 99, axis=0) < 1e-3).all(), phase


@pytest.mark.parametrize("body", BODIES)
def test_episodes_with_random_actions(body):
    assert_within_chance(*trials.with_random_actions(body))


@pytest.mark.parametrize("body", trials.TRAINED_TASKS)
def test_episodes_with_our_own_policy(body):
    box2d, lanes = trials.with_own_policy(body)
    assert box2d[0][2] > 20, "the policy should walk"
    assert_within_chance(box2d, lanes)


@pytest.mark.parametrize("body", trials.TRAINED_TASKS)
def test_episodes_with_the_original_policy(reference, body):
    assert_within_chance(*trials.with_original_policy(reference, body))


@pytest.mark.parametrize("engine", trials.ENGINES)
@pytest.mark.parametrize("body", [*trials.TRAINED_TASKS, "fish", "climbing_profile_chimpanzee"])
def test_parkour_controllers_score_as_in_the_original(reference, body, engine):
    assert_within_chance(*trials.parkour_controller(reference, body, engine))


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (Hardcore, {}),
        (HexagonTracks, {"body": "old_big_quadru"}),
        (StumpTracks, {"parameters": ("height", "spacing", "width", "rotation", "roughness")}),
        (GapTrack, {"body": "walker", "limb_scale": 0.6}),
        (GapTrack, {"body": "climber", "limb_scale": 0.8}),
    ],
)
def test_first_steps_in_the_middle_of_other_terrains(make, options):
    ends = []
    for engine in trials.ENGINES:
        batch, rng = make(16, engine=engine, max_steps=30, **options), np.random.default_rng(0)
        tasks = [Task(batch.read_task(None, rng).params, seed, start=0.4) for seed in range(16)]
        trials.play(batch, tasks, trials.random_policy(batch))
        ends.append(batch.observations)
    # Chaos can part a few episodes even this early.
    assert np.median(np.abs(ends[0] - ends[1]).max(axis=1)) < 5e-3
