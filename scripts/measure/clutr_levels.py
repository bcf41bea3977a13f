"""The mazes that CLUTR's default VAE gives an untrained designer, and how well it copies one."""

import numpy as np
import torch

import teachbench as tb
from teachbench.benchmarks.training.configure import configure
from teachbench.environments.maze.levels import GOAL, WALL, count_walls, path_length
from teachbench.teachers.common.regret.vae import LATENT_BOUND

COUNT = 512


def cells(tasks, code):
    """Whether each inner cell holds the code, as (level, row, column)."""
    return np.array([task.params[1:-1, 1:-1] == code for task in tasks])


def main():
    torch.set_num_threads(1)
    space, rng = configure("maze", "clutr").make_profile().space, np.random.default_rng(0)
    teacher = tb.make_teacher("clutr", space)
    designer = teacher.designer
    designer.iterations = lambda: teacher.vae_iterations  # There is no budget to cap them.
    tasks = designer.propose(COUNT)
    walls = [count_walls(task.params) for task in tasks]
    solvable = sum(path_length(task.params) is not None for task in tasks)
    print(f"{len(set(tasks))} distinct of {COUNT}, {solvable} solvable")
    print(f"walls: {min(walls)} to {max(walls)}")
    print(f"goals in the bottom row: {cells(tasks, GOAL)[:, -1].sum() / COUNT:.0%}")

    rows = designer.language.draw(COUNT, rng)
    with torch.no_grad():
        points = LATENT_BOUND * designer.vae.encode(torch.from_numpy(rows))[0].tanh()
    originals, copies = (
        [space.design(designer.language.complete(row, rng), rng) for row in each]
        for each in (rows.tolist(), designer.vae.decode(points))
    )
    for name, code in {"walls": WALL, "goals": GOAL}.items():
        before, after = cells(originals, code), cells(copies, code)
        kept, chance = (np.sum(before & each) / before.sum() for each in (after, after[::-1]))
        print(f"{name} that a copy keeps: {kept:.1%}, and another level's copy: {chance:.1%}")


if __name__ == "__main__":
    main()
