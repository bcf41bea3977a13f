"""The lasting names of what is built in. Parts stand in the order in which they are shown."""

from teachbench.registry import Registry

TEACHERS = Registry(
    "teacher",
    {
        "random": "teachbench.teachers.uniform:Random",
        "alp-gmm": "teachbench.teachers.alp_gmm:AlpGmm",
        "covar-gmm": "teachbench.teachers.covar_gmm:CovarGmm",
        "riac": "teachbench.teachers.riac:Riac",
        "adr": "teachbench.teachers.adr:Adr",
        "spdl": "teachbench.teachers.spdl:Spdl",
        "goal-gan": "teachbench.teachers.goal_gan:GoalGan",
        "setter-solver": "teachbench.teachers.setter_solver:SetterSolver",
        "oracle": "teachbench.teachers.oracle:Oracle",
        "currot": "teachbench.teachers.currot:Currot",
        "plr": "teachbench.teachers.plr:Plr",
        "robust-plr": "teachbench.teachers.plr:RobustPlr",
        "accel": "teachbench.teachers.accel:Accel",
        "sfl": "teachbench.teachers.sfl:Sfl",
        "minimax": "teachbench.teachers.minimax:Minimax",
        "paired": "teachbench.teachers.paired:Paired",
        "repaired": "teachbench.teachers.repaired:Repaired",
        "clutr": "teachbench.teachers.clutr:Clutr",
        "again": "teachbench.teachers.again:Again",
        "in": "teachbench.teachers.again:In",
        "dump": "teachbench.teachers.dump:Dump",
        "adarft": "teachbench.teachers.adarft:AdaRft",
        "balanced-filter": "teachbench.teachers.balanced_filter:BalancedFilter",
        "tscl": "teachbench.teachers.tscl:Tscl",
        "magellan": "teachbench.teachers.magellan:Magellan",
        "staged": "teachbench.teachers.staged:Staged",
        "reverse": "teachbench.teachers.reverse:Reverse",
        "jump-start": "teachbench.teachers.jump_start:JumpStart",
        "control": "teachbench.teachers.control:Control",
        "procurl": "teachbench.teachers.procurl:Procurl",
        "ncc": "teachbench.teachers.ncc:Ncc",
        "traced": "teachbench.teachers.traced:Traced",
        "learning-progress": "teachbench.teachers.learning_progress:LearningProgress",
        "omni": "teachbench.teachers.omni:Omni",
        "eva": "teachbench.teachers.eva:Eva",
        "webrl": "teachbench.teachers.webrl:WebRl",
        "reinforce-ada": "teachbench.teachers.reinforce_ada:ReinforceAda",
        "annealing": "teachbench.teachers.annealing:Annealing",
        "sensitivity": "teachbench.teachers.sensitivity:Sensitivity",
        "snapshot": "teachbench.teachers.snapshot:Snapshot",
        "failure-replay": "teachbench.teachers.failure_replay:FailureReplay",
        "adaptive-starts": "teachbench.teachers.adaptive_starts:AdaptiveStarts",
        "nurl": "teachbench.teachers.nurl:Nurl",
        "ascent": "teachbench.teachers.ascent:Ascent",
    },
    aliases={"self-paced": "spdl"},
    plugin_group="teachbench.teachers",
)

STUDENTS = Registry(
    "student",
    {
        "ppo": "teachbench.students.ppo:PPO",
        "sac": "teachbench.students.sac.student:SAC",
        "sb3-ppo": "teachbench.students.sb3:Sb3Ppo",
        "sb3-sac": "teachbench.students.sb3:Sb3Sac",
        "simulated": "teachbench.students.simulated:Simulated",
    },
)

PROFILES = Registry(
    "profile",
    {
        "baseline": "teachbench.benchmarks.profiles.stumps:baseline",
        "mostly-unfeasible": "teachbench.benchmarks.profiles.stumps:mostly_unfeasible",
        "mostly-trivial": "teachbench.benchmarks.profiles.stumps:mostly_trivial",
        "forgetting": "teachbench.benchmarks.profiles.stumps:forgetting",
        "rugged": "teachbench.benchmarks.profiles.stumps:rugged",
        "diverse": "teachbench.benchmarks.profiles.stumps:diverse",
        "hexagon": "teachbench.benchmarks.profiles.stumps:hexagon",
        "hardcore": "teachbench.benchmarks.profiles.hardcore:hardcore",
        "parkour-walker": "teachbench.benchmarks.profiles.parkour:walker",
        "parkour-fish": "teachbench.benchmarks.profiles.parkour:fish",
        "parkour-climber": "teachbench.benchmarks.profiles.parkour:climber",
        "maze": "teachbench.benchmarks.profiles.maze:maze",
        "toy": "teachbench.benchmarks.profiles.toy:toy",
        "classroom-toy": "teachbench.benchmarks.profiles.meta:classroom_toy",
        "gap-track": "teachbench.benchmarks.profiles.meta:gap_track",
        "obstacle-course": "teachbench.benchmarks.profiles.hardcore:obstacle_course",
        "maze-60": "teachbench.benchmarks.profiles.hard_mazes:maze_60",
        "maze-keys": "teachbench.benchmarks.profiles.hard_mazes:maze_keys",
    },
)

REGISTRIES = {registry.kind: registry for registry in (TEACHERS, STUDENTS, PROFILES)}

RECORDS = {
    "knowledge": "teachbench.knowledge:Knowledge",
    "task": "teachbench.tasks:Task",
    "estimates": "teachbench.tasks:Estimates",
    "episode": "teachbench.tasks:Episode",
    "integer": "teachbench.scales:Integer",
    "log uniform": "teachbench.scales:LogUniform",
    "choice": "teachbench.scales:Choice",
    "fit": "teachbench.teachers.common.lessons:Fit",
    "lesson": "teachbench.teachers.common.lessons:Lesson",
    "mixture": "teachbench.teachers.common.mixture:Mixture",
    "level": "teachbench.teachers.common.regret.buffer:Level",
    "visit": "teachbench.teachers.reinforce_ada:Visit",
}
"""The dataclasses that state may hold. `state.record` adds a teacher's own as it is imported."""
