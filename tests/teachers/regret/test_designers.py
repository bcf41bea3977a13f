import numpy as np
import pytest
import torch
from teachers.regret.stand_ins import LINE, episode_of, served, teach

import teachbench as tb
from teachbench.environments.maze.levels import count_walls, path_length
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.teachers import teacher_class
from teachbench.teachers.common.regret import vae
from teachbench.teachers.common.regret.designer import _advantages

ROOM = MazeSpace(side=5, walls=4)


def within(limit):
    """A student that solves a maze whose path is no longer than this."""
    return lambda task: (path_length(task.params) or 99) <= limit


def below(limit):
    return lambda task: task["x"] < limit


def share_of_regret(tasks, student, rival):
    return np.mean([rival(task) and not student(task) for task in tasks])


@pytest.mark.parametrize(
    ("name", "space", "student", "rival", "settings"),
    [
        ("paired", ROOM, within(4), within(50), {}),
        ("paired", LINE, below(0.4), below(0.6), {}),
        ("clutr", LINE, below(0.5), below(0.8), {"vae_iterations": 150, "learning_rate": 0.02}),
    ],
)
def test_a_designer_raises_its_regret_above_a_random_one(name, space, student, rival, settings):
    teacher, rng = (
        served(name, space, student, rival, batch=32, **settings),
        np.random.default_rng(0),
    )
    designed = teach(teacher, 32 * 60)[-200:]
    random = [space.sample(rng) for _ in range(500)]
    assert share_of_regret(designed, student, rival) > 0.4 + share_of_regret(random, student, rival)


def test_flexible_paired_finds_the_gap_when_the_student_is_the_better_one():
    def gap_share(flexible):
        teacher = served("paired", LINE, below(0.6), below(0.4), batch=32, flexible=flexible)
        return share_of_regret(teach(teacher, 32 * 25)[-200:], below(0.4), below(0.6))

    assert gap_share(True) > 0.7 > 0.35 > gap_share(False)


def test_minimax_goes_for_what_nobody_can_solve_and_needs_no_services():
    teacher, tasks = tb.make_teacher("minimax", LINE, batch=32), []
    for _ in range(32 * 25):
        tasks.append(teacher.sample())
        teacher.update(episode_of(tasks[-1], float(below(0.8)(tasks[-1]))))
    assert np.mean([task["x"] > 0.8 for task in tasks[-100:]]) > 0.8


def test_both_students_play_a_rounds_levels():
    teacher = served("paired", LINE, below(0.4), below(0.6), batch=8)
    assert teach(teacher, 24) == teacher.services.rival_tasks
    assert teacher.round == 3


def test_a_round_waits_for_every_level_and_ignores_earlier_rounds():
    teacher = tb.make_teacher("minimax", LINE, batch=3)
    first = [teacher.sample() for _ in range(3)]
    for task, reward in [(first[2], 1), (first[2], 6), (first[0], 3), (first[0], 2)]:
        teacher.update(episode_of(task, reward))
    assert teacher.snapshot() is None
    teacher.update(episode_of(first[1], -3))
    assert teacher.snapshot()["mean_reward"] == -(6 + 3 - 3) / 3
    for task in first:
        teacher.update(episode_of(task, 0))
    assert teacher.snapshot() is None


def test_repaired_rewards_its_designer_for_new_levels_alone_and_keeps_two_buffers():
    teacher = served(
        "repaired", LINE, lambda task: task["x"], lambda task: 1 - task["x"], capacity=16, batch=8
    )
    tasks = teach(teacher, 100)
    (steps,) = {int(state["step"]) for state in teacher.designer.optimiser.state.values()}
    assert steps == teacher.designer.epochs * len(teacher.services.probed)
    rival_tasks = teacher.services.rival_tasks
    assert np.median([task["x"] for task in tasks]) > 0.8
    assert np.median([task["x"] for task in rival_tasks]) < 0.2


@pytest.mark.parametrize("name", ["paired", "repaired"])
@pytest.mark.parametrize(("student", "rival", "reward"), [(1, 4, 3), (4, 1, 0)])
def test_the_rival_is_the_antagonist(name, student, rival, reward):
    teacher = served(name, LINE, lambda task: student, lambda task: rival, batch=64)
    teach(teacher, 64)
    assert teacher.snapshot()["mean_reward"] == reward


def test_a_designers_reward_comes_at_its_last_step():
    first, last = 0.995 * 2 - 1, 5 - 2
    advantages = _advantages(torch.tensor([[1.0, 2]]), torch.tensor([5.0]))
    assert advantages[0].tolist() == pytest.approx([first + 0.995 * 0.95 * last, last])


@pytest.mark.parametrize("size", ["small", "paper"])
def test_a_designer_learns_from_the_odds_that_it_drew_by_whatever_else_is_in_the_batch(size):
    designer = tb.make_teacher("paired", ROOM, size=size).designer
    network, drawn_by = designer.network, []
    hook = network.actor.register_forward_hook(lambda _, __, logits: drawn_by.append(logits))
    designer.propose(3)
    hook.remove()
    inputs = [torch.from_numpy(array) for array in designer.rollout[:2]]
    with torch.no_grad():
        together = network(*inputs)[0].logits
        alone = network(*(each[1:2] for each in inputs))[0].logits
    assert torch.allclose(together, torch.stack(drawn_by, 1).log_softmax(2), atol=1e-6)
    assert torch.allclose(together[1:2], alone, atol=1e-6)


@pytest.mark.parametrize(
    "name", ["plr", "robust-plr", "accel", "sfl", "minimax", "paired", "repaired", "clutr"]
)
def test_every_preset_builds(name):
    for preset in teacher_class(name).presets:
        assert isinstance(tb.make_teacher(name, LINE, preset=preset), teacher_class(name))


def test_clutrs_data_and_decoder_agree_on_sorted_walls_then_goal_and_agent():
    language, rng = vae.Language(25, 6, walls=True), np.random.default_rng(0)
    lengths = set()
    for row in language.draw(100, rng).tolist():
        made = row[: row.index(25)]
        assert made[:-2] == sorted(made[:-2])
        level = ROOM.design(language.complete(row[:6], rng), np.random.default_rng(0))
        assert level == ROOM.design(made, np.random.default_rng(0))
        assert count_walls(level.params) == len(made) - 2
        lengths.add(len(made))
    assert lengths == {2, 3, 4, 5, 6}


def test_clutrs_designer_spans_the_latent_space(monkeypatch):
    teacher, points = served("clutr", ROOM, within(4), within(9), vae_iterations=1), []
    monkeypatch.setattr(vae.LevelVae, "decode", lambda self, z: points.append(z) or [[25]] * len(z))
    assert teacher.sample() in ROOM
    assert -4 < points[0].min() < -3.5 < 3.5 < points[0].max() < 4


def test_clutr_is_the_same_with_a_cold_warm_or_damaged_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(vae, "cache_root", lambda: tmp_path)

    def lesson():
        teacher = served("clutr", ROOM, within(4), within(9), vae_iterations=10, batch=8)
        tasks = teach(teacher, 24)
        return tasks, [weights.tolist() for weights in teacher.designer.vae.parameters()]

    before = torch.get_rng_state()
    cold = lesson()
    assert torch.equal(before, torch.get_rng_state())
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:500])
    assert lesson() == cold
    monkeypatch.delattr(vae, "_train")
    assert lesson() == cold
