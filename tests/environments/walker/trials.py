"""Trials that set the two engines side by side. Run this file to print their figures."""

import json
import os
from pathlib import Path

import numpy as np

from teachbench.environments.walker.bodies import BODIES
from teachbench.environments.walker.engine import X
from teachbench.environments.walker.parkour import Parkour
from teachbench.environments.walker.stump_tracks import StumpTracks
from teachbench.kernels.simd import WIDTH
from teachbench.tasks import Task

ENGINES = ("box2d", "lanes")
EPISODES = 200
OWN_POLICIES = Path(__file__).parent / "own_policies.npz"
# Tasks on which each controller walks far, yet sometimes falls.
TRAINED_TASKS = {"old_classic_bipedal": (0, 5), "spider": (0.5, 3)}


def play(batch, tasks, policy, repeat=1):
    """A row per task: return, length and final x."""
    batch.start(range(len(tasks)), tasks)
    totals, repeats = np.zeros((len(tasks), 2)), np.full(len(tasks), repeat)
    while repeats.any():
        outcome = batch.step(policy(batch.observations), repeats)
        totals += np.stack([outcome.rewards, outcome.steps], axis=1)
        repeats[outcome.terminated | outcome.truncated] = 0
    return np.column_stack([totals, batch.engine.readings[:, X]])


def mean_and_error(rows):
    return rows.mean(axis=0), rows.std(axis=0, ddof=1) / np.sqrt(len(rows))


def distance_in_errors(first, second):
    """Between two (means, standard errors), in standard errors of the difference."""
    return np.abs(first[0] - second[0]) / np.maximum(np.hypot(first[1], second[1]), 1e-12)


def random_policy(batch):
    rng = np.random.default_rng(0)
    return lambda rows: rng.uniform(-1, 1, (len(rows), *batch.action_space.shape))


def original_policy(reference, body):
    """A controller of TeachMyAgent's authors. It expects Parkour's observation."""
    data = np.load(reference / "walkers_policies.npz")
    layers = [[data[f"{body}_{kind}{i}"].astype("f4") for kind in "Wb"] for i in (1, 2, 3)]

    def act(rows):
        if rows.shape[1] < len(layers[0][0]):
            rows = np.pad(np.insert(rows, [4, 4], 0, axis=1), ((0, 0), (0, 10)))
        for weights, bias in layers[:2]:
            rows = np.maximum(rows @ weights + bias, 0)
        return np.tanh(rows @ layers[2][0] + layers[2][1])

    return act


def own_policy(body):
    """The actor after 3M steps under Random on `baseline`, and how long it holds an action."""
    data = {k.removeprefix(f"{body}."): v.astype("f4") for k, v in np.load(OWN_POLICIES).items()}

    def act(rows):
        rows = np.clip((rows - data["mean"]) / data["deviation"], -10, 10)
        for layer in range(2):
            rows = np.tanh(rows @ data[f"weights{layer}"] + data[f"bias{layer}"])
        return rows @ data["weights2"] + data["bias2"]

    return act, int(data["repeat"])


def on_both_engines(body, tasks, make_policy, repeat=1, max_steps=2000):
    batches = [StumpTracks(len(tasks), body=body, engine=e, max_steps=max_steps) for e in ENGINES]
    return [mean_and_error(play(batch, tasks, make_policy(batch), repeat)) for batch in batches]


def same_task(params, count=EPISODES):
    return [Task(np.array(params, float), seed) for seed in range(count)]


def with_random_actions(body):
    return on_both_engines(body, same_task((1, 3)), random_policy, max_steps=200)


def with_original_policy(reference, body):
    policy = original_policy(reference, body)
    return on_both_engines(body, same_task(TRAINED_TASKS[body]), lambda _: policy, max_steps=1200)


def with_own_policy(body):
    policy, repeat = own_policy(body)
    points = np.random.default_rng(0).uniform(0, (3, 6), (EPISODES, 2))
    tasks = [Task(point, seed) for seed, point in enumerate(points)]
    return on_both_engines(body, tasks, lambda _: policy, repeat, max_steps=600)


def parkour_controller(reference, body, engine):
    """Our (means, standard errors) on the original's test set, and the original's."""
    cases = json.loads((reference / "walkers_statistics.json").read_text())
    (case,) = (each for each in cases if (each["env"], each["body"]) == ("parkour", body))
    rows = np.loadtxt(reference / case["test_set"], delimiter=",", skiprows=1)[
        :: case["row_stride"]
    ]
    batch = Parkour(len(rows), body, engine=engine, teachmyagent=reference / "teachmyagent_files")
    tasks = [Task(row, seed) for seed, row in enumerate(rows)]
    figures = ("return", "length", "final_x")
    theirs = [np.array([case[f"{kind}_{name}"] for name in figures]) for kind in ("mean", "se")]
    return mean_and_error(play(batch, tasks, original_policy(reference, body))), theirs


def one_step_errors(body, make_policy, steps, task=(1.5, 2)):
    """Box2D leads, and before each step lanes is given its poses and velocities.

    Returns the largest error over all parts of (position or angle, velocity or spin), by phase.
    """
    leader, follower = (StumpTracks(WIDTH, body=body, engine=engine) for engine in ENGINES)
    policy, once, everyone = make_policy(leader), np.ones(WIDTH, int), np.ones(WIDTH, bool)
    errors = {"in flight": [], "in contact": [], "at impact": []}
    ended, seeds = range(WIDTH), iter(range(10**6))
    for _ in range(steps):
        tasks = [Task(np.array(task, float), next(seeds)) for _ in ended]
        for batch in (leader, follower):
            batch.start(ended, tasks)
        worlds = follower.engine.worlds
        parts = worlds.parts[0, :-1]
        centres = [
            [(*p.worldCenter, p.angle, *p.linearVelocity, p.angularVelocity) for p in world.parts]
            for world in leader.engine.worlds.values()
        ]
        names = ("x", "y", "angle", "vx", "vy", "spin")
        for name, values in zip(names, np.transpose(centres), strict=True):
            parts[name] = values
        parts["cos"], parts["sin"] = np.cos(parts["angle"]), np.sin(parts["angle"])

        actions = policy(leader.observations)
        outcome, _ = leader.step(actions, once), follower.step(actions, once)
        for batch in (leader, follower):
            batch.engine.reading_parts(everyone)()
        gaps = np.abs(leader.engine.part_states - follower.engine.part_states)
        live = np.arange(worlds.pairs.shape[2]) < worlds.vicinities["count"][..., None]
        touching = (live & (worlds.pairs["count"] > 0)).any(axis=(1, 2))
        struck = (live & (worlds.pairs["impacts"] > 0)).any(axis=(1, 2))
        for slot, gap in enumerate(gaps):
            phase = "at impact" if struck[slot] else "in contact" if touching[slot] else "in flight"
            errors[phase].append((gap[:, :3].max(), gap[:, 3:6].max()))
        ended = (outcome.terminated | outcome.truncated).nonzero()[0].tolist()
    return {phase: np.array(rows) for phase, rows in errors.items()}


def _show(label, first, second):
    pairs = [f"{a:.1f} / {b:.1f}" for a, b in zip(first[0], second[0], strict=True)]
    print(label, *pairs, f"{distance_in_errors(first, second).max():.2f} SE", sep=" | ", flush=True)


def _print_figures():
    for phase, rows in one_step_errors(
        "old_classic_bipedal", lambda _: own_policy("old_classic_bipedal")[0], 2000
    ).items():
        print(phase, len(rows), *(f"{x:.0e}" for x in np.percentile(rows, [50, 99], axis=0).T.flat))
    for body in BODIES:
        _show(f"{body}, random", *with_random_actions(body))
    for body in TRAINED_TASKS:
        _show(f"{body}, our policy", *with_own_policy(body))
    if folder := os.environ.get("TEACHBENCH_REFERENCE"):
        for body in TRAINED_TASKS:
            _show(f"{body}, original policy", *with_original_policy(Path(folder), body))
        for body in (*TRAINED_TASKS, "fish", "climbing_profile_chimpanzee"):
            for engine in ENGINES:
                _show(f"Parkour {body}, {engine}", *parkour_controller(Path(folder), body, engine))


if __name__ == "__main__":
    _print_figures()
