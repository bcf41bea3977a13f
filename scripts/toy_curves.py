"""Compare teachers on the toy with curves of the original teachDeepRL code.

Prints a Markdown row for each setting and teacher in the given table of the original's curves.
"""

import argparse

import numpy as np
import pandas as pd

import teachbench as tb
from teachbench.benchmarks.profiles.toy import toy
from teachbench.environments.toy import Toy

SETTING = ["cubes_per_dim", "relevant_dims", "irrelevant_dims"]


def curve(teacher_name: str, setting: list[int], seed: int, episodes: list[int]) -> list[float]:
    """The score after each of these numbers of episodes, played one at a time."""
    profile = toy(*setting)
    preset = {} if teacher_name == "random" else {"preset": "teachdeeprl"}
    teacher = tb.make_teacher(teacher_name, profile.space, seed, **preset)
    cubes, once, scores = Toy(1, **profile.options), np.ones(1, int), []
    for count in np.diff(episodes, prepend=0):
        for _ in range(count):
            cubes.start([0], [task := teacher.sample()])
            reward = cubes.step(once, once).rewards[0]
            teacher.update(tb.Episode(task=task, total_reward=reward, length=1))
        scores.append(100 * (cubes.returns() > profile.success_threshold).mean())
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("original", help="the original's toy_curves.csv")
    parser.add_argument("--seeds", type=int, default=8)
    arguments = parser.parse_args()
    print("| Toy | Teacher | Halfway | Original | End | Original | Largest gap |")
    print("|---" * 7 + "|")
    groups = pd.read_csv(arguments.original).groupby([*SETTING, "teacher"], sort=False)
    for (*setting, teacher), rows in groups:
        theirs = rows.groupby("episode").pct_mastered.mean()
        episodes, name = theirs.index.tolist(), teacher.lower()
        curves = np.array([curve(name, setting, seed, episodes) for seed in range(arguments.seeds)])
        ours, spread = curves.mean(axis=0), curves.std(axis=0, ddof=1)
        cells = [", ".join(map(str, setting)), f"`{name}`"]
        for point in (len(episodes) // 2, -1):
            cells += [f"{ours[point]:.1f} ± {spread[point]:.1f}", f"{theirs.iloc[point]:.1f}"]
        print("|", " | ".join([*cells, f"{max(ours - theirs, key=abs):+.1f}"]), "|", flush=True)


if __name__ == "__main__":
    main()
