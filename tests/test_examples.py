"""The programs in examples/, on small budgets."""

import re
import runpy
import sys
from pathlib import Path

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


def test_groups_teach_more_than_random_prompts(figures):
    random, dump, adarft, _ = figures("grouped_prompts.py", 80, "solves")
    assert min(dump, adarft) > 1.5 * random


def test_doorkey_plays_each_size_and_its_run_verifies(tmp_path):
    profile = f"{EXAMPLES / 'doorkey.py'}:doorkey"
    config = configure(profile, "alp-gmm", steps=1500, evaluations=1, smoke=True)
    tasks, batch = config.make_profile().test_tasks()[:4], config.make_profile().make_batch(4, None)
    batch.start(range(4), tasks)
    assert [env.unwrapped.grid.width for env in batch.envs.values()] == [5, 6, 7, 8]
    folder = Run(config).execute(tmp_path)
    assert main(["verify", str(folder), "--trust"]) == 0
