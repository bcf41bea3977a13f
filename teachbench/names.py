"""The lasting names of what is built in. Parts stand in the order in which they are shown."""

from teachbench.registry import Registry

FAMILIES = {
    "baseline": "Baselines",
    "progress": "Learning progress",
    "difficulty": "Intermediate or rising difficulty",
    "replay": "Level replay (unsupervised environment design)",
    "design": "Learned level designers (unsupervised environment design)",
    "prompts": "Prompt selection, from the training of language models",
    "starts": "Start states",
    "meta": "Learning from earlier students (Meta-ACL)",
}
"""The headings under which `teachbench list` shows the teachers."""

_TEACHERS = {
    "random": ("teachbench.teachers.uniform:Random", "baseline"),
    "alp-gmm": ("teachbench.teachers.alp_gmm:AlpGmm", "progress"),
    "covar-gmm": ("teachbench.teachers.covar_gmm:CovarGmm", "progress"),
    "riac": ("teachbench.teachers.riac:Riac", "progress"),
    "adr": ("teachbench.teachers.adr:Adr", "difficulty"),
    "spdl": ("teachbench.teachers.spdl:Spdl", "difficulty"),
    "goal-gan": ("teachbench.teachers.goal_gan:GoalGan", "difficulty"),
    "setter-solver": ("teachbench.teachers.setter_solver:SetterSolver", "difficulty"),
    "oracle": ("teachbench.teachers.oracle:Oracle", "baseline"),
    "currot": ("teachbench.teachers.currot:Currot", "difficulty"),
    "plr": ("teachbench.teachers.plr:Plr", "replay"),
    "robust-plr": ("teachbench.teachers.plr:RobustPlr", "replay"),
    "accel": ("teachbench.teachers.accel:Accel", "replay"),
    "sfl": ("teachbench.teachers.sfl:Sfl", "replay"),
    "minimax": ("teachbench.teachers.minimax:Minimax", "design"),
    "paired": ("teachbench.teachers.paired:Paired", "design"),
    "repaired": ("teachbench.teachers.repaired:Repaired", "design"),
    "clutr": ("teachbench.teachers.clutr:Clutr", "design"),
    "again": ("teachbench.teachers.again:Again", "meta"),
    "in": ("teachbench.teachers.again:In", "meta"),
    "dump": ("teachbench.teachers.dump:Dump", "prompts"),
    "adarft": ("teachbench.teachers.adarft:AdaRft", "prompts"),
    "balanced-filter": ("teachbench.teachers.balanced_filter:BalancedFilter", "prompts"),
    "tscl": ("teachbench.teachers.tscl:Tscl", "progress"),
    "magellan": ("teachbench.teachers.magellan:Magellan", "progress"),
    "staged": ("teachbench.teachers.staged:Staged", "difficulty"),
    "reverse": ("teachbench.teachers.reverse:Reverse", "starts"),
    "jump-start": ("teachbench.teachers.jump_start:JumpStart", "starts"),
    "control": ("teachbench.teachers.control:Control", "baseline"),
    "procurl": ("teachbench.teachers.procurl:Procurl", "difficulty"),
    "ncc": ("teachbench.teachers.ncc:Ncc", "replay"),
    "traced": ("teachbench.teachers.traced:Traced", "replay"),
    "learning-progress": ("teachbench.teachers.learning_progress:LearningProgress", "progress"),
    "omni": ("teachbench.teachers.omni:Omni", "progress"),
    "eva": ("teachbench.teachers.eva:Eva", "prompts"),
    "webrl": ("teachbench.teachers.webrl:WebRl", "prompts"),
    "reinforce-ada": ("teachbench.teachers.reinforce_ada:ReinforceAda", "prompts"),
    "annealing": ("teachbench.teachers.annealing:Annealing", "difficulty"),
    "sensitivity": ("teachbench.teachers.sensitivity:Sensitivity", "difficulty"),
    "snapshot": ("teachbench.teachers.snapshot:Snapshot", "starts"),
    "failure-replay": ("teachbench.teachers.failure_replay:FailureReplay", "starts"),
    "adaptive-starts": ("teachbench.teachers.adaptive_starts:AdaptiveStarts", "starts"),
    "nurl": ("teachbench.teachers.nurl:Nurl", "starts"),
    "ascent": ("teachbench.teachers.ascent:Ascent", "difficulty"),
    "assistance": ("teachbench.teachers.assistance:Assistance", "difficulty"),
    "degen": ("teachbench.teachers.degen:Degen", "design"),
    "ibc": ("teachbench.teachers.ibc:Ibc", "starts"),
}
FAMILY_OF = {name: family for name, (_, family) in _TEACHERS.items()}
TEACHERS = Registry(
    "teacher",
    {name: reference for name, (reference, _) in _TEACHERS.items()},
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
        "grpo": "teachbench.students.grpo:GRPO",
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
        "maze-60-long": "teachbench.benchmarks.profiles.long:maze",
        "hardcore-long": "teachbench.benchmarks.profiles.long:walker",
        "prompts-out-of-reach": "teachbench.benchmarks.profiles.prompts:out_of_reach",
        "prompts-mostly-solved": "teachbench.benchmarks.profiles.prompts:mostly_solved",
        "prompts-subjects": "teachbench.benchmarks.profiles.prompts:subjects",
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
    "mixture": "teachbench.teachers.numerics.mixture:Mixture",
}
"""The dataclasses that state may hold. `state.record` adds a teacher's own as it is imported."""
