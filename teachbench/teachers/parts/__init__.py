"""Public parts from which teachers are built.

A method chooses how tasks are made (editors), measured, scored, remembered (buffers) and drawn
(selection rules). A *visit* is several attempts at one task, which are scored together.
"""

from teachbench.teachers.parts.buffers import Level, LevelBuffer
from teachbench.teachers.parts.editors import Editor, simple_task
from teachbench.teachers.parts.measuring import (
    EvaluationRound,
    ProbeBudget,
    Visits,
    group_by_task,
    probe_visits,
)
from teachbench.teachers.parts.replay import Replay
from teachbench.teachers.parts.scores import (
    Score,
    exact_regret,
    l1_value_loss,
    learnability,
    max_monte_carlo,
    maximised_negative_advantage,
    needs,
    positive_value_loss,
    score_visit,
)
from teachbench.teachers.parts.selection import (
    best_first,
    boltzmann_weights,
    choose_distinct,
    choose_greedily,
    choose_proportionally,
)
from teachbench.teachers.parts.stages import StageSchedule
from teachbench.teachers.parts.tables import TaskTable

__all__ = [
    "Editor",
    "EvaluationRound",
    "Level",
    "LevelBuffer",
    "ProbeBudget",
    "Replay",
    "Score",
    "StageSchedule",
    "TaskTable",
    "Visits",
    "best_first",
    "boltzmann_weights",
    "choose_distinct",
    "choose_greedily",
    "choose_proportionally",
    "exact_regret",
    "group_by_task",
    "l1_value_loss",
    "learnability",
    "max_monte_carlo",
    "maximised_negative_advantage",
    "needs",
    "positive_value_loss",
    "probe_visits",
    "score_visit",
    "simple_task",
]
