"""Parkour as one challenge: the mean of its three bodies, which are profiles of their own."""

from collections.abc import Iterator, Mapping

from teachbench.analysis.labels import Settings, challenge_settings, differing
from teachbench.analysis.samples import Challenges

_BODIES = ("parkour-walker", "parkour-fish", "parkour-climber")


def _match(walker: Settings, body: Mapping[str, Settings], *own: str) -> str | None:
    """Return the challenge of another body that was run on the walker's terms.

    From version 2 on, it has a student of its own, and may differ in the `own` terms too.
    """
    free = ("student.", *own) if walker["profile_version"] > 1 else ()
    apart = {}
    for name, terms in body.items():
        keys = differing([walker, terms])
        if all(key.startswith(free) for key in keys):
            apart[name] = len(keys)
    nearest = [name for name in apart if apart[name] == min(apart.values())]
    return nearest[0] if len(nearest) == 1 else None


def parkour_pools(challenges: Challenges) -> Iterator[tuple[str, list[str], set[str]]]:
    """Yield each pool's name, its three challenges, and the labels that have runs on all three."""
    runs = {
        name: run
        for name, samples in challenges.items()
        if (run := samples[0].runs[0]).settings["profile"] in _BODIES
        and "profile" not in run.pooled_over
    }
    # One body's runs may be older than a setting that another's have.
    defaults = {
        key: default
        for run in runs.values()
        for key, default in run.defaults.items()
        if key.startswith("profile.")
    }
    walkers, fish, climbers = (
        {
            name: defaults | challenge_settings(run) | {"profile": None}
            for name, run in runs.items()
            if run.settings["profile"] == body
        }
        for body in _BODIES
    )
    for walker, terms in walkers.items():
        found = walker, _match(terms, fish), _match(terms, climbers, "budget", "evaluations")
        parts = [name for name in found if name]
        labels = set.intersection(*({each.label for each in challenges[name]} for name in parts))
        if len(parts) == len(_BODIES) and labels:
            name = walker.replace("-walker", " overall", 1)
            was_renamed = name == walker
            yield f"parkour overall, with {walker}" if was_renamed else name, parts, labels
