"""Bringing a run.json of an earlier release up to date, in memory."""

from typing import Any

from teachbench.migrations.defaults import FORMER_DEFAULTS
from teachbench.names import TEACHERS


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a run's description as this release would write it, but for settings added since."""
    run = stored | {"config": dict(stored["config"])}
    config = run["config"]
    run.pop("privileged", None)  # It follows from the knowledge level.
    # 0.2.0 left a setting out while it was at its default, if it was newer than its part.
    later = run.pop("later_defaults", {})
    run["defaults"] = {**run.get("defaults", {}), **later}
    for key, default in later.items():
        owner, _, name = key.partition(".")
        if name not in (settings := config[f"{owner}_settings"]):
            config[f"{owner}_settings"] = settings | {name: default}
    if former := FORMER_DEFAULTS.get(config["teacher"]):
        config["teacher_settings"] = former | config["teacher_settings"]
    config["sources"] = with_fingerprints(config["sources"], run.setdefault("fingerprints", {}))
    # 0.2.0 asked for knowledge that this score does not use in a box.
    if (
        config["teacher_settings"].get("score") == "mna-or-pvl"
        and config["teacher"] in TEACHERS.entries
        and (run["space"]["kind"], config["knowledge"]) == ("box", "low")
    ):
        config["knowledge"] = "no"
        run["knowledge_levels"] = list(dict.fromkeys(["no", *run["knowledge_levels"]]))
    return run


def with_fingerprints(sources: dict[str, str], fingerprints: dict[str, str]) -> dict[str, str]:
    """Replace each hash of code's exact text, which 0.2.0 and 0.1.0 stored, by its fingerprint."""
    return {source: fingerprints.get(digest, digest) for source, digest in sources.items()}
