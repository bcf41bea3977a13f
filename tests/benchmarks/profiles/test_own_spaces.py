"""What `gym_profile` takes beyond flat numbers: text, pictures, several choices, a success rule."""

import json

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple, flatten

import teachbench as tb
from teachbench.benchmarks.sweeps.preflight import check_parts
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.environments.gym_spaces import Observations, words
from teachbench.images import Image
from teachbench.students.ppo.layout import Shape
from teachbench.students.ppo.network import PixelEncoder

SPACE = tb.BoxSpace({"x": (0, 1)})
PICTURE = Box(0, 255, (12, 12, 3), np.uint8)
ACTIONS = {
    "one": (Discrete(2, start=5), [5], [6]),
    "several": (MultiDiscrete([3, 2], start=[1, -1]), [1, 0], [3, -1]),
    "switches": (MultiBinary([1, 2]), [0, 1], [1, 0]),
    "continuous": (Box(0, 1, (1,)), [0], [1]),
}


class Sides(gym.Env):
    """One step, which pays the share of the action that suits the side on which a spot lies."""

    def __init__(self, actions, has_picture):
        self.action_space, *self.wanted = ACTIONS[actions]
        self.has_picture = has_picture
        self.observation_space = PICTURE if has_picture else Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = self.seen = int(options["task"]["x"] > 0.5)
        if self.has_picture:
            self.seen = np.zeros(PICTURE.shape, np.uint8)
            y, x = self.np_random.integers(0, [9, 3]) + np.array([0, 7 * self.side])
            self.seen[y : y + 3, x : x + 3] = 255
        return self.seen, {}

    def step(self, action):
        assert action in self.action_space
        reward = np.mean(np.ravel(action).round() == self.wanted[self.side])
        return self.seen, reward, True, False, {}


def declare(make_env, apply_task=None, **more):
    fields = {"space": SPACE, "test_tasks": np.linspace(0, 1, 10), "steps": 3000}
    fields |= {"return_range": (0, 1), "success_threshold": 0.9}
    return tb.gym_profile(make_env, apply_task, **fields | more)


def sides(actions: str = "one", has_picture: bool = False):
    return declare(lambda: Sides(actions, has_picture))


def configured(actions, has_picture, student="ppo", teacher="random", **more):
    length = "rollout_length" if student == "ppo" else "n_steps"
    own = {length: 8, "batch_size": 64, "reward_scale": 1, "learning_rate": 2e-3} | more
    settings = {f"student.{name}": value for name, value in own.items()}
    settings |= {"profile.actions": actions, "profile.has_picture": has_picture}
    return configure(sides, teacher, student, evaluations=1, settings=settings)


@pytest.mark.parametrize(
    "case",
    [
        ("one", True),
        ("continuous", True),
        ("several", False),
        ("switches", True, "ppo", "plr"),
        ("several", False, "sb3-ppo"),
    ],
    ids=str,
)
def test_pictures_and_several_choices_are_learned(case, tmp_path):
    folder = Run(configured(*case)).execute(tmp_path)
    assert json.loads((folder / "result.json").read_text())["score"] == 100
    with np.load(folder / "policy.npz") as policy:
        assert ("encoder.0.stacks.0.0.weight" in policy) == case[1]


@pytest.mark.parametrize("cell", ["lstm", "mingru"])
def test_acting_in_pytorch_gives_the_kernels_rollout(cell, tmp_path):
    def poles():
        return declare(lambda: gym.make("CartPole-v1"), lambda env, task: None)

    settings = {"student.memory": 8, "student.cell": cell, "student.sequence_length": 4}
    run = Run(configure(poles, "random", settings=settings))
    seen, given = run.student.observation_space, run.config.student_settings
    kernels, eager = run.student, type(run.student)(seen, MultiDiscrete([2]), **given)
    eager.set_policy(kernels.get_policy())
    eager.rng.bit_generator.state = kernels.rng.bit_generator.state
    other = Run(run.config)
    step = other.curriculum.step
    other.curriculum.step = lambda actions: step(actions[:, 0])
    run.write_to(tmp_path / "one"), other.write_to(tmp_path / "other")
    run.curriculum.begin(), other.curriculum.begin()
    expected, found = kernels._collect(run.curriculum), eager._collect(other.curriculum)
    assert expected.ended.any()
    for one, two in zip(expected, found, strict=True):
        np.testing.assert_allclose(one, two, atol=1e-5)


def test_a_run_in_pytorch_resumes_identically(tmp_path):
    config = configured("several", True, memory=4, sequence_length=4)
    used, fresh = Run(config), Run(config)
    used.write_to(tmp_path / "used"), fresh.write_to(tmp_path / "fresh")
    used.train(0.1)
    fresh.set_state(used.get_state())
    used.train(0.2), fresh.train(0.2)
    assert np.array_equal(used.student.weights, fresh.student.weights)
    figures = used.student.diagnostics()
    assert 0 < figures["entropy"] < np.log(6) and 0 < figures["kl"] < 1


def test_a_student_without_several_choices_refuses():
    with pytest.raises(tb.InputError, match="sac cannot take multi-discrete actions"):
        configure(sides, "random", "sac", settings={"profile.actions": "switches"})


@pytest.mark.parametrize(
    ("shape", "high", "axes"),
    [
        ((84, 64, 3), 255, (1, 84, 64, 3)),
        ((3, 84, 64), 255, (3, 84, 64, 1)),
        ((84, 64), 255, (1, 84, 64, 1)),
        ((84, 64, 12), 255, (1, 84, 64, 12)),
        ((2, 84, 64, 3), 255, (2, 84, 64, 3)),
        ((7, 7, 3), 255, None),
        ((20, 20), 9, None),
    ],
)
def test_pictures_are_found_and_rows_keep_gymnasiums_order(shape, high, axes):
    space = Dict(a=Discrete(3), b=Tuple([Box(0, high, shape, np.uint8), Box(0, 1, (2,))]), seed=0)
    seen, observation = Observations(space), space.sample()
    assert seen.space.images == ((Image(3, *axes),) if axes else ())
    assert np.array_equal(seen.row(observation), flatten(space, observation))


def test_convolutions_see_the_picture_upright_and_pass_the_rest():
    picture, unused = torch.rand(2, 9, 8, 3, generator=torch.Generator()), {"view": None}
    unused |= {"outputs": 1, "filters": 0, "shared": (), "memory": 0, "hidden": ()}
    images = (Image(1, *picture.shape),)
    encoder = PixelEncoder(
        Shape(inputs=434, images=images, convolutions=(1,), activation="relu", **unused)
    )
    encoder.stacks[0][0].weight.data[9 * 5 + 4] = 1  # The middle of the second frame's blue.
    found = encoder(torch.cat([-torch.ones(1), picture.flatten(), -torch.ones(1)])[None])[0]
    assert found.tolist() == [-1, *picture[1, ::2, ::2, 2].flatten().tolist(), -1]
    assert len(found) == encoder.size


def test_missions_reach_the_student():
    profile = declare(lambda: gym.make("minigrid:MiniGrid-Fetch-5x5-N2-v0"), lambda env, task: None)
    batch = profile.make_batch(10, None)
    batch.start(range(10), profile.test_tasks())
    for row, env in zip(batch.observations, batch.envs.values(), strict=True):
        assert np.array_equal(row[-256:], words(env.unwrapped.mission))
        assert row[:-256].sum() == 1 + np.count_nonzero(env.unwrapped.gen_obs()["image"])
    things = [
        f"{colour} {kind}"
        for colour in ("red", "green", "blue", "purple", "yellow", "grey")
        for kind in ("key", "ball", "box", "door")
    ]
    missions = {f"put the {one} near the {other}" for one in things for other in things}
    assert len({words(each).tobytes() for each in missions}) == len(missions)


class Passing(gym.Env):
    """Three steps that pay nothing. The second is flagged, where x is above a half."""

    observation_space = action_space = Discrete(4)

    def reset(self, *, seed=None, options=None):
        self.time, self.x = 0, options["task"]["x"]
        return 0, {}

    def step(self, action):
        self.time += 1
        return self.time, 0.0, self.time == 3, False, {"won": self.time == 2 and self.x > 0.5}


def passing(key: str = "won", at: str = "any"):
    rule = key or (lambda episode: episode.task["x"] > 0.7)
    return declare(Passing, success=rule, success_at=at, steps=200)


@pytest.mark.parametrize(("settings", "score"), [({}, 50), ({"at": "last"}, 0), ({"key": ""}, 30)])
def test_a_success_rule_decides_the_score_and_what_is_stored(settings, score, tmp_path):
    settings = {f"profile.{name}": value for name, value in settings.items()}
    folder = Run(configure(passing, "random", evaluations=1, settings=settings)).execute(tmp_path)
    results = tb.load(tmp_path)
    assert results.scores["score"].tolist() == [score]
    assert 100 * results.evaluations(folder.name)["mastered"].mean() == score
    episodes = results.episodes(folder.name)
    assert episodes["success"].tolist() == (episodes["task.x"] > 1 - score / 100).tolist()


def test_wrappers_that_would_spoil_a_run_are_named():
    teacher = tb.make_teacher("random", SPACE)
    with pytest.raises(tb.InputError, match="CurriculumWrapper would put its own tasks"):
        declare(lambda: tb.CurriculumWrapper(Passing(), teacher))
    with pytest.raises(tb.InputError, match="NormalizeReward starts afresh"):
        declare(lambda: gym.wrappers.NormalizeReward(Passing()))


def deaf():
    return declare(lambda: gym.make("CartPole-v1"))


@pytest.mark.parametrize(
    ("profile", "settings", "message"),
    [(passing, {"profile.key": "solved"}, "'solved' has not appeared"), (deaf, {}, "never read")],
)
def test_a_sweep_refuses_before_any_run_starts(profile, settings, message):
    with pytest.raises(tb.InputError, match=message):
        check_parts([configure(profile, "random", settings=settings)])
