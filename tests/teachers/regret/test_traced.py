"""TRACED against fixed students. What it must do, Random and ACCEL must fail to do."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, MultiDiscrete
from teachers.regret.stand_ins import LINE, FixedStudents, episode_of, served, teach

import teachbench as tb
from teachbench.environments.maze.batch import Mazes
from teachbench.images import Image, RowSpace
from teachbench.state import export, restore
from teachbench.teachers.common.regret.transitions import TransitionModel

VECTORS = Box(-1, 1, (2,)), Box(-1, 1, (1,))
SMALL = {"capacity": 16, "batch": 8}


def position(task):
    return task["x"]


def test_with_both_weights_at_zero_it_repeats_accel():
    def tasks(name, **settings):
        rng = np.random.default_rng(0)
        return teach(served(name, LINE, lambda task: rng.random(), **SMALL, **settings), 300)

    same = {"preset": "0.2.0", "alpha": 0}  # ACCEL's defaults.
    assert tasks("traced", **same, beta=0) == tasks("accel") != tasks("traced", **same)


def test_a_cycles_fall_in_difficulty_is_credited_to_the_cycle_before():
    settings = {"alpha": 0, "beta": 2, "cycle": 2 * 512, "replay_probability": 1}
    teacher = served("traced", LINE, None, **settings)
    levels = [LINE.sample(teacher.rng) for _ in range(4)]

    def cycle(first, difficulty):
        for level in levels[first : first + 2]:
            teacher.update(episode_of(level, difficulty))
        return pytest.approx(list(teacher.replay.buffer.scores[:4]), abs=1e-8)

    cycle(0, 0.5)
    assert cycle(2, 0.5) == [0.5] * 4  # First scores are no change.
    assert cycle(0, 0.4) == [0.4, 0.4, 0.7, 0.7]
    assert cycle(2, 0.5) == [0.4, 0.4, 0.5, 0.5]  # Rescoring takes the credit off, and is no fall.


def wander(batch, seed, steps=12):
    rng = np.random.default_rng(seed)
    task, actions = batch.read_task(None, rng), rng.integers(3, size=steps)
    batch.start([0], [task])
    seen = [batch.observations[0].copy()]
    for action in actions:
        batch.step(action[None], np.ones(1, int))
        seen.append(batch.observations[0].copy())
    return replace(episode_of(task, 0.0), observations=np.array(seen), actions=actions)


def maze_model(size, rate=1e-3):
    batch, model = Mazes(1, walls=60), TransitionModel(size, rate, 0)
    model.build(batch.structured_space, batch.action_space)
    return batch, model


@pytest.mark.parametrize(("size", "repeats"), [("small", 300), ("paper", 40)])
def test_the_error_falls_on_a_repeated_episode_and_is_then_higher_on_another(size, repeats):
    batch, model = maze_model(size)
    episode = wander(batch, 0)
    errors = [model.measure_and_learn([episode])[0] for _ in range(repeats)]
    assert errors[-1] < errors[0] / 2
    assert model.measure_and_learn([wander(batch, 1)])[0] > 1.1 * errors[-1]


def test_an_episodes_error_is_the_same_alone_and_in_a_batch_and_0_for_one_step():
    batch, model = maze_model("small", rate=0)
    episodes = [wander(batch, seed, steps) for seed, steps in enumerate((5, 1, 12))]
    alone = [model.measure_and_learn([episode])[0] for episode in episodes]
    assert model.measure_and_learn(episodes) == pytest.approx(alone, rel=1e-5)
    assert alone[1] == 0 < alone[0]


def test_a_mazes_error_is_absolute():
    batch, model = maze_model("small", rate=0)
    episode = wander(batch, 0, steps=2)
    seen = torch.tensor(episode.observations[:2, :-1] / 10, dtype=torch.float32)
    done = torch.eye(7)[episode.actions[:1]]
    error = (model.network(seen[:1], done, [1]) - seen[1:]).abs().mean().item()
    assert model.measure_and_learn([episode]) == pytest.approx([error])


def test_pixels_count_from_0_to_1_and_each_choice_is_one_hot():
    model = TransitionModel("small", 0, 0)
    model.build(RowSpace(5, [Image(1, 1, 2, 2, 1)]), MultiDiscrete([3, 2]))
    played = {"observations": np.full((3, 5), 255), "actions": np.array([[2, 0], [0, 0]])}
    episode = replace(episode_of(tb.Task(1), 0.0), **played)
    seen, done = torch.tensor([[255.0, 1, 1, 1, 1]]), torch.tensor([[0.0, 0, 1, 1, 0]])
    error = (model.network(seen, done, [1]) - seen).square().mean().item()
    assert model.measure_and_learn([episode]) == pytest.approx([error])


class Shaken(FixedStudents):
    """Every level earns the same, but those beyond 0.8 show noise."""

    def spaces(self):
        return VECTORS

    def play(self, player, task):
        seen = np.random.default_rng(task.seed).normal(size=(5, 2)) * (task["x"] > 0.8)
        return replace(super().play(player, task), observations=seen, actions=np.zeros((4, 1)))


@pytest.mark.parametrize("name", ["traced", "accel", "random"])
def test_it_alone_seeks_what_is_hard_to_predict(name):
    teacher = tb.make_teacher(name, LINE, **({} if name == "random" else SMALL))
    teacher.services = Shaken(lambda task: 0.5)
    noisy = np.mean([task["x"] > 0.8 for task in teach(teacher, 200)[100:]])
    assert (noisy > 0.9) == (name == "traced")


def test_difficulty_is_the_score_and_alpha_times_the_error_from_before_the_model_learns():
    settings = {"alpha": 3, "model_batch": 1, "replay_probability": 1}
    teacher, twin = tb.make_teacher("traced", LINE, **settings), TransitionModel("small", 1e-3, 0)
    teacher.services = Shaken(None)
    episode = teacher.services.play(lambda task: 0.5, LINE.task([0.9], teacher.rng))
    twin.build(*VECTORS)
    seen = torch.tensor(episode.observations, dtype=torch.float32)
    error = (twin.network(seen[:3], torch.zeros(3, 1), [3]) - seen[1:4]).square().mean().item()
    teacher.update(episode)
    assert teacher.replay.buffer.scores[0] == pytest.approx(0.5 + 3 * error)


def test_episodes_without_trajectories_are_refused():
    teacher = tb.make_teacher("traced", LINE, model_batch=1)
    teacher.services = Shaken(position)
    with pytest.raises(tb.InputError, match=r"needs Episode\.observations"):
        teacher.update(episode_of(LINE.sample(teacher.rng), 1.0))


def test_an_episode_that_was_stored_without_a_trajectory_still_opens():
    stored = export(episode_of(tb.Task(1), 1.0))
    for name in ("observations", "actions"):
        stored["state"].remove([name, None])
    assert vars(restore(stored)).keys() == vars(episode_of(tb.Task(1), 1.0)).keys()
