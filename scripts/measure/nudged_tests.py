"""Repeat a run's last test on each engine with slightly nudged actions.

    python scripts/measure/nudged_tests.py RUN

A gap between the engines that is only chaos is no larger than the spread between repeats.
"""

import argparse
from pathlib import Path

import numpy as np

from teachbench.benchmarks.profiles.base import Profile
from teachbench.benchmarks.training.guides import student_on_cpu
from teachbench.benchmarks.training.stored import check_code, read_config
from teachbench.rollout.collector import Collector
from teachbench.storage import store
from teachbench.students import Student

NUDGE = 1e-4
REPEATS = 3


def nudged_score(profile: Profile, student: Student, engine: str, seed: int) -> float:
    rng, tasks = np.random.default_rng(seed), profile.test_tasks()
    policy = student.policy(rng)

    def nudged(observations: np.ndarray, starting: np.ndarray) -> np.ndarray:
        actions = policy(observations, starting)
        return (actions + NUDGE * rng.standard_normal(actions.shape)).astype(actions.dtype)

    player = Collector(profile.make_test_batch(len(tasks), engine), profile.success_threshold)
    episodes = player.play(nudged, tasks, student.action_repeat)
    return 100 * float(np.mean([episode.success for episode in episodes]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", type=Path, help="a finished walker run's folder, with its weights")
    folder = parser.parse_args().run
    config = read_config(folder)
    check_code(config, ("profile", "student"), trust=False, doing="testing")
    profile = config.make_profile()
    student = student_on_cpu(config.student, config.student_settings, profile.make_batch(1, None))
    student.set_policy(dict(np.load(folder / store.POLICY)))
    for engine in profile.engines:
        scores = [nudged_score(profile, student, engine, seed) for seed in range(1, REPEATS + 1)]
        print(engine, *(f"{score:.0f}" for score in scores), flush=True)


if __name__ == "__main__":
    main()
