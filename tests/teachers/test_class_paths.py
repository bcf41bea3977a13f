"""Users' pickles name a class by its module, so a release's paths must lead to it for good."""

import pickle

import pytest

RELEASE_1_CLASSES = {
    "accel": "Accel",
    "adarft": "AdaRft",
    "adr": "Probe Adr",
    "again": "Inherited In Again",
    "alp_gmm": "ProgressHistory AlpGmm",
    "balanced_filter": "BalancedFilter",
    "base": "Knowledge Services Teacher",
    "box": "BoxTeacher",
    "classroom": "Graduate Classroom",
    "clutr": "Clutr _Network LatentDesigner",
    "covar_gmm": "CovarGmm",
    "currot": "ReturnModel SuccessBuffer Currot",
    "dump": "Dump",
    "flow": "Dense Coupling Flow",
    "gaussian": "Gaussian",
    "gmm": "Origin GmmTeacher",
    "goal_gan": "Trial GoalGan",
    "history": "History",
    "jump_start": "JumpStart",
    "lessons": "Fit Lesson Syllabus",
    "magellan": "Magellan",
    "minimax": "Minimax",
    "mixture": "Mixture",
    "oracle": "Position Oracle",
    "paired": "Paired",
    "perceptron": "Perceptron",
    "plr": "Plr RobustPlr",
    "pool.catalogue": "Catalogue",
    "pool.competence": "Competence",
    "pool.ladder": "Ladder",
    "pool.ranking": "RankingTeacher",
    "regret.adversary": "Designing Adversary",
    "regret.buffer": "Level LevelBuffer",
    "regret.designer": "Designer _Network StepwiseDesigner",
    "regret.drafting": "Designable BinnedBox",
    "regret.replay": "Replay",
    "regret.vae": "Shape Language LevelVae",
    "repaired": "Repaired",
    "reverse": "Reverse",
    "riac": "Region Riac",
    "setter_solver": "Request SetterSolver",
    "sfl": "Sfl",
    "spdl": "Draw Spdl",
    "staged": "Staged",
    "tscl": "Tscl",
    "uniform": "Random",
}
RELEASE_2_CLASSES = {
    "common.flow": "Flow",
    "common.gaussian": "Gaussian",
    "common.history": "History",
    "common.kernel_regression": "ReturnModel",
    "common.mixture": "Mixture",
    "common.neighbours": "IndexedHistory",
    "common.perceptron": "Perceptron",
    "common.pool.catalogue": "Catalogue",
    "common.pool.competence": "Competence",
    "common.pool.ladder": "Ladder",
    "common.pool.mastery": "Retrospect HardestFirst OwnStages",
    "common.pool.syllabus": "Lesson",
    "common.regret.buffer": "Level LevelBuffer",
    "common.regret.replay": "Replay",
    "common.survey": "Survey",
    "traced": "Difficulties",
}
RENAMED = {
    "Probe": "BoundarySample",
    "Catalogue": "TaskTable",
    "Ladder": "StageSchedule",
    "Survey": "EvaluationRound",
}
CLASSES = RELEASE_1_CLASSES | RELEASE_2_CLASSES
PATHS = [f"{module}.{name}" for module, names in CLASSES.items() for name in names.split()]


@pytest.mark.parametrize("path", PATHS)
def test_pickle_finds_every_class_of_a_release(path):
    module, _, name = path.rpartition(".")
    found = pickle.loads(f"cteachbench.teachers.{module}\n{name}\n.".encode())
    assert found.__name__ == RENAMED.get(name, name)
    assert pickle.loads(pickle.dumps(found)) is found
