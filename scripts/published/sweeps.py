"""Every sweep behind the published results."""

from typing import NamedTuple

from teachbench.analysis.baselines import PROFILE_VERSION
from teachbench.benchmarks.profiles.suites import SUITES
from teachbench.benchmarks.sweeps.stages import FIRST_SEED
from teachbench.migrations.defaults import FORMER_DEFAULTS, FORMER_RELEASE

CHALLENGES = SUITES["stumps"].ranked
STUMPS_TEACHERS = (
    *("random", "alp-gmm", "covar-gmm", "riac", "adr"),
    *("spdl", "goal-gan", "setter-solver", "robust-plr", "accel"),
    *("ascent", "plr", "sfl", "procurl", "ncc", "traced", "tscl", "dump", "balanced-filter"),
    *("magellan", "learning-progress", "eva", "webrl", "reinforce-ada", "currot", "paired"),
    *("repaired", "clutr", "minimax", "oracle", "adarft", "staged", "annealing", "sensitivity"),
    *("reverse", "failure-replay", "adaptive-starts", "nurl"),
)
HARD_TEACHERS = (
    *("random", "ascent", "alp-gmm", "covar-gmm", "riac", "plr", "robust-plr", "accel", "sfl"),
    *("paired", "procurl", "ncc", "traced", "balanced-filter"),
)
MAZE_TEACHERS = ("random", "alp-gmm", "plr", "robust-plr", "accel", "sfl", "paired")
PARKOUR_TEACHERS = ("random", "alp-gmm", "riac", "accel", "ascent")
DEVELOPED_ON = ("mostly-unfeasible", "mostly-trivial", "forgetting", "obstacle-course", "maze-60")
"""The walkers and mazes that ascent's first rule met before it was frozen."""
HELD_BACK = ("rugged", "diverse", "maze-keys", "parkour-walker", "parkour-fish")
COUNTED = SUITES["core"].ranked
"""The profiles of the overall scores."""
STARTERS = ("adr", "goal-gan", "spdl")
"""They begin at the easy task if they are told it."""
OTHER_TERMS = ("covar-gmm", "ascent")
"""They join the replication's two teachers, with its longer budget and its other student."""
FINALISTS = {
    "hard": ("traced", "robust-plr", "alp-gmm"),
    "stumps": ("covar-gmm", "ascent", "dump"),
}
"""Each suite's first three on seeds 0 to 4, on the profiles on which they meet again."""


_FORMER = f"--set teacher.preset={FORMER_RELEASE}"
_LAPTOP = "--set teacher.preset=laptop"


def label_of(teacher):
    """What the leaderboards call the teacher's runs with its defaults of the time."""
    is_former = teacher in FORMER_DEFAULTS and teacher != "traced"  # Its runs have `laptop`.
    return f"{teacher}, {FORMER_RELEASE}" if is_former else teacher


class Sweep(NamedTuple):
    folder: str
    arguments: str
    seeds: int | None = None
    """None where a suite, a file or the arguments give them."""
    is_current: bool = False
    """Whether it has today's profiles and teachers, and not those of the leaderboards."""

    def command(self, root: str = "runs", most_seeds: int | None = None) -> str:
        seeds = self.seeds and f" --seeds {min(self.seeds, most_seeds or self.seeds)}"
        terms = seeds or ""
        if not self.is_current:
            changed = FORMER_DEFAULTS.keys() & self.arguments.split()
            terms += f" {_FORMER}" * bool(changed and "teacher.preset" not in self.arguments)
            terms += f" --profile-version {PROFILE_VERSION}"
        return f"teachbench sweep {self.arguments}{terms} --out {root}/{self.folder}"


def _of(profiles, teachers, more=""):
    return f"--profiles {' '.join(profiles)} --teachers {' '.join(teachers)} {more}".strip()


def _on_hard(folder, teachers, more, seeds=None):
    """TRACED stands apart, since the suite no longer gives it the preset `laptop`."""
    others = " ".join(name for name in teachers if name != "traced")
    return [
        Sweep(folder, f"hard --teachers {names}{more}", seeds)
        for names in (others, f"traced {_LAPTOP}")
    ]


def _unfeasible(teachers, more=""):
    return _of(["mostly-unfeasible"], teachers, more)


def _baseline(teachers, more=""):
    return _of(["baseline"], teachers, more)


_PAIR = ("random", "alp-gmm")
_WITH_THREE_SEEDS = ("maze", "parkour-walker", "parkour-fish")  # In their leaderboards.
_SAC = "--students sac --steps 2M --evaluations 2"
_FEW_ENVS = "--set student.n_envs=16 student.rollout_length=256"

# By the name of the table that each makes.
CONTROLS = {
    "references": [
        Sweep("hard", "hard --teachers random control", 5),
        Sweep("references", _of(["hardcore", "parkour-climber"], ["random", "control"]), 5),
        Sweep("references", _of(["hexagon", "gap-track"], ["random"]), 5),
        Sweep("references", _of(_WITH_THREE_SEEDS, ["control"]), 5),
        Sweep("references", _of(_WITH_THREE_SEEDS, ["random"], "--seeds 3-4")),
    ],
    "positive": [
        Sweep("stumps", _unfeasible(["random"]), 5),
        Sweep("controls", _unfeasible(["scripts/published/confined.py:Confined"]), 5),
        Sweep("controls", "scripts/published/other_seeds.toml"),
    ],
    "budget": [
        Sweep("stumps", _baseline(["random"]), 5),
        Sweep("controls", _baseline(["random"], "--steps 30M"), 5),
        Sweep("controls", _baseline(["covar-gmm"], "--steps 48M"), 5),
    ],
    "engines": [
        Sweep("controls", _baseline(["random"], f"--steps 2M --evaluations 1 --engine {engine}"), 5)
        for engine in ("lanes", "box2d")
    ],
    "replication": [
        Sweep("stumps", _unfeasible(_PAIR), 5),
        Sweep("controls", _unfeasible(["alp-gmm"], "--set teacher.scale_returns=true"), 5),
        Sweep("controls", _unfeasible(_PAIR, "--steps 20M"), 3),
        Sweep("controls", _unfeasible(_PAIR, _FEW_ENVS), 3),
        Sweep("controls", _unfeasible(_PAIR, _SAC), 3),
    ],
}
LEADERBOARDS = {
    "hard": _on_hard("hard", [*HARD_TEACHERS, "control"], "", 5),
    "toy": [Sweep("toy", f"toy {_FORMER}", 10)],
    "meta": [Sweep("meta", "meta")],
    "stumps": [
        Sweep("stumps", _of(CHALLENGES, STUMPS_TEACHERS), 5),
        Sweep("stumps", f"scripts/published/laptop.toml --profiles {' '.join(CHALLENGES)}", 5),
    ],
    "students": [
        Sweep("stumps", _baseline(["random"]), 5),
        Sweep("stumps", _baseline(["alp-gmm"]), 3),
        Sweep("stumps", _baseline(_PAIR, "--students sb3-ppo"), 3),
    ],
    "maze": [Sweep("maze", _of(["maze"], MAZE_TEACHERS), 3)],
    "prompts": [Sweep("prompts", "prompts", 5, is_current=True)],
    "parkour": [Sweep("parkour", _of(SUITES["parkour"].ranked, PARKOUR_TEACHERS), 3)],
}
_VALIDATION = "--validation --evaluations 1"
_ABLATION = "scripts/published/ablation"
_NEXT = ("eva", "procurl", "dump", "alp-gmm")
# ascent has seeds from 5, since earlier ones served its development.
_ASCENT = {
    "ascent_rivals": [
        _of(COUNTED, ["ascent", "covar-gmm", *_NEXT], f"{_VALIDATION} --seeds 5-9"),
        _of(COUNTED, ["traced", "riac"], f"{_VALIDATION} --seeds 5-5"),
        f"scripts/published/rivals.toml --profiles {' '.join(COUNTED)} --seeds 5-5",
        _of(COUNTED, ["plr"], f"{_VALIDATION} {_LAPTOP} --seeds 6-9"),
        _of(COUNTED, ["alp-gmm"], f"{_VALIDATION} {_FORMER} --seeds 5-9"),
        _of(COUNTED, ["random"], f"{_VALIDATION} --seeds 5"),
        _of(SUITES["hard"].profiles, ["control"], f"{_VALIDATION} --seeds 5"),
    ],
    "ascent_parts": [
        _of(["toy"], ["ascent"], "--validation --seeds 5-7"),
        f"{_ABLATION}/boxes.toml --profiles toy --seeds 5-7",
        f"{_ABLATION}/boxes.toml --profiles mostly-unfeasible --evaluations 1 --seeds 5-6",
        f"{_ABLATION}/mazes.toml --seeds 5-6",
    ],
}
ASCENT = {
    table: [Sweep("ascent", each, is_current=True) for each in sweeps]
    for table, sweeps in _ASCENT.items()
}
FINDINGS = {
    "scouting": [Sweep("findings", _unfeasible(["accel"], "--equal trained"), 5)],
    "knowledge": [Sweep("findings", _unfeasible(STARTERS, "--knowledge high"), 5)],
    "other_terms": [
        Sweep("findings", _unfeasible(OTHER_TERMS, more), 3) for more in ("--steps 20M", _SAC)
    ],
    "finalists": [
        *_on_hard("finalists", FINALISTS["hard"], " --seeds 5-9"),
        Sweep("finalists", _of(CHALLENGES[:2], FINALISTS["stumps"], "--seeds 5-9")),
    ],
}
_FULL_CLASS = "--set teacher.classroom_size=128"
CLASSROOM, _EARLIER = "gap-track-classroom", f"{FIRST_SEED}-{FIRST_SEED + 63}"
META = {
    "meta_128": [
        Sweep("meta-128", f"meta {_FULL_CLASS}", 48),
        Sweep("meta-128", f"meta --teachers again {_FULL_CLASS} teacher.prior=random", 48),
    ],
    # Fixed beforehand: 32 students, and eight more while AGAIN's lead is less sure than ±2.5.
    "meta_gap_track": [
        Sweep(CLASSROOM, f"meta-gap-track --teachers alp-gmm --seeds {_EARLIER}", is_current=True),
        Sweep("meta-gap-track", "meta-gap-track", 32, is_current=True),
    ],
}
# Today's profiles and teachers. These replace the leaderboards once `core` has five seeds.
_PRIVILEGED = (
    *("oracle", "adarft", "staged", "annealing", "sensitivity"),
    *("reverse", "failure-replay", "adaptive-starts", "nurl", "assistance"),
)
CORE_TEACHERS = tuple(x for x in SUITES["core"].teachers if x not in (*_PRIVILEGED, "control"))
# SAC has no advantages to give, so the walker's six have none of PLR's family.
_UNDER_EVERY_STUDENT = ("random", "ascent", "covar-gmm", "alp-gmm", "riac", "sfl")
_OTHER_STUDENTS = (
    _unfeasible(_UNDER_EVERY_STUDENT, "--students sb3-ppo"),
    _unfeasible(_UNDER_EVERY_STUDENT, _SAC),
    _of(["maze-60"], SUITES["long"].teachers, "--set student.preset=maze-lean"),
)
NEXT = {
    "core": [
        Sweep("core-v2", f"core --teachers {' '.join(CORE_TEACHERS)}", 5, is_current=True),
        Sweep("core-v2", "hard --teachers control", 5, is_current=True),
    ],
    "privileged": [Sweep("core-v2", _of(CHALLENGES, _PRIVILEGED), 5, is_current=True)],
    "other_students": [
        Sweep("other-students", f"core {each}", 3, is_current=True) for each in _OTHER_STUDENTS
    ],
    "long": [Sweep("long", "long", 3, is_current=True)],
}
# Random again, so that each kind of processor has a run to compare the others' times with.
TIMING = {"timing": [Sweep("timing", _of(DEVELOPED_ON, ["random"]), 5)]}
SWEEPS = CONTROLS | ASCENT | LEADERBOARDS | FINDINGS | META | NEXT | TIMING
GROUPS = {"controls": list(CONTROLS), "all": list(SWEEPS)}
