"""Bodies and episodes against those read from the running original."""

import json

import gymnasium as gym
import numpy as np
import pytest

import teachbench  # noqa: F401
from teachbench.environments.walker.bodies import BODIES, make_body


@pytest.mark.parametrize(
    "body", ["old_classic_bipedal", "small_bipedal", "spider", "old_big_quadru"]
)
def test_box2d_replays_whole_episodes(reference, body):
    recorded = np.load(reference / f"walkers_stump_{body}.npz")
    env = gym.make("teachbench/StumpTracks-v0", body=body, engine="box2d")
    assert recorded["n_episodes"] > 0
    for episode in (f"ep{number}_" for number in range(recorded["n_episodes"])):
        options = {key: recorded[episode + key] for key in ("task", "push", "height_draws")}
        first, _ = env.reset(options=options)
        steps = [env.step(action) for action in recorded[episode + "actions"]]
        observations, rewards, ended, _, _ = zip(*steps, strict=True)
        np.testing.assert_allclose([first, *observations], recorded[episode + "obs"], 0, 1e-4)
        np.testing.assert_allclose(rewards, recorded[episode + "rewards"], 0, 1e-4)
        assert list(ended) == recorded[episode + "done"].tolist()


@pytest.mark.parametrize("name", BODIES)
def test_bodies_match_the_original(reference, name):
    theirs = json.loads((reference / "walkers_bodies.json").read_text())[name]
    body = make_body(name)

    def same(ours, expected):
        np.testing.assert_allclose(ours, expected, rtol=1e-5, atol=2e-6)

    same(
        [body.torque, body.action_cost, body.spawn_height, body.head, bool(body.tilt_cost)],
        [
            theirs[key]
            for key in ("max_torque", "action_cost", "spawn_height_stumps", "head", "tilt_term")
        ],
    )
    order = theirs["creation_order"]
    for ours, part in zip(body.parts, [theirs["parts"][index] for index in order], strict=True):
        mass, centre, inertia = ours.mass_properties
        same([*ours.position, ours.angle], [*part["position"], part["angle"]])
        same(ours.vertices, part.get("vertices", ()))
        same(
            [mass, *centre, ours.friction], [part["mass"], *part["local_centre"], part["friction"]]
        )
        same(inertia + mass * np.dot(centre, centre), part["inertia_about_origin"])
        assert (ours.is_box, ours.fatal) == (part.get("box", False), part["fatal_on_stumps"])
    for ours, joint in zip(body.joints, theirs["joints"], strict=True):
        assert (order[ours.parent], order[ours.child]) == (joint["a"], joint["b"])
        same([ours.parent_anchor, ours.child_anchor], [joint["anchor_a"], joint["anchor_b"]])
        same(ours.limits or (), joint.get("limits", ()))
        same(
            [ours.reference_angle, ours.speed, ours.angle_offset, ours.reports_contact],
            [
                joint.get(key, 0)
                for key in ("reference_angle", "speed", "obs_offset", "obs_contact")
            ],
        )
