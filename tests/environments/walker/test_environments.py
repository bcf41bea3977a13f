"""The walker environments as a user meets them."""

import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

import teachbench as tb
from teachbench.environments.walker.bodies import BODIES
from teachbench.environments.walker.geometry import convex_hull
from teachbench.environments.walker.hardcore import Hardcore
from teachbench.environments.walker.parkour import Parkour
from teachbench.environments.walker.stump_tracks import SEQUENCE, StumpTracks, stump_track
from teachbench.environments.walker.units import GROUND_LEVEL, TERRAIN_STEP

IDS = [f"teachbench/{name}-v0" for name in ("StumpTracks", "HexagonTracks", "Hardcore", "Parkour")]
ENGINES = ["box2d", "lanes"]
STUMPS = IDS[0]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", IDS)
def test_gymnasiums_checker(name, engine):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        check_env(gym.make(name, engine=engine, render_mode="rgb_array").unwrapped)


def trace(batch, slot, task, rng):
    """One fixed episode in `slot`, while the other slots do something else and come and go."""
    own = np.random.default_rng(1)
    batch.start(range(batch.size), [batch.read_task(None, rng) for _ in range(batch.size)])
    batch.start([slot], [task])
    rows = [batch.observations[slot].copy()]
    while len(rows) < 150:
        actions = rng.uniform(-1, 1, (batch.size, *batch.action_space.shape))
        actions[slot] = own.uniform(-1, 1, actions.shape[1])
        repeats = rng.integers(3, size=batch.size)
        repeats[slot] = 1
        outcome = batch.step(actions, repeats)
        rows += [batch.observations[slot].copy(), outcome.rewards[[slot]]]
        ended = (outcome.terminated | outcome.truncated).nonzero()[0].tolist()
        if slot in ended:
            break
        batch.start(ended, [batch.read_task(None, rng) for _ in ended])
    return np.concatenate(rows)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("make", "body", "params"),
    [
        (StumpTracks, "old_classic_bipedal", (1, 0.3)),
        (StumpTracks, "millipede", (0.5, 0.1)),
        (Parkour, "fish", (-0.5, -0.8, -0.2, 0.9, 0.25, 2, 1, 10)),
        (Parkour, "climbing_profile_chimpanzee", (-0.5, -0.8, -0.2, 0, 0.25, 4, 0.2, 10)),
    ],
)
def test_an_episode_is_the_same_in_any_lane_of_a_used_batch(make, body, params, engine):
    task, rng = tb.Task(np.array(params), 7, start=0.2), np.random.default_rng(0)
    alone = trace(make(1, body=body, engine=engine), 0, task, rng)
    used = make(36 if engine == "lanes" else 3, body=body, engine=engine)
    for slot in (0, 1, used.size // 2, used.size - 1):
        np.testing.assert_array_equal(trace(used, slot, task, rng), alone)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("make", "body"), [(StumpTracks, "spider"), (Parkour, "climbing_profile_chimpanzee")]
)
def test_restored_state_continues_identically(make, body, engine):
    first, second = (make(4, body=body, engine=engine) for _ in range(2))
    rng, repeats = np.random.default_rng(0), np.array([1, 2, 3, 0])
    first.start(range(4), [first.read_task(None, rng) for _ in range(4)])
    for _ in range(5):
        first.step(rng.uniform(-1, 1, (4, 12)), repeats)
    second.set_state(first.get_state())
    for actions in rng.uniform(-1, 1, (3, 4, 12)):
        np.testing.assert_array_equal(first.step(actions, repeats), second.step(actions, repeats))
        np.testing.assert_array_equal(first.observations, second.observations)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_task_stays_in_force_across_autoresets(mode):
    envs = gym.make_vec(STUMPS, num_envs=3, max_episode_steps=5, autoreset_mode=mode)
    tasks = list(envs.reset(seed=0, options={"task": [1.0, 3.0]})[1]["task"])
    truncations = 0
    for _ in range(18):
        *_, truncated, info = envs.step(np.zeros((3, 4)))
        tasks += list(info.get("task", ()))
        truncations += truncated.sum()
    assert truncations == 9
    assert [task.params.tolist() for task in tasks] == [[1, 3]] * 12
    assert len({task.seed for task in tasks}) == 12


def test_a_task_may_be_a_sequence_a_dict_or_a_task():
    env = gym.make(STUMPS)
    first, info = env.reset(seed=3, options={"task": (2, 1)})
    assert (env.reset(seed=3, options={"task": {"spacing": 1, "height": 2}})[0] == first).all()
    assert (env.reset(seed=9, options={"task": info["task"]})[0] == first).all()
    assert (env.reset(seed=9, options={"task": (2, 1)})[0] != first).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": [1, 2, 3]}, "2 finite numbers"),
        ({"task": [np.nan, 2]}, "2 finite numbers"),
        ({"task": "high"}, "2 finite numbers"),
        ({"task": [1e30, 2]}, "between -1000 and 1000"),
        ({"task": {"hieght": 1}}, "did you mean height"),
        ({"task": {"spacing": 1}}, "lacks height"),
        ({"taks": [1, 2]}, "did you mean task"),
        ({"push": "hard"}, "push must be a number"),
        ({"task": [1, 2], "height_draws": [1.0]}, "needs more"),
    ],
)
def test_a_bad_reset_names_its_cause(options, message):
    with pytest.raises(tb.InputError, match=message):
        gym.make(STUMPS).reset(options=options)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_bad_action_is_refused_and_changes_nothing(engine):
    env, twin = (gym.make(STUMPS, engine=engine).unwrapped for _ in range(2))
    env.reset(seed=0), twin.reset(seed=0)
    for action, message in (([0, np.nan, 0, 0], "finite"), ([0, 0], "shape")):
        with pytest.raises(tb.InputError, match=message):
            env.step(action)
    assert (env.step(np.ones(4))[0] == twin.step(np.ones(4))[0]).all()


@pytest.mark.parametrize("option", [{"body": "spidre"}, {"engine": "lane"}, {"lidar": "dwon"}])
def test_an_unknown_name_gets_the_nearest(option):
    with pytest.raises(tb.InputError, match="did you mean"):
        gym.make(STUMPS, **option)


@pytest.mark.parametrize("body", BODIES)
def test_a_picture_shows_the_body_move(body):
    env = gym.make(IDS[3], body=body, render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render()
    for _ in range(5):
        env.step(np.ones(env.action_space.shape))
    assert before.shape == (400, 720, 3)
    assert (env.render() != before).any()


def obstacles(terrain):
    return [shape for shape in terrain.shapes() if len(shape) > 2]


def test_width_rotation_roughness_and_sequences_shape_the_track():
    def track(**task):
        return stump_track({"spacing": 2} | task, np.random.default_rng(0))

    def mean_size(terrain):
        return (
            np.mean([np.ptp(shape, axis=0) for shape in obstacles(terrain)], axis=0) / TERRAIN_STEP
        )

    assert mean_size(track(height=3, width=2)) == pytest.approx([2, 3], abs=0.1)
    assert mean_size(track(height=3, rotation=np.pi / 2)) == pytest.approx([3, 1], abs=0.35)
    assert np.ptp([shape[:, 1].min() for shape in obstacles(track(height=1))]) == 0
    assert np.ptp([shape[:, 1].min() for shape in obstacles(track(height=1, roughness=5))]) > 0.3
    first, second, *_ = obstacles(track(**dict(zip(SEQUENCE, [1, 2, 4, 1] + [1] * 6, strict=True))))
    assert first[:, 0].max() == pytest.approx(second[:, 0].min())
    assert np.ptp(first, axis=0) == pytest.approx([2, TERRAIN_STEP], abs=0.3)


@given(st.floats(-1, 4), st.floats(-1, 100), st.integers(0, 99))
def test_a_plain_track_is_the_one_that_is_laid_stump_by_stump(height, spacing, seed):
    plain, laid = (
        stump_track({"height": height, "spacing": spacing} | more, np.random.default_rng(seed))
        for more in ({}, {"roughness": 0})
    )
    np.testing.assert_array_equal(plain.vertices, laid.vertices)
    np.testing.assert_array_equal(plain.counts, laid.counts)


def test_hardcore_obstacles_have_the_stated_sizes():
    def track(*params):
        batch = Hardcore(1, engine="box2d")
        batch.start([0], [tb.Task(np.array(params, float), 2)])
        return batch.terrains[0]

    flat = track(0, 0, 0.79, 0, 0.19, 0, 0.19, 9)
    assert len(flat.counts) == 199
    assert np.allclose(flat.vertices[:, :2, 1], GROUND_LEVEL)
    near, far, *_ = obstacles(track(0, 2.5, 2.5, 0, 0, 0, 0, 1))
    assert far[:, 0].min() - near[:, 0].max() == pytest.approx(2.5 * TERRAIN_STEP, abs=1e-5)
    assert np.ptp(near[:, 1]) == pytest.approx(4 * TERRAIN_STEP)
    for params, size in (((0, 0, 0, 2, 2, 0, 0, 1), (1, 2)), ((0, 0, 0, 0, 0, 2, 2, 5), (4, 2))):
        sizes = [np.ptp(shape, axis=0) / TERRAIN_STEP for shape in obstacles(track(*params))]
        assert len(sizes) > 5
        assert np.allclose(sizes, size, atol=1e-3)
    assert not obstacles(track(0, 0, 0, 0, 0, 2, 2, 1)), "the stair count is an exclusive bound"


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), max_size=9))
def test_a_hull_turns_left_and_holds_every_point(points):
    points = np.array([(0, 0), (1, 0), (0, 1), *points])
    hull = convex_hull(points)
    for corner, side in zip(hull, np.roll(hull, -1, axis=0) - hull, strict=True):
        assert ((points - corner) @ [-side[1], side[0]] >= 0).all()
        assert ((hull - corner) @ [-side[1], side[0]] == 0).sum() == 2
