"""What the regret-based teachers did in maze runs, and what a designer does to fixed students."""

import argparse
import json
from collections import deque
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch

import teachbench as tb
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.storage import store
from teachbench.teachers.common.regret.scores import positive_value_loss, regret


def read_episodes(folder):
    episodes = pd.read_csv(folder / store.EPISODES).rename(columns=lambda c: c.split(".")[-1])
    episodes["success"] = episodes["return"] > 0
    return episodes


def levels(folder):
    """The levels trained on, by fifth of the run."""
    trained = read_episodes(folder).query("role == 'train'").copy()
    trained["path_length"] = trained.path_length.where(trained.solvable == 1)
    fifths = trained.groupby(np.ceil(5 * trained.step / trained.step.max()).astype(int))
    print(fifths[["walls", "path_length", "solvable", "success"]].mean().round(2))


def unselected(lines=500):
    """Solvable levels' paths on `maze-60` after so many mutations, with nothing selected."""
    space, rng = configure("maze-60", "accel").make_profile().space, np.random.default_rng(0)
    rows = []
    for start in space.simplest, space.sample:
        tasks = [start(rng) for _ in range(lines)]
        for generation in range(201):
            if generation in (0, 5, 10, 20, 50, 100, 200):
                found = pd.DataFrame(map(space.columns, tasks)).query("solvable == 1")
                means = found[["walls", "path_length"]].mean().round(1).to_dict()
                rows.append({"start": start.__name__, "generation": generation} | means)
            tasks = [space.mutate(task, rng) for task in tasks]
    print(pd.DataFrame(rows).to_string(index=False))


def critic(steps=2_000_000):
    """Episodes' positive value loss as PLR gets it, and by the critic of two updates before."""
    for profile in "maze-60", "obstacle-course":
        settings = {"profile.validation": True}
        run = Run(configure(profile, "plr", profile_version=1, seed=100, settings=settings))
        student, curriculum, pairs = run.student, run.curriculum, []
        policies = deque(maxlen=3)

        def appraise(trajectories, student=student, policies=policies, pairs=pairs):
            now = student.appraise(trajectories)
            if len(policies) == policies.maxlen:
                present = student.get_policy()
                student.set_policy(policies[0])
                pairs += zip(student.appraise(trajectories), now, strict=True)
                student.set_policy(present)
            return now

        def remember(student=student, policies=policies):
            policies.append(student.get_policy())

        curriculum.report_with(appraise, False)
        with TemporaryDirectory() as folder:
            run.write_to(Path(folder))
            run.train(steps / run.config.steps, remember)
        scores = pd.DataFrame([map(positive_value_loss, pair) for pair in pairs[len(pairs) // 2 :]])
        print(f"{profile}: rank correlation {scores.corr('spearman').iloc[0, 1]:.2f}")


def buffers(folder):
    """SFL's buffers, measured afresh: by each level's first four training episodes."""
    slots = json.loads((folder / store.RUN).read_text())["config"]["student_settings"]["n_envs"]
    trained = read_episodes(folder).query("role == 'train'")
    trained = trained.assign(step=trained.step - slots * trained.length).sort_values("step")
    searches = pd.read_json(folder / store.SNAPSHOTS, lines=True)
    rows = []
    for search, end in zip(searches.itertuples(), [*searches.step[1:], np.inf], strict=True):
        period = trained[trained.step.between(search.step, end)]
        kept = period.seed.isin(search.snapshot["seeds"])
        first = period[kept].groupby("seed").head(4)
        rates = np.array(search.snapshot["success_rates"])
        rows.append(
            {
                "step": search.step,
                "levels": len(rates),
                "mixed outcomes": np.mean((rates > 0) & (rates < 1)),
                "success at search": rates.mean(),
                "success afresh": first.success.mean(),
                "on new levels": period[~kept & (period.step <= first.step.max())].success.mean(),
            }
        )
    print(pd.DataFrame(rows).round(2).to_string(index=False))


def fixed_student(folder, seed):
    """Returns on levels, twice each, of a run's final student, or of an untrained one."""
    run = Run(configure("maze", "random", seed=seed))
    if folder:
        run.student.set_policy(dict(np.load(folder / store.POLICY)))
    policy = run.student.policy(np.random.default_rng(seed), explore=True)

    def play(tasks):
        episodes = run.curriculum.player.play(policy, [*tasks, *tasks], run.student.action_repeat)
        return np.reshape([episode.total_reward for episode in episodes], (2, -1)).T.tolist()

    return play


def designer(antagonist, protagonist=None, rounds=60):
    """PAIRED's designer against two students that do not learn, beside random levels."""
    rival, student = fixed_student(antagonist, 1), fixed_student(protagonist, 2)
    teacher = tb.make_teacher("paired", configure("maze", "paired").make_profile().space)

    def regrets(tasks):
        return list(map(regret, rival(tasks), student(tasks)))

    def report(name, tasks):
        found = regrets(tasks)
        print(f"{name}: regret {np.mean(found):.3f} ± {np.std(found) / len(found) ** 0.5:.3f}")

    medium, rng = teacher.space, np.random.default_rng(0)
    choices = rng.integers(medium.design_cells, size=(512, medium.design_length))
    report("random designer", [medium.design(each, rng) for each in choices])
    for _ in range(rounds):
        teacher.designer.learn(dict(enumerate(regrets(teacher.designer.propose(teacher.batch)))))
    report(f"designer after {rounds} rounds", teacher.designer.propose(512))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "finding", choices=["levels", "unselected", "critic", "buffers", "designer"]
    )
    parser.add_argument("runs", nargs="*", type=Path, help="run folders")
    options = parser.parse_args()
    torch.set_num_threads(1)
    globals()[options.finding](*options.runs)
