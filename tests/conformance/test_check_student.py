"""Each check of a student fails on the fault that it is for, and ours pass them all."""

import re
from pathlib import Path

import numpy as np
import pytest

import teachbench as tb
from teachbench.cli import main
from teachbench.conformance import student_checks

PAGE = (Path(__file__).parents[2] / "docs/how-to/write-a-student.md").read_text()
SOURCE = re.findall(r"```python\n(.*?)\nassert", PAGE, re.DOTALL)[0]
exec(SOURCE, defined := {})
Linear = defined["Linear"]


def learning(after):
    def learn(self, loop):
        Linear.learn(self, loop)
        after(self, loop)

    return learn


def nudged(self, by):
    self.weights += by


def impatient(self, loop):
    for _ in range(7):
        Linear.learn(self, loop)


def greedy_for_rewards(self, loop):
    actions = self.rng.integers(2, size=self.n_envs)
    self.weights += loop.step(actions).rewards.sum()


def standardising(self, loop):
    actions = self.rng.integers(2, size=self.n_envs)
    step = loop.step(actions)
    rewards = step.rewards * step.learnable
    self.total = getattr(self, "total", 0) + rewards.sum()
    self.weights += rewards.sum() / self.total


def counting(self, rng, explore=False):
    self.rng.random()
    return Linear.policy(self, rng, explore)


def stubborn(self):
    if not hasattr(self, "weights"):
        Linear.reset(self)


def unseeded(self, observation_space, action_space, seed=0):
    Linear.__init__(self, observation_space, action_space)


FAULTS = [
    ("declares", {"actions": "discrete"}),
    ("builds", {"actions": ("discrete", "continuous")}),
    ("trains", {"learn": impatient}),
    ("trains", {"learn": lambda self, loop: None}),
    ("trains", {"learn": lambda self, loop: loop.step(np.full(self.n_envs, 2))}),
    ("acts", {"policy": lambda self, rng, explore=False: Linear.policy(self, self.rng, explore)}),
    ("keeps_its_offers", {"offers": ("critic",), "critic": lambda self, rows: rows[:, :1]}),
    (
        "repeats",
        {"learn": learning(lambda self, _: nudged(self, np.random.default_rng().random()))},
    ),
    ("uses_its_seed", {"__init__": unseeded}),
    ("spares_global_state", {"learn": learning(lambda *_: np.random.random())}),  # noqa: NPY002
    ("is_unmoved_by_tests", {"policy": counting}),
    ("skips_masked_steps", {"learn": greedy_for_rewards}),
    ("resumes", {"transient": ("weights",)}),
    ("hands_over_its_policy", {"set_policy": lambda self, arrays: None}),
    ("forgets", {"reset": stubborn}),
    ("survives_flat_returns", {"learn": standardising}),
]


@pytest.mark.parametrize(("check", "members"), FAULTS, ids=[check for check, _ in FAULTS])
def test_a_fault_fails_its_own_check_alone(check, members, monkeypatch):
    monkeypatch.setattr(student_checks, "_FEWEST_STEPS", 300)
    assert tb.check_student(type("Faulty", (Linear,), members)).failures == [check]


def test_every_check_has_a_fault_and_a_place_in_the_docs():
    names = {check.__name__ for check in student_checks.CHECKS}
    assert names == {check for check, _ in FAULTS} and all(f"`{name}`" in PAGE for name in names)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("ppo", {"rollout_length": 4, "memory": 4}),
        ("sac", {"learning_starts": 16, "batch_size": 8}),
        ("sb3-ppo", {"n_steps": 4, "n_epochs": 1, "batch_size": 64}),
    ],
)
def test_ours_pass(name, settings, monkeypatch):
    monkeypatch.setattr(student_checks, "_FEWEST_STEPS", 300)
    verdict = tb.check_student(name, n_envs=16, hidden=[8], **settings)
    assert {finding.status for finding in verdict.findings} == {"ok"}, verdict


def test_the_command(tmp_path, capsys):
    (tmp_path / "linear.py").write_text(SOURCE)
    command = ["check", "--student", f"{tmp_path}/linear.py:Linear", "--set"]
    assert main([*command, "student.rate=0.2"]) == 0
    after, before = map(int, re.findall(r"(\d+)%", capsys.readouterr().out))
    assert after > 90 and before == 50
    with pytest.raises(tb.InputError, match="n_envs must be at least 1"):
        tb.check_student("ppo", n_envs=0)
