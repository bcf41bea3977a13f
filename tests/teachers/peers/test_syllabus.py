"""Learning progress, OMNI and SFL beside Syllabus, on the same outcomes. Run `make peers`."""

from collections import Counter
from importlib import import_module
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from teachers.pool.pupils import LINE, Prober, ended, told

import teachbench as tb
from teachbench.teachers.parts import learnability

curricula = pytest.importorskip("syllabus.curricula", reason="needs Syllabus: run `make peers`")
DiscreteTaskSpace = import_module("syllabus.task_space").DiscreteTaskSpace
torch = import_module("torch")

pytestmark = pytest.mark.filterwarnings("ignore:Tasks .* very high success", "ignore:Failed to log")

ARMS, ROUNDS, ATTEMPTS = 8, 16, 16
POOL = tb.PoolSpace(range(ARMS), groups=list("abcdefgh"))


def history(seed):
    """(ROUNDS, ARMS) numbers of successes. Arm 0 has none, and no two in a round are equal."""
    rng = np.random.default_rng(seed)
    return np.array([[0, *1 + rng.permutation(ATTEMPTS)[: ARMS - 1]] for _ in range(ROUNDS)])


def evaluator_of(rounds):
    """Gives Syllabus one round's success rates at each evaluation."""
    return Mock(evaluate_agent=Mock(side_effect=[([], rates, rates, None) for rates in rounds]))


def measured(curriculum):
    """Have Syllabus measure, and read the probabilities that it logs.

    Its `sample` raises an error with the NumPy that we need.
    """
    curriculum.eval_and_update()
    logs = dict(curriculum.log_metrics(Mock(), [], 0, -1))
    return np.array([logs[f"curriculum/{arm}_prob"] for arm in curriculum.task_space.tasks])


def probed(teacher, wins):
    """Yield our probabilities after each round of probes."""
    teacher.services = services = Prober(None, budget=2**20)
    for number, row in enumerate(wins):
        outcomes = [iter(np.arange(ATTEMPTS) < count) for count in row]
        services.outcome = lambda task, outcomes=outcomes: next(outcomes[task.params])
        services.steps = number * services.budget // ROUNDS
        teacher.sample()
        yield teacher.snapshot()["probabilities"]


def assert_agree_on_probes(name, curriculum, wins, ours=None, **theirs):
    teacher = told(name, POOL, measurements=ROUNDS, attempts=ATTEMPTS, **ours or {})
    evaluator = evaluator_of(torch.tensor(wins / ATTEMPTS))
    peer = curriculum(evaluator, DiscreteTaskSpace(ARMS), eval_interval=1, **theirs)
    for probabilities in probed(teacher, wins):
        np.testing.assert_allclose(probabilities, measured(peer), atol=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_learning_progress_agrees_at_both_defaults(seed):
    assert_agree_on_probes("learning-progress", curricula.LearningProgress, history(seed))


def test_learning_progress_agrees_at_other_settings():
    ours, theirs = {"learning_rate": 0.4, "theta": 0.3}, {"ema_alpha": 0.4, "p_theta": 0.3}
    assert_agree_on_probes(
        "learning-progress", curricula.LearningProgress, history(0), ours, **theirs
    )


def test_learning_progress_agrees_before_any_success_and_after_forgetting():
    wins = history(0)
    wins[:3] = wins[8:, 1] = wins[-2:] = 0
    assert_agree_on_probes("learning-progress", curricula.LearningProgress, wins)


@pytest.mark.parametrize("seed", range(5))
def test_omni_agrees_on_a_random_table(seed):
    interesting = (np.random.default_rng(seed).random((ARMS, ARMS)) < 0.7) | np.eye(
        ARMS, dtype=bool
    )
    rows = [
        f"{POOL.groups[a]},{POOL.groups[b]},{is_so}"
        for (a, b), is_so in np.ndenumerate(interesting)
    ]
    Path("table.csv").write_text("\n".join(["mastered,task,interesting", *rows]))
    table = {arm: dict(enumerate(row)) for arm, row in enumerate(interesting.tolist())}
    ours = {"table": "table.csv"}
    assert_agree_on_probes("omni", curricula.OMNI, history(seed), ours, interestingness=table)


class Online:
    """Both online forms, which learn from training episodes."""

    def __init__(self):
        self.ours = told("learning-progress", POOL, probe=False, horizon=1, measurements=1)
        self.theirs = curricula.OnlineLearningProgress(
            DiscreteTaskSpace(ARMS), update_interval=10**6
        )

    def round(self, wins):
        """Report each arm's episodes, and return our probabilities and theirs."""
        for arm, count in wins.items():
            for is_won in np.arange(ATTEMPTS) < count:
                self.ours.update(ended(self.ours.pull(arm), is_won))
                self.theirs.update_task_progress(arm, float(is_won))
        self.ours.sample()
        return self.ours.snapshot()["probabilities"], measured(self.theirs)


@pytest.mark.parametrize("seed", range(5))
def test_online_learning_progress_agrees_while_every_arm_is_played(seed):
    online = Online()
    for row in history(seed):
        np.testing.assert_allclose(*online.round(dict(enumerate(row))), atol=1e-8)


def test_only_they_count_an_arm_that_was_not_played_as_failed():
    skipping, failing = Online(), Online()
    *earlier, last = (dict(enumerate(row)) for row in history(0))
    for wins in earlier:
        skipping.round(wins)
        failing.round(wins)
    ours, theirs = skipping.round({arm: count for arm, count in last.items() if arm != 3})
    np.testing.assert_allclose(theirs, failing.round(last | {3: 0})[0], atol=1e-8)
    assert abs(ours[3] - theirs[3]) > 0.01


def learnable(rates, **settings):
    space = DiscreteTaskSpace(len(rates))
    return measured(
        curricula.Learnability(evaluator_of([rates]), space, eval_interval=1, **settings)
    )


def test_the_learnability_scores_are_in_the_same_proportions():
    wins = np.arange(ATTEMPTS + 1)
    visits = [[ended(tb.Task(0), turn < count) for turn in range(ATTEMPTS)] for count in wins]
    scores = np.array([learnability(visit) for visit in visits])
    np.testing.assert_allclose(scores / scores.sum(), learnable(wins / ATTEMPTS, sampling="dist"))


@pytest.mark.parametrize("seed", range(3))
def test_sfl_keeps_the_same_levels_and_replays_them_as_often(seed):
    """Our other draws are fresh levels. Theirs are spread over the candidates."""
    rng, count, attempts = np.random.default_rng(seed), 40, 80
    wins = rng.permutation(count)  # No two are equally far from a half, on whichever side.
    wins = np.where(rng.random(count) < 0.5, wins, attempts - wins)
    outcomes = iter((np.arange(attempts) < wins[:, None]).flat)
    teacher, candidates = told("sfl", LINE, seed, candidates=count, attempts=attempts), {}

    def outcome(task):
        candidates[task] = None
        return next(outcomes)

    teacher.services = Prober(outcome)
    draws = Counter(teacher.sample() for _ in range(10_000))
    ours = np.array([draws[task] / draws.total() for task in candidates])
    theirs = learnable(wins / attempts, topk=4, learnable_prob=0.5)
    theirs -= theirs.min()
    assert (ours > 0).tolist() == (theirs > 0).tolist()
    np.testing.assert_allclose(ours, theirs, atol=0.012)
