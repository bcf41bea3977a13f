"""A language model's accuracy beside chance, on both topics of `teachbench ask`."""

import argparse
import csv
import sys
from pathlib import Path

import numpy as np

from teachbench.benchmarks.profiles.hard_mazes import maze_keys
from teachbench.cli import main as teachbench
from teachbench.cli.ask.subgoals import Subgoals
from teachbench.environments.maze import levels

LEVELS = 30
# The two names of a skill are boring beside each other, and any other pair is interesting.
SKILLS = [
    ("add two numbers", "find the sum of two numbers"),
    ("chop down a tree", "fell a tree"),
    ("translate French into English", "put a French text into English"),
    ("unlock a door", "open a locked door"),
]


def ask(topic, column, values, options):
    """The rows of the table for a pool with this one column."""
    pool, table = options.out / f"{topic}-pool.csv", options.out / f"{topic}.csv"
    pool.write_text("\n".join([column, *values]) + "\n")
    table.unlink(missing_ok=True)
    flags = {"pool": pool, "model": options.model, "address": options.address, "out": table}
    if status := teachbench(["ask", topic, *(f"--{x}={flags[x]}" for x in flags if flags[x])]):
        sys.exit(status)
    with table.open(newline="") as file:
        return list(csv.DictReader(file))


def subgoals(options):
    tasks, files = maze_keys(validation=True).test_tasks(), []
    for at in np.random.default_rng(100).choice(len(tasks), LEVELS, replace=False):
        files.append(f"level-{at}.txt")
        (options.out / files[-1]).write_text(levels.to_text(tasks[at].params))
    idle, trimmed = 0, []
    for row in ask("subgoals", "item", files, options):
        x, y = levels.find_agent(levels.from_text(row["level"]))[:2]
        idle += row["subgoals"].split()[0] == f"x{x}y{y}"
        trimmed.append(" ".join(cell for cell in row["subgoals"].split() if cell != f"x{x}y{y}"))
    print(f"lists that begin with the agent's own cell: {idle} of {LEVELS}")
    print("with that cell left out:")
    print(Subgoals(options.out / "subgoals-pool.csv").summary(trimmed))


def interest(options):
    skill_of = {name: number for number, names in enumerate(SKILLS) for name in names}
    marks = {"boring": [], "interesting": []}
    for row in ask("interest", "group", skill_of, options):
        truth = "boring" if skill_of[row["mastered"]] == skill_of[row["task"]] else "interesting"
        marks[truth].append((row["interesting"] == "true") == (truth == "interesting"))
    for truth, right in marks.items():
        print(f"{truth} pairs that the table has right: {sum(right)} of {len(right)}")
    balanced = np.mean([np.mean(right) for right in marks.values()])
    print(f"balanced accuracy: {balanced:.1%}; chance 50.0%")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--address")
    parser.add_argument("--out", type=Path, default=Path("runs/language-model"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    subgoals(options)
    interest(options)


if __name__ == "__main__":
    main()
