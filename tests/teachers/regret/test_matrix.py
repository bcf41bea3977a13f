"""Every teacher on every kind of environment."""

import pandas as pd
import pytest
from benchmarks.runs import small_run, train

from teachbench.benchmarks.training.pairing import Refusal
from teachbench.names import TEACHERS
from teachbench.settings import resolve_settings
from teachbench.teachers import teacher_class

STEPS = {"toy": 100, "mostly-unfeasible": 3000, "maze": 1500}
# A default set would outlast these runs.
SETTINGS = {"eva": {"size": 4, "plays": 2}, "webrl": {"size": 2, "plays": 1}}
NO_PROBES = "without learning, which a simulated learner cannot"
NO_FORCE = "holds a walker up by a force, which this environment cannot"
NO_MAZE = dict.fromkeys(("cells", "drafts"), "a maze's cells, which this environment lacks")
# By profile, each requirement that it cannot meet. The first that a teacher has is the reason.
UNMET = {
    "toy": {
        **NO_MAZE,
        "probe": NO_PROBES,
        "rival": NO_PROBES,
        "values": "critic's advantages, which simulated cannot supply",
        "start": "part of the way, which this environment cannot",
        "assistance": NO_FORCE,
        "guide": "an episode is one step",
    },
    "mostly-unfeasible": {"guide": "needs teacher.guide", **NO_MAZE},
    "maze": {
        "positions": "positions along a track, which this environment lacks",
        "assistance": NO_FORCE,
    },
}
UNMET_ANYWHERE = {"table": "needs teacher.table", "classroom": "needs teacher.classroom"}


def reason_to_refuse(profile, teacher):
    cls = teacher_class(teacher)
    needs = cls.requirements(resolve_settings(cls, {}, "teacher"))
    unmet = UNMET[profile] | UNMET_ANYWHERE
    return next((reason for need, reason in unmet.items() if need in needs), None)


def check_run(run, folder):
    curriculum = train(run, folder).curriculum
    assert curriculum.steps == run.config.steps
    assert curriculum.trained_steps > run.config.steps / 5
    lengths = pd.read_csv(folder / "episodes.csv").groupby("role").length.sum()
    in_play = curriculum.player.lengths.sum()
    needs = set(run.config.requirements())
    if "guide_values" in needs:  # The solver's demonstrations are scouting, and are no episodes.
        assert lengths["train"] + in_play == curriculum.trained_steps < curriculum.steps
        return
    if "guide" in needs:  # The guide's steps, within training episodes, count as scouting.
        assert lengths["train"] + in_play == curriculum.steps > curriculum.trained_steps
        return
    assert lengths.get("train", 0) + in_play == curriculum.trained_steps
    assert (curriculum.scouting_steps > 0) == bool(needs & {"probe", "rival", "drafts"})
    if "rival" not in needs:
        assert lengths.get("probe", 0) == curriculum.scouting_steps


@pytest.mark.parametrize("teacher", TEACHERS.entries)
@pytest.mark.parametrize("profile", STEPS)
def test_a_teacher_runs_or_is_refused_with_the_reason(profile, teacher, tmp_path):
    if reason := reason_to_refuse(profile, teacher):
        with pytest.raises(Refusal, match=reason):
            small_run(profile, teacher, STEPS[profile])
    else:
        settings = SETTINGS.get(teacher, {})
        check_run(small_run(profile, teacher, STEPS[profile], teacher_settings=settings), tmp_path)


@pytest.mark.parametrize(
    ("profile", "score"),
    [("toy", "learnability"), *(("maze", score) for score in ("l1", "maxmc", "mna"))],
)
def test_plr_runs_with_every_score(profile, score, tmp_path):
    run = small_run(profile, "plr", STEPS[profile], teacher_settings={"score": score})
    check_run(run, tmp_path)
    assert len(run.teacher.replay.buffer) > 10


@pytest.mark.parametrize("teacher", ["plr", "robust-plr", "accel", "traced"])
@pytest.mark.parametrize(("profile", "score"), [("maze", "mna"), ("mostly-unfeasible", "pvl")])
def test_the_laptop_preset_scores_mazes_and_boxes_differently(teacher, profile, score):
    run = small_run(profile, teacher, 100, teacher_settings={"preset": "laptop"})
    assert run.teacher.replay.score == score


@pytest.mark.parametrize("teacher", ["accel", "repaired"])
def test_value_scores_work_with_sb3_ppo(teacher, tmp_path):
    run = small_run("maze", teacher, 1500, "sb3-ppo")
    check_run(run, tmp_path)
    assert run.teacher.replay.buffer.scores.max() > 0.01


@pytest.mark.parametrize("student", ["sac", "sb3-sac"])
def test_value_scores_are_refused_without_an_on_policy_critic(student):
    with pytest.raises(Refusal, match=f"advantages, which {student} cannot supply"):
        small_run("mostly-unfeasible", "accel", 1000, student)
