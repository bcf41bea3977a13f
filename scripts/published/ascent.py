"""The tables of docs/teachers/ascent.md."""

from controls import load
from pages import commands, markdown, mean_text, with_interval
from sweeps import ASCENT, DEVELOPED_ON, FRESH_SEEDS

from teachbench.analysis import differences, statistics
from teachbench.analysis.export import p_text


def _by_seed(scores, column):
    """For each value of the column, a row for each seed and a column for each profile."""
    return {
        name: runs.pivot(index="seed", columns="profile", values="score")
        for name, runs in scores.groupby(column)
    }


def _against(own, rival):
    found = differences.difference(own.to_dict(), rival.to_dict(), paired=False)
    return with_interval(found.estimate), found.p


def _on_fresh_seeds():
    """By teacher, the seeds that have finished on every profile."""
    scores = load("ascent").scores
    tables = _by_seed(scores[scores["seed"].isin(FRESH_SEEDS)], "teacher")
    return {name: table.reindex(columns=DEVELOPED_ON).dropna() for name, table in tables.items()}


def ascent_rivals():
    tables = _on_fresh_seeds()
    means = {name: table.mean(axis=1) for name, table in tables.items() if len(table)}
    rivals = [name for name in means if name != "ascent"]
    leads = {name: _against(means["ascent"], means[name]) for name in rivals}
    corrected = dict(zip(rivals, statistics.holm([p for _, p in leads.values()]), strict=True))
    rows = [
        {"Teacher": f"`{name}`", "Seeds": len(means[name])}
        | {profile: f"{score:.1f}" for profile, score in tables[name].mean().items()}
        | {"Mean": mean_text(means[name])}
        | ({"ascent's lead": leads[name][0]} if name in leads else {})
        | ({"p (Holm)": p_text(corrected[name])} if name in leads else {})
        for name in sorted(means, key=lambda name: -means[name].mean())
    ]
    return markdown(rows) + commands(ASCENT["ascent_rivals"])


def ascent_over_random():
    tables = _on_fresh_seeds()
    leads = {
        name: _against(tables["ascent"][name], tables["random"][name]) for name in DEVELOPED_ON
    }
    return markdown(
        {"Profile": f"`{name}`", "ascent's lead over Random": lead, "p": p_text(p)}
        for name, (lead, p) in leads.items()
    )


def ascent_parts():
    results = load("ascent")
    results = results.filter(seed=set(results.scores["seed"]) - set(FRESH_SEEDS))
    areas = results.filter(profile="toy").summary(metric="auc").set_index("label")["mean"]
    tables = _by_seed(results.scores.query("profile != 'toy'"), "label")
    whole, rows = tables["ascent"], []
    for label in ["ascent", *areas.drop("ascent").sort_values(ascending=False).index]:
        table = tables[label]
        row = {"Variant": label, "toy": f"{areas[label]:.1f}"}
        row |= {profile: f"{score:.1f}" for profile, score in table.mean().items()}
        if label != "ascent":
            row["Change"] = _against(table.mean(axis=1), whole[table.columns].mean(axis=1))[0]
        rows.append(row)
    return markdown(rows) + commands(ASCENT["ascent_parts"])


TABLES = {table.__name__: table for table in (ascent_rivals, ascent_over_random, ascent_parts)}
