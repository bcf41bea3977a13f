"""Results folders with chosen scores, written without training anything."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd

from teachbench.migrations.defaults import FORMER_DEFAULTS
from teachbench.settings import declared_settings
from teachbench.storage import store
from teachbench.teachers import teacher_class

FIXED_SCORES = Path(__file__).with_name("fixed_scores")
"""Real scores that never change: 47 teachers on version 1 of stumps, with five seeds."""
NASTY = '=<script>alert("x")</script> it\'s $\\frac_a$ & b|c'
GRIDS = ("#####/#>..#/#..G#/#####", "#####/#>#.#/#.#G#/#####")


def _tasks(points, maze):
    if not maze:
        return {f"task.x{index}": column for index, column in enumerate(points.T)}
    blocked = points[:, 0] > 0.5
    return {
        "task.grid": [GRIDS[int(flag)] for flag in blocked],
        "task.walls": 2 * blocked,
        "task.path_length": np.where(blocked, -1, 3),
        "task.solvable": ~blocked,
    }


def todays_defaults(teacher):
    """Without the settings whose defaults have changed, a run would pass for an old one."""
    if teacher not in FORMER_DEFAULTS:
        return {}
    declared = declared_settings(teacher_class(teacher))
    return {key: declared[key].default for key in FORMER_DEFAULTS[teacher]}


def write_run(
    root,
    teacher="random",
    seed=0,
    score=50,
    *,
    state="finished",
    levels=("no", "low", "high"),
    pooled_over=(),
    dims=2,
    maze=False,
    scouting=0.0,
    gap=0,
    measures=None,
    tables=True,
    later_defaults=None,
    control=False,
    scripts=None,
    diagnostics=False,
    **changes,
):
    """A run whose curve rises evenly to `score`, and whose tasks climb the first dimension."""
    config = {
        "profile": "maze" if maze else "baseline",
        "profile_version": 1,
        "profile_settings": {"body": "biped"},
        "teacher": teacher,
        "teacher_settings": todays_defaults(teacher),
        "student": "ppo",
        "student_settings": {"hidden": [64, 64]},
        "knowledge": levels[0],
        "engine": "lanes",
        "seed": seed,
        "steps": 4000,
        "evaluations": 4,
        "smoke": False,
        "sources": {},
    } | changes
    identity = hashlib.sha256(json.dumps(config, sort_keys=True).encode()).hexdigest()[:10]
    folder = root / store.run_name(config["profile"], teacher, config["student"], seed, identity)
    folder.mkdir(parents=True)
    names = [f"x{index}" for index in range(dims)]
    box = {"kind": "box", "names": names, "low": [0] * dims, "high": [1] * dims}
    description = {
        "format_version": 1,
        "config": config,
        "knowledge_levels": levels,
        "space": {"kind": "maze"} if maze else box,
        "success_threshold": 0.5,
        "pooled_over": pooled_over,
    }
    later = {"later_defaults": later_defaults, "control": control}
    description |= {key: value for key, value in later.items() if value}
    (folder / store.RUN).write_text(json.dumps(description))
    if state == "failed":
        (folder / store.FAILURE).write_text(json.dumps({"reason": "the loss went <b>NaN</b>"}))
    if state == "interrupted":
        (folder / store.LOG).touch()
    if state != "finished":
        return folder

    budget, count = config["steps"], config["evaluations"]
    curve = [
        {
            "steps": budget * number // count,
            "trained_steps": round((1 - scouting) * budget * number / count),
            "score": score * number / count,
            "mean_return": 0.0,
        }
        for number in range(1, count + 1)
    ]
    result = {"training_engine_score": score - gap, "curve": curve, "measures": measures or {}}
    result |= {"scripts": scripts} if scripts else {}
    (folder / store.RESULT).write_text(json.dumps(curve[-1] | result | {"cpu_seconds": 1.0}))
    if diagnostics:
        numbers = {"student.entropy": seed, "teacher.size": score, "episode_steps": 10}
        numbers |= {"share.mastered": 0.25, "share.failed": 0.75, "tag.replay": 0.5}
        rows = [(point["steps"], *pair) for point in curve for pair in numbers.items()]
        table = pd.DataFrame(rows, columns=["step", "name", "value"])
        table.to_csv(folder / store.DIAGNOSTICS, index=False)
    if tables:
        _write_tables(folder, config, score, gap, dims, maze, scouting)
    return folder


def _write_tables(folder, config, score, gap, dims, maze, scouting):
    rng, budget = np.random.default_rng(config["seed"]), config["steps"]
    steps = np.linspace(budget / 200, budget, 200).astype(int)
    points = rng.random((200, dims))
    if config["teacher"] != "random":
        points[:, 0] = (steps - 1) / budget
    roles = np.where(rng.random(200) < scouting, "probe", "train")
    points[roles == "probe", 0] = 0.999
    episodes = {"step": steps, "role": roles, "return": 0.0, "length": 20, "seed": 0}
    pd.DataFrame(episodes | _tasks(points, maze)).to_csv(folder / store.EPISODES, index=False)

    index = np.arange(100)
    points = np.random.default_rng(0).random((100, dims))
    if dims == 2:
        points = np.column_stack([index // 10, index % 10]) / 9
    blocks = [
        {
            "step": budget,
            "engine": engine,
            "test_task": index,
            "group": np.where(index < 50, "rooms", "NA") if maze else "",
            "return": (index < mastered).astype(float),
            "length": 20,
            "seed": index,
        }
        | _tasks(points, maze)
        for engine, mastered in ((config["engine"], score - gap), ("box2d", score))
    ]
    pd.concat(map(pd.DataFrame, blocks)).to_csv(folder / store.EVALUATIONS, index=False)


def write_seeds(root, teacher, scores, **options):
    return [write_run(root, teacher, seed, score, **options) for seed, score in enumerate(scores)]
