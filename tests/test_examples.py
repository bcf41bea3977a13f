"""The programs in examples/, on small budgets."""

import re
import runpy
import sys
from pathlib import Path

import pytest
import torch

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
