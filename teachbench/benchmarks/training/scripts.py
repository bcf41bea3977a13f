"""The scores of a profile's scripted policies. Runs store them, since analysis plays nothing."""

import numpy as np

from teachbench.benchmarks.profiles.base import Profile, Script
from teachbench.rollout.collector import Collector

_SLOTS = 128


def _score(profile: Profile, script: Script) -> float:
    """Score it on the default engine with one layout and seed: cheap, and alike in every run."""
    tasks = profile.test_tasks()
    tasks = tasks[: len(tasks) // profile.layouts]
    batch = profile.make_test_batch(min(len(tasks), _SLOTS), next(iter(profile.engines), None))
    policy = script(batch, np.random.default_rng(0))
    episodes = Collector(batch, profile.success_threshold).play(policy, tasks, action_repeat=1)
    return 100 * sum(bool(episode.success) for episode in episodes) / len(tasks)


def script_scores(profile: Profile) -> dict[str, float]:
    return {name: _score(profile, script) for name, script in profile.scripts.items()}
