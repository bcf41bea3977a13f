"""The published runs, which ship with the package, and which of them a user's runs may join."""

from collections.abc import Sequence

from teachbench.analysis import labels
from teachbench.analysis.labels import Settings, grouped
from teachbench.analysis.runs import StoredRun, with_defaults
from teachbench.errors import InputError, require
from teachbench.storage.published import suite_runs

SUITES = ("toy", "meta", "stumps", "maze", "parkour", "hard", "prompts")

# Where one of these differs, it is the reason, whatever else differs with it.
_CAUSES = ("profile.validation", "profile_version", "student", "budget")
_MOST_NAMED = 4


def published_runs(suite: str) -> list[StoredRun]:
    return [StoredRun.from_pack(run) for run in suite_runs(suite)]


def baselines_for(runs: Sequence[StoredRun], strict: bool = True) -> list[StoredRun]:
    """The published runs on these runs' challenges.

    A profile with no published runs is left alone. One that was run on other terms is refused if
    `strict`, and otherwise left alone too.
    """
    stored = [run for suite in SUITES for run in published_runs(suite) if run.finished]
    both = with_defaults([*stored, *(run for run in runs if run.settings)])
    published, own = (
        grouped(side, lambda run: run.settings["profile"])
        for side in (both[: len(stored)], both[len(stored) :])
    )
    require(
        own.keys() & published.keys(),
        f"there are no baselines for {', '.join(own)}; there are for {', '.join(published)}",
    )
    found = []
    for profile in filter(published.__contains__, own):
        challenges = grouped(published[profile], _challenge)
        for challenge, (first, *_) in grouped(own[profile], _challenge).items():
            if strict and challenge not in challenges:
                raise InputError(_refusal(first, [group[0] for group in challenges.values()]))
            found += challenges.get(challenge, [])
    return found


def _challenge(run: StoredRun) -> frozenset[tuple[str, object]]:
    return labels.signature(labels.challenge_settings(run))


def _refusal(run: StoredRun, published: Sequence[StoredRun]) -> str:
    own, *others = map(labels.challenge_settings, [run, *published])
    nearest = min(
        others,
        key=lambda other: (
            other.get("student") != own.get("student"),
            len(labels.differing([own, other])),
        ),
    )
    keys = labels.differing([own, nearest])
    keys = [key for key in _CAUSES if key in keys] or keys[:_MOST_NAMED]

    remedy = "; only a profile's latest version has any" * ("profile_version" in keys)

    def spell(settings: Settings) -> str:
        return ", ".join(labels.setting_text(key, settings.get(key, "unset")) for key in keys)

    return (
        f"{run.name} does not compare with the baselines: "
        f"it has {spell(own)}, and they have {spell(nearest)}{remedy}"
    )
