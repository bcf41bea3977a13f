"""A finished run, continued to a larger budget, is the run that a fresh start gives."""

from pathlib import Path

import pytest
from benchmarks.support import TINY_PPO, outcome, prefixed, rows

import teachbench as tb
from teachbench.benchmarks.training import continuing
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.storage import store
from teachbench.students.ppo import PPO

TINY = prefixed("student", TINY_PPO)


class Paced(tb.Teacher):
    def sample(self):
        reach = 0.1 + 0.9 * self.services.steps / self.services.budget
        return self.space.task(reach * self.space.sample(self.rng).params, self.rng)


class Eager(tb.Teacher):
    requires = ("probe",)

    def sample(self):
        if not self.services.steps:
            self.services.probe([self.space.sample(self.rng)] * 500)
        return self.space.sample(self.rng)


class Tinkered(PPO):
    def learn(self, loop):
        self.diagnostics = []  # A name that was free in release 1.
        super().learn(loop)


def folder_of(profile, teacher, steps, **options):
    results = tb.run(profile, teacher, out="runs", steps=steps, **{"evaluations": 4} | options)
    return Path("runs", results.scores["run"][0])


def essence(folder):
    """Diagnostics are spaced by the budget, and only a worker says why it kept no state."""
    tables, weights, result = outcome(folder)
    return tables | {store.DIAGNOSTICS: None}, weights, result | {continuing.OBSTACLE: None}


@pytest.mark.parametrize(
    ("profile", "teacher", "settings", "options"),
    [
        ("toy", "alp-gmm", {"teacher.fit_period": 100}, {}),
        ("baseline", "alp-gmm", TINY | {"teacher.fit_period": 10}, {"tier": "smoke"}),
        ("parkour-fish", "random", TINY, {"tier": "smoke"}),
    ],
)
def test_a_continued_run_equals_a_fresh_one(profile, teacher, settings, options, capsys):
    options |= {"settings": settings, "student": "ppo"}
    short = folder_of(profile, teacher, 1100, **options)
    before = outcome(short)
    long = folder_of(profile, teacher, 2200, **options)
    assert "1 run: continues the finished one of 1,100 steps" in capsys.readouterr().err
    assert f"continues {short.name} from step 10" in (long / store.LOG).read_text()
    fresh = tb.run(profile, teacher, out="fresh", steps=2200, evaluations=4, **options)
    assert essence(long) == essence(Path("fresh", fresh.scores["run"][0]))
    assert outcome(short) == before


def test_a_continued_maze_run_keeps_the_sample_of_episodes_that_a_fresh_one_does(command):
    line = "run --profile maze-keys --teacher alp-gmm --set student.memory=8 student.hidden=8 "
    line += "student.shared=8 profile.validation=true"
    assert command(f"{line} --steps 200k --evaluations 1 --out runs")[0] == 0
    assert (
        "another sample" in command(f"{line} --steps 300k --evaluations 1 --out runs --dry-run")[1]
    )
    folders = []
    for out in "runs", "fresh":
        _, said, errors = command(f"{line} --steps 400k --evaluations 2 --out {out}")
        assert ("continues the finished one" in errors) == (out == "runs")
        folders.append(Path(said.split()[-1]))
    assert essence(folders[0]) == essence(folders[1])
    assert {row["weight"] for row in rows(folders[0])} == {"4"}


def kept(*parts, megabytes=20, **settings):
    """Why a short run cannot be continued."""
    run = Run(configure(*parts, steps=600, evaluations=1, smoke=True, settings=settings))
    run.write_to(Path("run"))
    keep = continuing.Checkpointer(run, megabytes, float)
    run.train(should_stop=lambda: bool(keep()))
    return keep.verdict()[continuing.OBSTACLE]


def test_what_follows_the_budget_is_named():
    assert kept("toy", Paced) == "the teacher reads the budget"
    assert "limited the teacher's scouting" in kept("baseline", Eager, **TINY)
    assert "over --keep-state 0" in kept("toy", "random", megabytes=0)
    assert "student.anneal" in kept("baseline", "random", **TINY | {"student.anneal": True})
    assert "student.noise" in kept("baseline", "random", **TINY | {"student.noise_steps": None})
    assert "resets the student" in kept("forgetting", "random", **TINY)
    assert "does not rule out a schedule" in kept("baseline", "random", Tinkered, **TINY)
    assert not Path("run", store.CONTINUATION).exists()


def test_a_run_that_cannot_be_continued_starts_again_and_says_why(command):
    line = "run --profile toy --teacher random --out runs --evaluations 4 --steps"
    assert command(f"{line} 1000")[0] == 0
    said = command(f"{line} 1500 --dry-run")[1]
    assert "starts again" in said and "--evaluations 6 would fit" in said
    assert "continues" in command(f"{line} 1500 --evaluations 6 --dry-run")[1]
    assert "continue" not in command(f"{line} 2000 --seed 1 --dry-run")[1]
    (path,) = Path("runs").glob(f"*/{store.CONTINUATION}")
    path.write_bytes(path.read_bytes()[:100])
    log = (folder_of("toy", "random", 2000) / store.LOG).read_text()
    assert "starts again" in log and "damaged" in log
