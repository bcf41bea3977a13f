"""The tables of docs/controls.md."""

import json

import pandas as pd
from answers import lead, welch
from on_box2d import STORED as ON_BOX2D
from pages import NOT_RUN, commands, markdown, mean_text, profile_of, seeds_text
from scipy import optimize
from scripted import STORED as SCRIPTED
from stored import core, load, on_core, overall_scores, study
from sweeps import CONTROLS, UNFEASIBLE

from teachbench.analysis import statistics
from teachbench.analysis.differences import power_of_test
from teachbench.analysis.export import estimate_text, number_text, p_text

_POWER = 0.8


def references():
    scripted, rows = json.loads(SCRIPTED.read_text()), []
    for profile, runs in core().scores.groupby("profile", sort=False):
        scripts = scripted.get(profile) or runs.filter(like="script.").max().dropna().to_dict()
        random, control = on_core(profile)["random"], on_core(profile)["control"]
        gap = estimate_text(welch(control, random).estimate)
        rows.append(
            {
                "Profile": f"`{profile}`",
                "Random": number_text(random.mean()),
                "Control": number_text(control.mean()),
                "Control's lead": "the same runs" if random.equals(control) else gap,
                "Best script": number_text(max(scripts.values())),
            }
        )
    return markdown(rows)


def signal():
    areas = core().signal(metric="auc")["signal"]
    return markdown(
        {"Challenge": f"`{profile_of(row.challenge)}`"}
        | {"Signal": number_text(row.signal), "Signal of the area": number_text(area)}
        | {"Deviation": number_text(row.within)}
        | {f"{n} seeds": f"{row.within * _detectable(n):.0f}" for n in (5, 10, 16)}
        for row, area in zip(core().signal().itertuples(), areas, strict=True)
    )


def _detectable(seeds):
    """In standard deviations: what a test of two teachers with this many seeds usually finds."""
    return optimize.brentq(lambda x: power_of_test(x, seeds, paired=False) - _POWER, 0, 10)


def positive():
    scores, fresh = on_core(), overall_scores(load("leaders"))
    pairs = {
        "the control": scores.get("control", ()),
        "Random on fresh seeds": fresh.get("random", ()),
    }
    return "\n".join(
        lead(name, "Random", welch(own, scores["random"]), " overall")
        for name, own in pairs.items()
        if len(own)
    )


def _control(**terms):
    return study("controls", teacher="control", **terms).get("control", ())


def budget():
    found = welch(_control(budget=24_000_000), on_core(UNFEASIBLE).get("control", ()))
    return lead("a run of 24M steps", "one of 4.8M", found) + commands(CONTROLS["budget"])


def engine_gap():
    if not ON_BOX2D.exists():
        return NOT_RUN
    runs = core().scores.merge(pd.read_csv(ON_BOX2D), on="run")
    return markdown(
        {"Profile": f"`{name}`" if name else "All", "Students": len(own)}
        | {"Box2D minus `lanes`": mean_text(own["box2d"] - own["score"])}
        for name, own in [*runs.groupby("profile", sort=False), (None, runs)]
    )


def engines():
    found = welch(*(_control(budget=2_000_000, engine=engine) for engine in ("lanes", "box2d")))
    return lead("`lanes`", "`box2d`", found) + commands(CONTROLS["engines"])


def replication():
    usual = on_core(UNFEASIBLE)
    cases = {
        "The defaults": usual,
        "`preset=paper`": {"random": usual["random"]} | study("controls", teacher="alp-gmm"),
        "Stable-Baselines3's PPO": study("other-students", student="sb3-ppo"),
        "Our SAC, for 2M steps": study("other-students", student="sac"),
    }
    rows = []
    for name, scores in cases.items():
        if scores.keys() >= {"random", "alp-gmm"}:
            random, taught = scores["random"], scores["alp-gmm"]
            rows.append(
                {
                    "Setting": name,
                    "Seeds": seeds_text(random, taught),
                    "Random": number_text(random.mean()),
                    "ALP-GMM": number_text(taught.mean()),
                    "Ratio": estimate_text(statistics.ratio(taught, random), 2),
                    "p": p_text(welch(taught, random).p),
                }
            )
    return markdown(rows) + commands(CONTROLS["replication"])


TABLES = {
    table.__name__: table
    for table in (references, signal, positive, budget, engine_gap, engines, replication)
}
