"""Train `ppo` under the Random teacher and score it on validation tasks, never on a test set.

    python scripts/measure/validate_ppo.py baseline --steps 6M --seeds 0 1 --set hidden=64,64

On Stump Tracks the validation tasks are 256 uniform draws from the tested range. On Parkour they
are 100 more draws by the test set's rule. A maze's are the validation families, beside 512 fresh
solvable levels. The times leave out scoring.
"""

import argparse
import time

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.environments.maze import cvar, families
from teachbench.environments.player import Player
from teachbench.environments.walker.cppn import LAYERS, own_data
from teachbench.environments.walker.parkour_tests import make_test_set
from teachbench.names import PROFILES
from teachbench.settings import parse_count, resolve_settings
from teachbench.students.ppo import PPO
from teachbench.tasks import Task, draw_seed
from teachbench.teachers import make_teacher

PARKOUR = {"parkour-walker": "walking", "parkour-fish": "swimming", "parkour-climber": "climbing"}


def validation_sets(name, profile):
    if name == "maze":
        fresh = cvar.solvable_levels(profile.space, 512)
        return {"families": families.held_out(validation=True), "fresh": fresh}
    rng = np.random.default_rng(2024)
    if name in PARKOUR:
        terrain = own_data()
        weights = [terrain[f"layer{index}"] for index in range(len(LAYERS))]
        rows = make_test_set(weights, terrain["centre"], PARKOUR[name], rng)
        names = profile.space.names
        return {"mastered": [Task(row, draw_seed(rng), names=names) for row in rows]}
    space = PROFILES.load("baseline")().space
    return {"mastered": [space.sample(rng) for _ in range(256)]}


def score(profile, student, tasks):
    player = Player(profile.make_batch(128, None), profile.success_threshold)
    episodes = player.play(student.policy(np.random.default_rng(0)), tasks, student.action_repeat)
    share = np.mean([episode.success for episode in episodes])
    return f"{share:4.0%} (return {np.mean([episode.total_reward for episode in episodes]):.3g})"


def train(name, steps, seed, given, points):
    profile = PROFILES.load(name)()
    settings = resolve_settings(
        PPO, {**profile.student_settings.get("ppo", {}), **given}, "student"
    )
    batch = profile.make_batch(settings["n_envs"], None)
    student = PPO(batch.observation_space, batch.action_space, seed, **settings)
    curriculum = Curriculum(
        make_teacher("random", profile.space, seed),
        Player(batch, profile.success_threshold),
        budget=steps,
        action_repeat=student.action_repeat,
    )
    curriculum.begin()
    sets, seconds = validation_sets(name, profile), 0.0
    for point in range(1, points + 1):
        started = time.process_time()
        while curriculum.progress < point / points:
            student.learn(curriculum)
        seconds += time.process_time() - started
        scores = [f"{label} {score(profile, student, tasks)}" for label, tasks in sets.items()]
        print(f"seed {seed} {curriculum.steps / 1e6:4.1f}M {seconds:4.0f} s", *scores, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("profile")
    parser.add_argument("--steps", default="6M")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--points", type=int, default=1, help="how many times to score")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    steps = parse_count(options.steps, "steps")
    given = dict(pair.split("=") for pair in options.set)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for seed in options.seeds:
            train(options.profile, steps, seed, given, options.points)


if __name__ == "__main__":
    main()
