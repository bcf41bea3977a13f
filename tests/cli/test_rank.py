"""`teachbench rank`."""

import pytest
from analysis.synthetic import write_seeds

import teachbench as tb
from teachbench.analysis import report


def test_one_command_trains_a_teacher_and_places_it(command, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "challenge_pictures", lambda *_: [])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.py").write_text(
        "import teachbench as tb\n\n"
        "class Mine(tb.Teacher):\n"
        "    def sample(self):\n"
        "        return self.space.sample(self.rng)\n"
    )
    write_seeds(tmp_path / "mine", "other.py:Other", [50], profile="elsewhere")
    status, output, _ = command("rank my.py:Mine --suite Toy --seeds 2 --workers 1 --out mine")
    rows = [line.split() for line in output.splitlines()]
    mean = tb.load("mine").filter(profile="toy").scores["score"].mean()
    assert status == 0
    assert [row[:4] for row in rows if row[0] == ">"] == [[">", "my.py:Mine", "2", f"{mean:.1f}"]]
    assert ["covar-gmm", "10", "72.4"] in [row[:3] for row in rows]
    assert rows[-1][0].endswith("report.html")
    assert "published runs" in (tmp_path / "mine/report.html").read_text()


@pytest.mark.parametrize(("suite", "runs"), [("stumps", 30), ("hard", 15), ("parkour", 10)])
def test_it_plans_the_published_challenges_alone(command, suite, runs):
    assert f"\n{runs} runs: about" in command(f"rank riac --suite {suite} --dry-run")[1]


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
