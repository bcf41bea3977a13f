"""The answers and tables of docs/findings.md."""

from pathlib import Path

import pandas as pd
from answers import contrasts, family, lead, rank_correlation, welch
from meta import by_student, lead_of_again
from pages import NOT_RUN, commands, markdown, teacher_cell
from standings import overall_cells
from stored import core, load, on_core, overall_scores, study
from sweeps import CHALLENGES, CORE_TEACHERS, FINDINGS, LEADERS, STARTERS, UNFEASIBLE

import teachbench as tb
from teachbench.analysis.differences import LEVEL
from teachbench.analysis.export import number_text
from teachbench.analysis.runs import read_runs
from teachbench.benchmarks.profiles.suites import SUITES

PROGRESS = ("alp-gmm", "covar-gmm", "riac")
REGRET = ("plr", "robust-plr", "accel", "paired", "traced")
_GAITS = ("alp-gmm", "dump", "procurl", "eva", "random", "plr", "ascent", "covar-gmm")


def leaders():
    if not (LEADERS and load("leaders")):
        return NOT_RUN
    scores, (first, second, *_) = overall_scores(load("leaders")), LEADERS
    rows = load("leaders").overall().itertuples()
    return (
        lead(f"`{first}`", f"`{second}`", welch(scores[first], scores[second]))
        + "\n"
        + markdown({"Teacher": teacher_cell(row)} | overall_cells(row) for row in rows)
        + commands(FINDINGS["leaders"])
    )


def any_gain():
    others = [name for name in CORE_TEACHERS if name != "random"]
    found = welch(family(on_core(), others), on_core()["random"])
    rows = core().overall().query("teacher in @others")
    gaps = rows["difference"][rows["p_holm"] < LEVEL]
    return lead("the average teacher", "Random", found) + (
        f"Of the {len(others)}, {(gaps > 0).sum()} beat Random after Holm's correction, "
        f"and {(gaps < 0).sum()} lose to it.\n"
    )


def _overall_and_by_profile(first, second):
    """Compare two sides, each a name in a sentence, a column's heading, and its teachers."""
    names, headings, members = zip(first, second, strict=True)

    def sides(*profiles):
        return [family(on_core(*profiles), each) for each in members]

    rows = [({"Profile": f"`{x}`"}, *sides(x)) for x in core().scores["profile"].unique()]
    return lead(*names, welch(*sides()), " overall") + "\n" + contrasts(*headings, rows)


def families():
    return _overall_and_by_profile(
        ("learning progress", "Progress", PROGRESS), ("regret", "Regret", REGRET)
    )


def scouting():
    free = study("findings", teacher="accel").get("accel", ())
    on_stumps = welch(free, on_core(UNFEASIBLE)["accel"])
    return (
        lead("PLR", "Robust PLR", welch(on_core()["plr"], on_core()["robust-plr"]), " overall")
        + "\n"
        + lead("ACCEL with free scouting", "ACCEL", on_stumps, f" on `{UNFEASIBLE}`")
        + commands(FINDINGS["scouting"])
    )


def knowledge():
    told, untold = study("findings", knowledge="high"), on_core(UNFEASIBLE)
    rows = [({"Teacher": f"`{name}`"}, told.get(name, ()), untold[name]) for name in STARTERS]
    found = welch(family(told, STARTERS), family(untold, STARTERS))
    return (
        lead("an informed start", "an uninformed one", found)
        + "\n"
        + contrasts("Told", "Not told", rows)
        + commands(FINDINGS["knowledge"])
    )


def toy_prediction():
    toy = overall_scores(tb.published("toy"))
    suites = {"stumps": CHALLENGES, "hard": SUITES["hard"].profiles}
    return markdown(
        {"Suite": f"`{name}`"} | rank_correlation(toy, on_core(*profiles))
        for name, profiles in suites.items()
    )


def other_students():
    students = {
        "Stable-Baselines3's PPO": {"profile": UNFEASIBLE, "student": "sb3-ppo"},
        "Our SAC, for 2M steps": {"profile": UNFEASIBLE, "student": "sac"},
        "Our PPO with Adam": {"profile": "maze-60"},
    }
    table = markdown(
        {"Student": name, "Profile": f"`{terms['profile']}`"}
        | rank_correlation(scores, on_core(terms["profile"]))
        for name, terms in students.items()
        if (scores := study("other-students", **terms))
    )
    return table + commands(FINDINGS["other_students"])


def longer_budget():
    shorter = {"maze-60-long": "maze-60", "hardcore-long": "obstacle-course"}
    return markdown(
        {"Profile": f"`{name}`", "Against": f"`{short}`"} | rank_correlation(scores, on_core(short))
        for name, short in shorter.items()
        if (scores := study("long", profile=name))
    )


def earlier_students():
    places = {"meta-128": " on the toy", "meta-gap-track": " on walkers and climbers"}
    return "\n".join(
        lead("AGAIN", "ALP-GMM", lead_of_again(by_student(load(pack).scores), "ALP-GMM"), where)
        for pack, where in places.items()
    )


def ascent_on_tests():
    return _overall_and_by_profile(
        ("`ascent`", "`ascent`", ["ascent"]), ("Random", "Random", ["random"])
    )


def _gait(run):
    trained, tested = run.episodes().query("role == 'train'"), run.final_evaluation
    steps = trained["weight"] * trained["length"]
    return {
        "teacher": run.teacher,
        "low": steps[trained["task.height"] < 1].sum() / steps.sum(),
        "crossing": tested.query("mastered and `task.height` < 0.3")["length"].mean(),
        "score": run.result["score"],
    }


def gaits():
    """How much each teacher trains on low stumps, and how quickly its students cross them."""
    runs = pd.DataFrame(
        _gait(run)
        for run in read_runs(Path("results/stumps"))
        if run.settings["profile"] == UNFEASIBLE and run.teacher in _GAITS
    )
    table = markdown(
        {
            "Teacher": f"`{row.Index}`",
            "Training on heights under 1": f"{row.low:.0%}",
            "Steps to cross the lowest stumps": f"{row.crossing:,.0f}",
            "Score": number_text(row.score),
        }
        for row in runs.groupby("teacher").mean().sort_values("crossing").itertuples()
    )
    correlation = runs["crossing"].corr(runs["score"])
    scores = on_core(*CHALLENGES)
    return (
        lead("ALP-GMM", "Random", welch(scores["alp-gmm"], scores["random"]), " on `stumps`")
        + f"\n{table}\n"
        + f"Over these {len(runs)} runs, steps and score correlate by {correlation:.2f}.\n"
    )


TABLES = {
    table.__name__: table
    for table in (
        *(leaders, any_gain, families, scouting, knowledge, toy_prediction),
        *(other_students, longer_budget, earlier_students, ascent_on_tests, gaits),
    )
}
