"""`teachbench rank`."""

import re
from pathlib import Path

import pytest
from analysis.synthetic import write_seeds

import teachbench as tb
from teachbench.analysis.baselines import SUITES, baselines_for
from teachbench.analysis.runs import read_runs
from teachbench.benchmarks.training.run import describe
from teachbench.cli import ranking
from teachbench.storage import store


def test_one_command_trains_a_teacher_and_places_it(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.py").write_text(
        "import teachbench as tb\n\n"
        "class Mine(tb.Teacher):\n"
        "    def sample(self):\n"
        "        return self.space.sample(self.rng)\n"
    )
    write_seeds(tmp_path / "mine", "other.py:Other", [50], profile="elsewhere")
    tb.run("toy", "adr", steps=500, out="mine")  # It does not compare with the published runs.
    status, output, _ = command("rank my.py:Mine --suite Toy --seeds 2 --workers 1 --out mine")
    rows = [line.split() for line in output.splitlines()]
    mean = tb.load("mine").filter(teacher="my.py:Mine").scores["score"].mean()
    assert status == 0
    assert [row[:4] for row in rows if row[0] == ">"] == [[">", "my.py:Mine", "2", f"{mean:.1f}"]]
    rival = tb.published("toy").filter(teacher="covar-gmm").scores["score"].mean()
    assert ["covar-gmm", "10", f"{rival:.1f}"] in [row[:3] for row in rows]
    assert re.search(r"^Undecided: my.py:Mine (leads|trails) random by", output, re.MULTILINE)
    assert rows[-1][0].endswith("report.html")
    page = (tmp_path / "mine/report.html").read_text()
    assert "published runs" in page and "steps=500" in page


def test_by_default_it_compares_on_core_with_the_teachers_that_have_its_challenges(
    command, monkeypatch
):
    def make_up(plan):
        """Give each planned run a result, in place of training."""
        for config in plan.runs:
            plan.folder(config).mkdir(parents=True)
            store.write_json(plan.folder(config) / store.RUN, describe(config))
            point = {"steps": 1, "trained_steps": 1, "score": 50 + config.seed, "mean_return": 0}
            result = point | {"training_engine_score": 0, "curve": [point] * config.evaluations}
            store.write_json(plan.folder(config) / store.RESULT, result)
        return 0

    monkeypatch.setattr(ranking, "finish", make_up)
    monkeypatch.setattr(ranking, "report_runs", lambda _, own, published: len(published))
    output = command("rank riac --set teacher.capacity=99 --seeds 2 --out mine")[1]
    assert "Too few are published to rank on parkour-walker" in output
    core = tb.published("core")
    lead = 50.5 - core.overall().set_index("label")["mean"]["random"]
    assert "on 8 challenges" in output and f"is better than random, by {lead:.1f} points" in output
    assert "covar-gmm" in output and "oracle" not in output
    assert output.endswith(f"\n{len(core.scores)}\n")


def test_a_run_that_the_report_cannot_read_is_refused_before_any_training(command, tmp_path):
    (folder := tmp_path / "mine/later").mkdir(parents=True)
    (folder / "run.json").write_text('{"format_version": 99}')
    status, _, errors = command("rank adr --suite toy --seeds 1 --out mine")
    assert status == 2 and "upgrade teachbench" in errors
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize(("suite", "runs"), [("stumps", 30), ("hard", 15), ("parkour", 10)])
def test_it_plans_the_published_challenges_alone(command, suite, runs):
    assert f"\n{runs} runs: about" in command(f"rank riac --suite {suite} --dry-run")[1]


@pytest.mark.parametrize("suite", SUITES)
def test_every_run_that_it_plans_will_have_baselines(command, suite, monkeypatch):
    def lay_out(plan):
        for config in plan.runs:
            plan.folder(config).mkdir(parents=True)
            store.write_json(plan.folder(config) / store.RUN, describe(config))
        return 1

    monkeypatch.setattr(ranking, "finish", lay_out)
    command(f"rank random --suite {suite} --seeds 1 --out mine")
    assert all(baselines_for([run]) for run in read_runs(Path("mine")))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--suite stump", "stumps"),
        ("--suite stumps --set student.epochs=1", "would not compare with the published"),
        ("--suite stumps --set teacher.capacit=9", "capacity"),
    ],
)
def test_it_refuses_before_any_training(command, flags, message, tmp_path):
    status, _, errors = command(f"rank riac {flags} --out {tmp_path / 'mine'}")
    assert status == 2 and message in errors
    assert not (tmp_path / "mine").exists()
