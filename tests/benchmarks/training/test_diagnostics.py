"""What a run records of its student's updates, its teacher's numbers and its steps."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from benchmarks.runs import small_run, train
from benchmarks.support import rows

import teachbench as tb
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.storage import store
from teachbench.students.ppo import diagnostics
from teachbench.students.ppo.autograd import Autograd
from teachbench.students.ppo.rollout import Minibatch


class Counting(tb.Teacher):
    heard = 0

    def sample(self):
        task = self.space.sample(self.rng)
        return replace(task, tag="left") if task["x0"] < 0.5 else task

    def update(self, episode):
        self.heard += 1
        self.log(heard=self.heard, never=np.nan)


def test_logged_numbers_are_means_and_shares_are_those_of_the_episodes():
    config = configure("toy", Counting, steps=1000, settings={"profile.cubes_per_dim": 2})
    results = tb.load(Run(config).execute(Path("runs")))
    table, episodes = results.diagnostics(), results.episodes()
    assert list(table["step"]) == [250, 500, 750, 1000]
    assert list(table["teacher.heard"]) == [125.5, 375.5, 625.5, 875.5]
    assert "teacher.never" not in table
    periods = (episodes["step"] - 1) // 250
    for name, chosen in {
        "share.mastered": episodes["return"] > 0.75,
        "share.failed": episodes["return"] <= 0.375,
        "tag.left": episodes["task.x0"] < 0.5,
    }.items():
        np.testing.assert_allclose(table[name], chosen.groupby(periods).mean())
        assert table[name].max() > 0.2
    np.testing.assert_allclose(table.filter(like="share.").sum(axis=1), 1)


def test_log_takes_numbers_and_needs_no_run():
    teacher = Counting(tb.BoxSpace({"x0": (0, 1)}))
    teacher.log(size=np.float32(3), done=True)
    with pytest.raises(tb.InputError, match="log takes numbers, and sizes is"):
        teacher.log(sizes=[1, 2])


def test_a_run_without_diagnostics_has_no_rows_and_damage_is_named():
    old = Run(configure("toy", "random", steps=50)).execute(Path("old"))
    (old / store.DIAGNOSTICS).unlink()
    with pytest.warns(UserWarning, match="stored without its diagnostics"):
        assert tb.load(old).diagnostics().empty
    folder = Run(configure("toy", "random", steps=50)).execute(Path("runs"))
    for text in ("step,name,value\n1,a,b\n", "step,name,value\n1,a,1\n1,a,2\n", "x\n1\n"):
        (folder / store.DIAGNOSTICS).write_text(text)
        with pytest.raises(tb.InputError, match=r"diagnostics\.csv is damaged"):
            tb.load(folder).diagnostics()


@pytest.mark.parametrize("profile", ["mostly-unfeasible", "maze", "maze-keys"])
def test_ppos_numbers_are_those_of_its_loss_in_torch(profile, monkeypatch):
    monkeypatch.setattr(diagnostics, "_SAMPLE", 10_000)
    student = train(small_run(profile, "random", 2048, profile_version=1), Path("run")).student
    found, (sequences, scaling, _) = student.diagnostics(), student.latest
    chosen = np.flatnonzero(sequences.counted[0])
    places, experience = sequences.places[:1, chosen], sequences.experience
    batch = Minibatch(places, sequences.starts[places], None, None, sequences.memory[:, chosen])
    model = Autograd(student.layout.shape, student.distribution.is_discrete, torch.device("cpu"))
    model.weights.copy_(torch.from_numpy(student.weights))
    log_probs, entropy, values = (
        x.detach().numpy() for x in model.assess(scaling, experience, batch)
    )
    shift = log_probs.astype(float) - experience.log_probs[places[0]]
    errors = values - experience.returns[places[0]]
    assert found["entropy"] == pytest.approx(entropy.mean(), rel=1e-4)
    assert found["value_loss"] == pytest.approx(np.square(errors).mean(), rel=1e-3)
    assert found["kl"] == pytest.approx((np.exp(shift) - 1 - shift).mean(), rel=0.02)
    stored = rows(Path("run"), store.DIAGNOSTICS)
    rates = [float(row["value"]) for row in stored if row["name"] == "student.learning_rate"]
    assert rates[0] == student.learning_rate > 2 * rates[-1]
    assert rates == sorted(rates, reverse=True)


@pytest.mark.parametrize(
    ("student", "settings", "name"),
    [
        ("sac", {"learning_starts": 8, "batch_size": 8, "gradient_steps": 1}, "q_loss"),
        ("sb3-ppo", {"n_steps": 8, "batch_size": 16, "n_epochs": 1}, "value_loss"),
    ],
)
def test_the_other_students_report_too(student, settings, name):
    settings = {f"student.{key}": item for key, item in (settings | {"n_envs": 4}).items()}
    train(small_run("mostly-unfeasible", "random", 300, student, settings=settings), Path("run"))
    found = {row["name"]: float(row["value"]) for row in rows(Path("run"), store.DIAGNOSTICS)}
    assert found[f"student.{name}"] > 0 and found["student.learning_rate"] > 0
