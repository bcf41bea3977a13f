"""Compare teachers on the toy with curves of the original teachDeepRL code.

Prints a Markdown row for each setting and teacher in the given table of the original's curves.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.stats import permutation_test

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


def chance_of_gap(ours: np.ndarray, theirs: np.ndarray) -> float:
    """How often the mean curves lie at least as far apart when the runs change sides at random."""
    curves = np.vstack([ours, theirs])

    def gap(some: np.ndarray, others: np.ndarray) -> float:
        return abs(curves[some].mean(axis=0) - curves[others].mean(axis=0)).max().round(6)

    sides = np.split(np.arange(len(curves)), [len(ours)])
    return permutation_test(sides, gap, alternative="greater", rng=0).pvalue


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("original", help="the original's toy_curves.csv")
    parser.add_argument("--seeds", type=int, default=8)
    arguments = parser.parse_args()
    print("| Toy | Teacher | Halfway | Original | End | Original | Largest gap | p |")
    print("|---" * 8 + "|")
    groups = pd.read_csv(arguments.original).groupby([*SETTING, "teacher"], sort=False)
    for (*setting, teacher), rows in groups:
        runs = rows.pivot(index="seed", columns="episode", values="pct_mastered")
        theirs = runs.mean()
        episodes, name = theirs.index.tolist(), teacher.lower()
        curves = np.array([curve(name, setting, seed, episodes) for seed in range(arguments.seeds)])
        ours, spread = curves.mean(axis=0), curves.std(axis=0, ddof=1)
        cells = [", ".join(map(str, setting)), f"`{name}`"]
        for point in (len(episodes) // 2, -1):
            cells += [f"{ours[point]:.1f} ± {spread[point]:.1f}", f"{theirs.iloc[point]:.1f}"]
        cells += [f"{max(ours - theirs, key=abs):+.1f}", f"{chance_of_gap(curves, runs):.2f}"]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
