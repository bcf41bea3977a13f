"""The four tests of a challenge, for every profile, from the runs of Random and the control."""

import json
from pathlib import Path

from controls import load, pooled_deviation, smallest_difference
from pages import commands, markdown
from scripted import STORED
from sweeps import CONTROLS

from teachbench.analysis.baselines import SUITES
from teachbench.analysis.validity import TESTS
from teachbench.benchmarks.profiles.suites import tier_of
from teachbench.benchmarks.training.configure import configure
from teachbench.storage import store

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
_LEAD, _TOP, _MOST_STUCK, _MOST_OF_HEADROOM = 15, 90, 25, 2 / 3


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
        result = Path("results", "hard", runs["run"].iloc[0], store.RESULT)
        scores = json.loads(result.read_text())["scripts"]
    return max(scores.values()) if scores else None


def _stuck(runs):
    """The % of a run's tests that give just the score of the one before."""
    curves = _results().curves
    changes = curves[curves["run"].isin(runs["run"])].groupby("run")["score"].diff().dropna()
    return 100 * (changes == 0).mean()


def _marked(text, passes):
    return f"{text} {'✓' if passes else '✗'}"


def _row(profile):
    runs, told = _runs(profile, "random"), _runs(profile, "control")
    random, control = (each.groupby("seed")["score"].mean() for each in (runs, told))
    if random.empty or control.empty:
        return {"Profile": f"`{profile}`"}
    headroom, stuck = control.mean() - random.mean(), _stuck(told)
    row = {
        "Profile": f"`{profile}`",
        "Random": f"{random.mean():.1f}",
        "Control": f"{control.mean():.1f}",
        "Headroom": _marked(f"{headroom:.1f}", headroom >= _LEAD and control.mean() < _TOP),
        "Stuck": _marked(f"{stuck:.0f}%", stuck <= _MOST_STUCK),
    }
    spread, freedom = pooled_deviation([random, control])
    if freedom:
        seeds = tier_of(profile, "laptop").seeds
        least = spread * smallest_difference(seeds)
        row["Detects"] = _marked(f"{least:.1f}", least < _MOST_OF_HEADROOM * headroom)
    if (script := _best_script(profile, told)) is not None:
        lead = control.mean() - script
        row["Over a script"] = _marked(f"{lead:.1f}", lead > 0)
    return row


def failed_tests():
    """By profile, as the table marks them."""
    columns = dict(zip(("Headroom", "Over a script", "Stuck", "Detects"), TESTS, strict=True))
    rows = {profile: _row(profile) for profile in _HARD + _OTHERS}
    return {
        profile: tuple(test for column, test in columns.items() if "✗" in row.get(column, ""))
        for profile, row in rows.items()
    }


def four_tests():
    order = "Profile", "Random", "Control", "Headroom", "Over a script", "Stuck", "Detects"
    rows = [{column: row.get(column) for column in order} for row in map(_row, _HARD + _OTHERS)]
    return markdown(rows) + commands(CONTROLS["four_tests"])


TABLES = {"four_tests": four_tests}
