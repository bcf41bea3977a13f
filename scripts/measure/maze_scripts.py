"""What the scripted policies score on `maze-60` and `maze-keys`, and what the generators make."""

import numpy as np
import pandas as pd

from teachbench.names import PROFILES
from teachbench.rollout.collector import Collector

LEVELS, EPISODES = 10_000, 4


def solved(name: str, validation: bool) -> pd.DataFrame:
    """In %, with a row per family and a column per script."""
    profile = PROFILES.load(name)(validation=validation, test_episodes=EPISODES)
    tasks, table = profile.test_tasks(), {}
    for script, make in profile.scripts.items():
        batch = profile.make_batch(500, None)
        episodes = Collector(batch, 0).play(make(batch, np.random.default_rng(0)), tasks, 1)
        table[script] = [100 * episode.success for episode in episodes]
    return pd.DataFrame(table).groupby([task.tag for task in tasks], sort=False).mean()


def main() -> None:
    for name in "maze-60", "maze-keys":
        table, validation = solved(name, False), solved(name, True)
        table.loc["test"], table.loc["validation"] = table.mean(), validation.mean()
        space, rng = PROFILES.load(name)().space, np.random.default_rng(0)
        levels = pd.DataFrame([space.columns(space.sample(rng)) for _ in range(LEVELS)])
        means = levels.mean(numeric_only=True).round(2).to_dict()
        print(name, table.round(1), f"Generator levels, on average: {means}", sep="\n")


if __name__ == "__main__":
    main()
