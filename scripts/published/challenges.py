"""The scale of every profile: the scores of Random, the control and the best scripted policy."""

import json

from controls import load
from pages import commands, markdown
from scripted import STORED
from sweeps import CONTROLS

from teachbench.analysis.baselines import SUITES
from teachbench.benchmarks.training.configure import configure

# Where the control draws just what Random does on some profile, those runs stand for it.
_AS_RANDOM_ON = {
    **dict.fromkeys(("baseline", "mostly-unfeasible", "mostly-trivial", "rugged"), "baseline"),
    **{name: name for name in ("forgetting", "diverse", "hexagon", "gap-track")},
    **{name: name for name in ("toy", "classroom-toy")},
}
_HARD = ("maze-60", "maze-keys", "obstacle-course")
_OTHERS = (
    *("mostly-unfeasible", "mostly-trivial", "forgetting", "rugged", "diverse", "baseline"),
    *("hexagon", "hardcore", "parkour-walker", "parkour-fish", "parkour-climber", "maze"),
    *("gap-track", "toy", "classroom-toy"),
)


def _results():
    return load(*SUITES, "references")


def _runs(profile, teacher):
    if teacher == "control" and profile in _AS_RANDOM_ON:
        profile, teacher = _AS_RANDOM_ON[profile], "random"
    chosen = "profile == @profile and teacher == @teacher and student != 'sb3-ppo'"
    return _results().scores.query(chosen)


def _best_script(profile, runs):
    """Return its score, or None where no policy acts."""
    scores = json.loads(STORED.read_text()).get(profile)
    if configure(profile, "random").make_profile().scripts:
        scores = runs.iloc[0].filter(regex=r"^script\.").dropna().to_dict()
    return max(scores.values()) if scores else None


def _row(profile):
    told, random = _runs(profile, "control"), _runs(profile, "random")
    script = _best_script(profile, told)
    return {
        "Profile": f"`{profile}`",
        "Random": f"{random['score'].mean():.1f}",
        "Control": f"{told['score'].mean():.1f}",
        "Best script": None if script is None else f"{script:.1f}",
    }


def references():
    return markdown(map(_row, _HARD + _OTHERS)) + commands(CONTROLS["references"])


TABLES = {"references": references}
