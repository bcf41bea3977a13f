"""Every sweep behind the published results, by the name of the table that it makes."""

from typing import NamedTuple

from teachbench.benchmarks.profiles.suites import SUITES
from teachbench.benchmarks.sweeps.stages import FIRST_SEED

CHALLENGES = SUITES["stumps"].ranked
COUNTED = (*CHALLENGES, *SUITES["hard"].profiles)
"""The profiles of `core` on whose validation tasks ascent was developed."""
UNFEASIBLE = "mostly-unfeasible"
PRIVILEGED = (
    *("oracle", "adarft", "staged", "annealing", "sensitivity"),
    *("reverse", "failure-replay", "adaptive-starts", "nurl", "assistance"),
)
CORE_TEACHERS = tuple(x for x in SUITES["core"].teachers if x not in (*PRIVILEGED, "control"))
LEADERS: tuple[str, ...] = ()
"""The first eight of `core`, to be named once it has five seeds of every challenge."""
STARTERS = ("adr", "goal-gan", "spdl")
"""They begin at the easy task if they are told it."""


class Sweep(NamedTuple):
    folder: str
    arguments: str
    seeds: int | None = None
    """None where a suite, a file or the arguments give them."""

    def command(self, root: str = "runs", most_seeds: int | None = None) -> str:
        seeds = f" --seeds {min(self.seeds, most_seeds or self.seeds)}" if self.seeds else ""
        return f"teachbench sweep {self.arguments}{seeds} --out {root}/{self.folder}"


def _of(profiles, teachers, more=""):
    return f"--profiles {' '.join(profiles)} --teachers {' '.join(teachers)} {more}".strip()


def _in_core(profiles, teachers, more=""):
    """Naming the suite gives the teachers their presets."""
    return f"core {_of(profiles, teachers, more)}"


def _unfeasible(teachers, more=""):
    return _in_core([UNFEASIBLE], teachers, more)


_EVERYONE = (*CORE_TEACHERS, "control")
_FORMER = "--set teacher.preset=0.2.0"
_IN_MAZES = ("random", "alp-gmm", "plr", "robust-plr", "accel", "sfl", "paired")
LEADERBOARDS = {
    "core": [
        Sweep("stumps", _in_core(CHALLENGES, _EVERYONE), 5),
        Sweep("hard", _in_core(SUITES["hard"].profiles, _EVERYONE), 5),
    ],
    "parkour": [Sweep("parkour", _in_core(SUITES["parkour"].profiles, _EVERYONE), 5)],
    "privileged": [Sweep("stumps", _of(CHALLENGES, PRIVILEGED), 5)],
    "toy": [Sweep("toy", "toy", 10)],
    "meta": [Sweep("meta", "meta")],
    "maze": [Sweep("maze", _of(["maze"], _IN_MAZES, _FORMER), 3)],
    "prompts": [Sweep("prompts", "prompts", 5)],
    "long": [Sweep("long", "long", 3)],
}
_SHORT = "--steps 2M --evaluations 1"
CONTROLS = {
    "budget": [Sweep("controls", _unfeasible(["control"], "--steps 24M"), 3)],
    "engines": [
        Sweep("controls", _unfeasible(["control"], f"{_SHORT} --engine {engine}"), 5)
        for engine in ("lanes", "box2d")
    ],
    "replication": [Sweep("controls", _unfeasible(["alp-gmm"], "--set teacher.preset=paper"), 5)],
}
# SAC has no advantages to give, so the walker's six have none of PLR's family.
_UNDER_EVERY_STUDENT = ("random", "ascent", "covar-gmm", "alp-gmm", "riac", "sfl")
_OTHER_STUDENTS = (
    _unfeasible(_UNDER_EVERY_STUDENT, "--students sb3-ppo"),
    _unfeasible(_UNDER_EVERY_STUDENT, "--students sac --steps 2M --evaluations 2"),
    _in_core(["maze-60"], SUITES["long"].teachers, "--set student.preset=maze-lean"),
)
_AFRESH = _in_core(SUITES["core"].ranked, dict.fromkeys(["random", *LEADERS]), "--seeds 10-14")
FINDINGS = {
    # Seeds up to 9 have served to develop ascent or the students.
    "leaders": [Sweep("leaders", _AFRESH)],
    "scouting": [Sweep("findings", _unfeasible(["accel"], "--equal trained"), 5)],
    "knowledge": [Sweep("findings", _unfeasible(STARTERS, "--knowledge high"), 5)],
    "other_students": [Sweep("other-students", each, 3) for each in _OTHER_STUDENTS],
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
        _of(COUNTED, ["plr"], f"{_VALIDATION} --set teacher.preset=laptop --seeds 6-9"),
        _of(COUNTED, ["alp-gmm"], f"{_VALIDATION} {_FORMER} --seeds 5-9"),
        _of(COUNTED, ["random"], f"{_VALIDATION} --seeds 5"),
        _of(SUITES["hard"].profiles, ["control"], f"{_VALIDATION} --seeds 5"),
    ],
    "ascent_parts": [
        _of(["toy"], ["ascent"], "--validation --seeds 5-7"),
        f"{_ABLATION}/boxes.toml --profiles toy --seeds 5-7",
        f"{_ABLATION}/boxes.toml --profiles {UNFEASIBLE} --evaluations 1 --seeds 5-6",
        f"{_ABLATION}/mazes.toml --seeds 5-6",
    ],
}
ASCENT = {table: [Sweep("ascent", each) for each in sweeps] for table, sweeps in _ASCENT.items()}
_FULL_CLASS = "--set teacher.classroom_size=128"
CLASSROOM, _EARLIER = "gap-track-classroom", f"{FIRST_SEED}-{FIRST_SEED + 63}"
META = {
    "meta_128": [
        Sweep("meta-128", f"meta {_FULL_CLASS}", 48),
        Sweep("meta-128", f"meta --teachers again {_FULL_CLASS} teacher.prior=random", 48),
    ],
    # Fixed beforehand: 32 students, and eight more while AGAIN's lead is less sure than ±2.5.
    "meta_gap_track": [
        Sweep(CLASSROOM, f"meta-gap-track --teachers alp-gmm --seeds {_EARLIER}"),
        Sweep("meta-gap-track", "meta-gap-track", 32),
    ],
}
SWEEPS = LEADERBOARDS | CONTROLS | FINDINGS | ASCENT | META
GROUPS = {"controls": list(CONTROLS), "all": list(SWEEPS)}
