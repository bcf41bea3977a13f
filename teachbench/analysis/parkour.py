"""The overall Parkour score, which pools three profiles."""

from collections.abc import Iterator, Mapping, Sequence

from teachbench.analysis.labels import challenge_settings, grouped, signature
from teachbench.analysis.runs import StoredRun

_PROFILES = {"parkour-walker", "parkour-fish", "parkour-climber"}


def pooled_parkour(
    runs: Sequence[StoredRun], labels: Mapping[StoredRun, str], challenges: Mapping[StoredRun, str]
) -> Iterator[tuple[str, StoredRun]]:
    """The runs of teachers that met all three bodies on equal terms, each with its pool's name."""
    parkour = [
        run
        for run in runs
        if run.settings.get("profile") in _PROFILES and "profile" not in run.pooled_over
    ]
    # One body's runs may be older than a setting that another's have.
    defaults = {
        key: default
        for run in parkour
        for key, default in run.defaults.items()
        if key.startswith("profile.")
    }
    alike = grouped(
        parkour, lambda run: signature(defaults | challenge_settings(run) | {"profile": None})
    )
    for group in alike.values():
        for own in grouped(group, labels.get).values():
            by_profile = {run.settings["profile"]: run for run in own}
            if len(by_profile) == len(_PROFILES):
                part = challenges[by_profile["parkour-walker"]]
                name = part.replace("-walker", " overall", 1)
                name = f"parkour overall, with {part}" if name == part else name  # It was renamed.
                yield from ((name, run) for run in own)
