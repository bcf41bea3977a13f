"""The programs in examples/, on small budgets."""

import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def figures(monkeypatch, capsys):
    """Runs an example, and gives the numbers that it prints after a word."""

    def run(name, size, word):
        monkeypatch.setattr(sys, "argv", [name, str(size)])
        threads = torch.get_num_threads()
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        torch.set_num_threads(threads)
        return list(map(int, re.findall(rf"{word} (\d+)", capsys.readouterr().out)))

    return run


def test_plain_ppo_learns_under_accel_with_few_lines_about_it(figures):
    assert figures("ppo_accel.py", 20_000, "return:")[0] > 60  # Untrained, it gets about 30.
    lines = (EXAMPLES / "ppo_accel.py").read_text().splitlines()
    marked = [line for line in lines if line.endswith("# curriculum")]
    assert len(marked) <= 12
    assert all(line in marked for line in lines if re.search(r"\btb\b|teacher|task", line))


def test_stable_baselines3_learns_on_a_mixed_space(figures):
    assert figures("sb3_mixed_space.py", 4000, "return:")[-1] > 60


def test_a_batched_simulator_learns(figures):
    first, *_, last = figures("batched_cartpole.py", 75, "return:")
    assert last > 2 * first


def test_groups_teach_more_than_random_prompts(figures):
    random, dump, adarft, _ = figures("grouped_prompts.py", 80, "solves")
    assert min(dump, adarft) > 1.5 * random


@pytest.fixture
def program():
    """Loads an example's names, without running its comparison."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield lambda name: SimpleNamespace(**runpy.run_path(str(EXAMPLES / name)))
    torch.set_num_threads(threads)


def test_camrl_fits_its_matrix_and_transfer_closes_the_gaps(program):
    camrl = program("camrl.py")
    student, plain = (camrl.train(transfers, 100, rounds=1) for transfers in (True, False))
    assert np.array_equal(student.get_policy()["weights"], plain.get_policy()["weights"])
    assert student.chance_of_transfer() == 0
    student.losses = plain.losses = list(np.random.default_rng(0).random((camrl.WARM_UP, 6)))
    assert student.chance_of_transfer() > 0.6 and plain.chance_of_transfer() == 0

    student.losses[-1] = np.array([0.5, 0.6, 0.01, 0.7, 0.8, 0.9])
    task, penalty = student.choose([])
    row = student.transfer[task, [0, 1, 3, 4, 5]]
    assert task == 2 and 0 <= row.min() < row.max() <= camrl.MOST_TRANSFER
    rollout = student.collect(camrl.Bands(np.random.default_rng(0), 600))[task]
    student.rng, plain.rng = np.random.default_rng(0), np.random.default_rng(0)
    student.train_band(task, rollout, penalty)
    plain.train_band(task, rollout)
    helped, alone = (each.gaps(task, student.transfer[task], []) for each in (student, plain))
    assert helped < alone


def test_cross_episodic_arms_differ_in_order_and_in_memory(program):
    example = program("cross_episodic.py")
    loop = example.Attempts(64, np.random.default_rng(0))
    data = loop.demonstrate()
    lengths = np.array([[len(actions) for _, actions in level] for level in data])
    assert (np.diff(lengths.mean(axis=0)) < 0).all()
    assert lengths[:, -1].max() < example.STEP_LIMIT  # Without noise, the solver always arrives.

    def is_in_order(level):
        played = torch.cat([actions for _, actions in student.sequences(level)])
        return np.array_equal(played, np.concatenate([actions for _, actions in level]))

    def remembers(attempt):
        """Whether what it saw in its first attempts changes its memory at the start of this one."""
        memories = []
        hook = student.network[1].register_forward_hook(lambda *call: memories.append(call[2][0]))
        for earlier in (0, 1):
            act = student.policy(np.random.default_rng(0))
            for seen in [earlier] * (attempt - 1) + [0]:
                act(np.full_like(loop.observations[:1], seen), np.ones(1, bool))
        hook.remove()
        return not torch.equal(memories[attempt - 1], memories[-1])

    for arm in example.ARMS:
        student = example.train(arm, 100, rounds=0)
        assert all(map(is_in_order, data)) == (arm != "shuffled")
        assert len(student.sequences(data[0])) == (4 if arm == "cleared" else 1)
        assert remembers(4) == (arm != "cleared") and not remembers(5)


def test_cross_episodic_order_beats_shuffled_data_and_cleared_memory(program):
    example = program("cross_episodic.py")
    ordered, shuffled, cleared = (
        example.solved(example.train(arm, 100, rounds=15), explore=True) for arm in example.ARMS
    )
    assert ordered[-1] > max(ordered[0], shuffled[-1], cleared[-1]) + 10


def test_doorkey_plays_each_size_and_its_run_verifies(tmp_path):
    profile = f"{EXAMPLES / 'doorkey.py'}:doorkey"
    config = configure(profile, "alp-gmm", steps=1500, evaluations=1, smoke=True)
    tasks, batch = config.make_profile().test_tasks()[:4], config.make_profile().make_batch(4, None)
    batch.start(range(4), tasks)
    assert [env.unwrapped.grid.width for env in batch.envs.values()] == [5, 6, 7, 8]
    folder = Run(config).execute(tmp_path)
    assert main(["verify", str(folder), "--trust"]) == 0
