"""A rollout in compiled code is the rollout that Python would have made."""

import hashlib
import json
import platform
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Box

import teachbench as tb
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.benchmarks.training.run import Run
from teachbench.benchmarks.training.versions import ARITHMETIC
from teachbench.environments.maze.batch import Mazes
from teachbench.environments.walker.stump_tracks import StumpTracks
from teachbench.rollout.collector import Collector
from teachbench.students.ppo import PPO

SMALL = {"student.n_envs": 5, "student.rollout_length": 90, "student.hidden": (8,)}
MAZE = {"profile.cvar_levels": 0, "profile.max_steps": 70}


def train(folder, profile, teacher, settings):
    run = Run(configure(profile, teacher, steps=9001, evaluations=3, smoke=True, settings=settings))
    heard, update = [], run.teacher.update

    def listen(episode):
        advantages = episode.estimates and episode.estimates.advantages.tolist()
        returns = episode.total_reward, episode.discounted_return, episode.success
        heard.append((returns, episode.length, advantages, episode.first_observation.tolist()))
        update(episode)

    run.teacher.update = listen
    run.write_to(Path(folder))
    run.train()
    tables = [Path(folder, name).read_bytes() for name in ("episodes.csv", "evaluations.csv")]
    assert heard and run.curriculum.steps == 9001
    return heard, tables, run.student.weights.tobytes()


@pytest.mark.parametrize(
    ("profile", "teacher", "settings"),
    [
        ("baseline", "random", {}),
        ("hardcore", "plr", {}),
        ("maze", "robust-plr", MAZE | {"teacher.batch": 4, "teacher.capacity": 8}),
        ("parkour-fish", "random", {"student.give_up_after": 40}),
        ("gap-track", "random", {}),
        ("maze-keys", "random", {}),
        ("maze-keys", "plr", {}),
        ("maze-keys", "alp-gmm", {"student.bootstrap_timeouts": True, "student.action_repeat": 3}),
    ],
)
def test_segments_give_the_bits_that_single_steps_do(profile, teacher, settings, monkeypatch):
    counts, play = [], Curriculum.play

    def counted(*given):
        count, transition = play(*given)
        counts.append(count)
        return count, transition

    monkeypatch.setattr(Curriculum, "play", counted)
    compiled = train("compiled", profile, teacher, SMALL | settings)
    assert np.mean(counts) > 2
    counts.clear()
    monkeypatch.setattr(Curriculum, "can_play", lambda *_: False)
    assert train("stepped", profile, teacher, SMALL | settings) == compiled
    assert not counts


class Counter(tb.Teacher):
    """Tags each task with the number of episodes that it had heard of by then."""

    def __init__(self, space):
        super().__init__(space)
        self.issued, self.heard = [], []

    def sample(self):
        self.issued.append(replace(self.space.sample(self.rng), tag=len(self.heard)))
        return self.issued[-1]

    def update(self, episode):
        self.heard.append(episode.task)


def test_with_a_queue_play_crosses_episodes_and_the_teacher_hears_of_each_in_time(monkeypatch):
    batch, calls, play = Mazes(8, side=3, walls=1, max_steps=9, actions=3), [], Curriculum.play
    monkeypatch.setattr(Curriculum, "play", lambda *given: calls.append(0) or play(*given))
    loop = Curriculum(teacher := Counter(batch.space), Collector(batch, 0), budget=8000, queue=32)
    student = PPO(batch.observation_space, batch.action_space, n_envs=8, action_repeat=1)
    student.bootstrap_timeouts = False
    loop.begin()
    while loop.progress < 1:
        student.learn(loop)
    assert len(teacher.heard) > 15 * len(calls)
    assert max(number - task.tag for number, task in enumerate(teacher.issued)) < 8 + 32
    unheard = [*loop.player.tasks.values(), *loop.queued]
    assert sorted(map(id, teacher.issued)) == sorted(map(id, teacher.heard + unheard))


@pytest.mark.parametrize("ours", [Mazes, StumpTracks])
def test_a_users_subclass_keeps_its_own_step(ours):
    assert ours(1).is_compiled
    assert not type("Mine", (ours,), {})(1).is_compiled


def maze_loop(**options):
    batch = Mazes(4, **options)
    loop = Curriculum(tb.make_teacher("random", batch.space), Collector(batch, 0), budget=999)
    loop.begin()
    return loop, batch


def test_a_student_with_other_spaces_than_the_batchs_steps_through_python():
    loop, batch = maze_loop()
    student = PPO(Box(0, 10, (76,), np.float32), batch.action_space, n_envs=4, action_repeat=1)
    assert len(np.unique(student._collect(loop).floats, axis=0)) > 10
    with pytest.raises(tb.InputError, match="from 0 to 2"):
        PPO(batch.observation_space, batch.action_space, n_envs=4).learn(maze_loop(actions=3)[0])


TELLER = """
import sys
import teachbench as tb

class Teller(tb.Teacher):
    def sample(self):
        print("torch" in sys.modules, flush=True)
        return self.space.sample(self.rng)

class Late(tb.Teacher):
    def sample(self):
        import torch
        print(torch.rand(1).item(), flush=True)
        return self.space.sample(self.rng)
"""


def printed_by(teacher, out):
    Path("mine.py").write_text(TELLER)
    line = f"run --profile baseline --teacher mine.py:{teacher} --tier smoke --steps 99 --out {out}"
    code = f"import sys, teachbench.cli as c; c.main({line.split()}); print('torch' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)
    (run,) = Path(out).glob("*/result.json")
    assert json.loads(run.read_bytes())["steps"] == 99
    return done.stdout.split()[-1], run.with_name("log.txt").read_text().splitlines()[1:-1]


def test_a_run_that_needs_no_torch_never_loads_it():
    in_command, in_worker = printed_by("Teller", "out")
    assert {in_command, *in_worker} == {"False"}


def test_torch_is_seeded_even_if_a_teacher_loads_it_late():
    first, second = (printed_by("Late", out)[1] for out in ("first", "second"))
    assert first == second and len(set(first)) > 1


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the same bits are promised on x86-64")
@pytest.mark.parametrize(
    ("profile", "version", "teacher", "settings", "digest"),
    [
        (
            "baseline",
            1,
            "alp-gmm",
            {"teacher.preset": "paper", "teacher.fit_period": 20},
            "c7a3ef3a678a",
        ),
        ("parkour-fish", 1, "random", {}, "c8e8e4b8eea1"),
        ("maze", 1, "plr", {"teacher.capacity": 16}, "0105396f0bfd"),
        ("parkour-fish", 2, "random", {}, "f55ef9d17fad"),
        ("maze-60", 2, "plr", {"teacher.capacity": 16}, "fe627499ab9b"),
    ],
)
def test_every_processor_gives_the_recorded_weights(profile, version, teacher, settings, digest):
    """A change that moves them breaks `verify` for stored runs, so it must raise ARITHMETIC."""
    small = {"student.n_envs": 20, "student.rollout_length": 32}
    terms = {"profile_version": version, "steps": 20_000, "evaluations": 1}
    run = Run(configure(profile, teacher, **terms, settings=small | settings))
    run.write_to(Path("run"))
    run.train()
    assert (ARITHMETIC, hashlib.sha256(run.student.weights).hexdigest()[:12]) == (1, digest)
