"""Parkour against recordings of the original."""

import numpy as np
import pytest

from teachbench.environments.walker.parkour import Parkour
from teachbench.environments.walker.teachmyagent import read_test_set
from teachbench.environments.walker.terrain import CEILING, CREEPER, GROUND
from teachbench.environments.walker.water import water_forces
from teachbench.tasks import Task

BODIES = ["old_classic_bipedal", "fish", "climbing_profile_chimpanzee"]


def episodes(reference, body):
    data = np.load(reference / f"walkers_parkour_{body}.npz")
    prefixes = [f"ep{number}_" for number in range(data["n_episodes"])]
    return [
        {key.removeprefix(prefix): data[key] for key in data if key.startswith(prefix)}
        for prefix in prefixes
    ]


def begin(batch, episode):
    draws = {key: episode[key] for key in ("push", "height_draws")}
    batch.start([0], [Task(episode["task"])], **draws)


def on_recorded_terrain(body, episode, engine="box2d"):
    batch = Parkour(1, body, engine=engine)
    batch.heights = lambda task: (episode["ground"][:, 1], episode["ceiling"][:, 1])
    begin(batch, episode)
    return batch


def replay(batch, actions):
    observations, outcomes = [batch.observations[0].copy()], []
    for action in actions:
        outcomes.append(batch.step(action[None], np.ones(1, int)))
        observations.append(batch.observations[0].copy())
    return np.array(observations), np.array(outcomes)[..., 0]


@pytest.mark.parametrize("body", BODIES)
def test_terrain_from_the_original_weights(reference, body):
    batch = Parkour(1, body, engine="box2d", teachmyagent=reference / "teachmyagent_files")
    for episode in episodes(reference, body):
        begin(batch, episode)
        terrain = batch.terrains[0]
        for kind, line in ((GROUND, episode["ground"]), (CEILING, episode["ceiling"])):
            expected = np.stack([line[:-1], line[1:]], axis=1)
            np.testing.assert_allclose(
                terrain.vertices[terrain.kinds == kind, :2], expected, 0, 3e-4
            )
        creepers = terrain.vertices[terrain.kinds == CREEPER, :4]
        np.testing.assert_allclose(creepers, episode["creepers"], 0, 3e-4)
        assert terrain.water[:, 1].max() == pytest.approx(episode["water_y"], abs=3e-4)


@pytest.mark.parametrize("body", BODIES)
def test_box2d_replays_whole_dry_episodes(reference, body):
    dry = [each for each in episodes(reference, body) if each["water_y"] < 0]
    assert dry
    for episode in dry:
        observations, outcomes = replay(on_recorded_terrain(body, episode), episode["actions"])
        np.testing.assert_allclose(observations, episode["obs"], 0, 1e-4)
        np.testing.assert_allclose(outcomes[:, 0], episode["rewards"], 0, 1e-4)
        assert outcomes[:, 1].tolist() == episode["done"].tolist()


@pytest.mark.parametrize("body", BODIES)
def test_water_forces_from_recorded_states(reference, body):
    errors = []
    for episode in (each for each in episodes(reference, body) if each["water_wrench"].any()):
        batch = on_recorded_terrain(body, episode)
        # The recording lists hand sensors last.
        order = np.argsort([bool(part.radius) for part in batch.body.parts], kind="stable")
        states, wanted = np.zeros_like(batch.engine.part_states), np.ones(1, bool)
        for t, expected in enumerate(episode["water_wrench"]):
            states[0, order, :6] = episode["state"][t]
            states[0, [motor.child for motor in batch.body.motors], 6] = episode["motor_impulse"][t]
            if t == 0:
                batch.wet[0, order] = expected.any(axis=1)
            arguments = (batch.scenery.waters, wanted, batch.wet, batch.scratch, batch.wrenches)
            water_forces(batch.swimmer, states, *arguments)
            assert (batch.wrenches[0, order].any(axis=1) >= expected.any(axis=1)).all()
            errors += np.abs(batch.wrenches[0, order] - expected)[
                batch.wrenches[0, order] != 0
            ].tolist()
    assert len(errors) > 100
    assert np.median(errors) < 3e-5
    # Under high motor torque the push magnifies the original's own rounding, to about 0.2 N.
    assert round(max(errors), 1) <= 0.2


@pytest.mark.parametrize("engine", ["box2d", "lanes"])
@pytest.mark.parametrize("body", BODIES)
def test_every_episode_begins_as_recorded(reference, body, engine):
    for episode in episodes(reference, body):
        observations, _ = replay(on_recorded_terrain(body, episode, engine), episode["actions"][:4])
        np.testing.assert_allclose(observations, episode["obs"][:5], 0, 5e-3)


@pytest.mark.parametrize("body", BODIES[:2])
def test_suffocation_comes_on_the_recorded_step(reference, body):
    episode = episodes(reference, body)[3]
    observations, _ = replay(on_recorded_terrain(body, episode), episode["actions"])
    assert observations[:, 5].argmax() == 602
    np.testing.assert_array_equal(observations[:, 4:6], episode["obs"][:, 4:6])


@pytest.mark.parametrize("name", ["walking", "swimming", "climbing"])
def test_the_original_test_sets_are_read_whole(reference, name):
    table = reference / f"walkers_testset_parkour_{name}.csv"
    expected = np.loadtxt(table, delimiter=",", skiprows=1)
    np.testing.assert_array_equal(read_test_set(reference / "teachmyagent_files", name), expected)
