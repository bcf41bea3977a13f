"""Outside a run, a teacher that is not told the scale of returns teaches as well, or refuses."""

import numpy as np
import pytest

import teachbench as tb
from teachbench.names import TEACHERS

SCALES = [(0, 1), (0, 500), (-1000, 0)]
LINE = tb.BoxSpace({"x": (0, 1)})
EPISODES = 1000
POOL = {"pool_size": 200}
# Every teacher that a loop of sample and update can drive, with settings for so short a run.
SETTINGS = {
    "alp-gmm": {"fit_period": 50, "max_components": 3},
    "covar-gmm": {"fit_period": 50, "max_components": 3},
    "riac": {"capacity": 50},
    "spdl": {"use_critic": False, "period": 15},
    "goal-gan": {"tasks_per_update": 100, "iterations": 5},
    "setter-solver": {"period": 200, "hidden_size": 8},
    "oracle": {"block": 10},
    "currot": {"particles": 20},
    "plr": {"score": "learnability", "capacity": 16},
    "dump": POOL,
    "adarft": POOL | {"batch": 16},
    "tscl": POOL,
    "magellan": POOL | {"hidden": 8, "batch": 16, "copy_period": 2},
    "staged": POOL | {"window": 16},
    "reverse": {"window": 8},
    "procurl": {"period": 200, "pool_size": 100, "hidden": (8,), "epochs": 5},
    "learning-progress": POOL | {"horizon": EPISODES, "measurements": 10},
    "eva": {"size": 16},
    "annealing": {"horizon": EPISODES},
    "sensitivity": {"horizon": EPISODES, "rows": 8},
    "minimax": {"batch": 8, "level_steps": 16},
}
# They need a student, a guide, an environment or a table. The wrappers report success to them.
NEEDING_MORE = {"probe", "rival", "guide", "classroom", "positions", "test_distribution"}
NEEDING_MORE |= {"cells", "drafts"}
ALONE = [
    name
    for name in TEACHERS.entries
    if name in SETTINGS or not NEEDING_MORE & set(TEACHERS.load(name).requirements({}))
]


def final_skill(teacher, scale, is_graded):
    """Train a learner that gains only from tasks at the edge of its skill."""
    rng, skill, (low, high) = np.random.default_rng(0), 0.1, scale
    for _ in range(EPISODES):
        task = teacher.sample()
        chance = 1 / (1 + np.exp(30 * (task["x"] * (1 - task.start) - skill)))
        share = float(rng.random() < chance)
        if is_graded:
            share = 0.7 * share + 0.3 * rng.random()
        skill += 0.005 * chance * (1 - chance)
        teacher.update(tb.Episode(task=task, total_reward=low + (high - low) * share, length=1))
    return skill


@pytest.mark.parametrize(
    ("scale", "is_graded"), [((0, 1), False), *((scale, True) for scale in SCALES)]
)
@pytest.mark.parametrize("name", ALONE)
def test_a_teacher_that_is_not_told_the_scale_teaches_as_well_or_refuses(name, scale, is_graded):
    def skill(**known):
        knowledge = tb.Knowledge(easy_start=(0,), **known)
        teacher = tb.make_teacher(name, LINE, knowledge=knowledge, **SETTINGS.get(name, {}))
        return final_skill(teacher, scale, is_graded)

    try:
        untold = skill()
    except tb.InputError as refusal:
        assert "knowledge=teachbench.Knowledge(" in str(refusal)
        untold = None
    if untold or scale == (-1000, 0):  # The remedy works, even on the least usual scale.
        told = skill(return_range=scale, success_threshold=sum(scale) / 2)
        assert told > 0.12
        assert untold is None or untold - 0.1 >= 0.8 * (told - 0.1)
