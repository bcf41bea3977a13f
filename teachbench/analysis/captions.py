"""What a table or figure must say of itself: its challenges, changed settings and privileges."""

from collections.abc import Iterable, Sequence

import pandas as pd

from teachbench.analysis.defaults import changed_settings
from teachbench.analysis.labels import PRIVILEGE_COLUMNS, grouped, setting_text, short_names
from teachbench.analysis.runs import StoredRun
from teachbench.analysis.samples import Challenges, Sample, all_samples
from teachbench.analysis.shared import SharedChallenges

_MOST_SETTINGS = 4
_MOST_NAMES = 12


def changes_text(runs: Iterable[StoredRun], of_teacher: bool | None = None) -> list[str]:
    """List the runs' changed settings as text: all, the teacher's alone, or all but those."""
    words = (
        setting_text(key, value)
        for run in runs
        for key, value in changed_settings(run).items()
        if of_teacher in (None, key.startswith("teacher."))
    )
    return list(dict.fromkeys(words))


def _listed(words: Sequence[str], most: int) -> str:
    rest, comma = len(words) - most, "; " if any("," in word for word in words) else ", "
    return comma.join(words) if rest < 2 else f"{comma.join(words[:most])} and {rest} more"


def _by_label(challenges: Challenges) -> dict[str, list[StoredRun]]:
    """Return one run of each teacher on each challenge, which stands for its other seeds."""
    groups = grouped(all_samples(challenges), lambda sample: sample.label)
    return {label: [sample.runs[0] for sample in own] for label, own in groups.items()}


def settings_text(challenges: Challenges) -> str:
    """Say which settings differ from the defaults, and for which teachers or challenges."""
    changes = []
    for label, runs in _by_label(challenges).items():
        said = f"preset={label.partition(', ')[2]}"  # As in "plr, laptop".
        changes.append((label, [word for word in changes_text(runs, True) if word != said]))
    own = [changes_text(samples[0].runs, False) for samples in challenges.values()]
    if len(own) > 1 and all(words == own[0] for words in own):
        changes.append(("every challenge", own[0]))
    else:
        changes += zip(short_names([*challenges]), own, strict=True)
    alike = grouped((pair for pair in changes if pair[1]), lambda pair: tuple(pair[1]))
    parts = [
        f"{_listed(words, _MOST_SETTINGS)} ({_listed([name for name, _ in pairs], _MOST_NAMES)})"
        for words, pairs in alike.items()
    ]
    return f"Settings that differ from the defaults: {'; '.join(parts)}." * bool(parts)


def conditions_text(challenges: Challenges) -> str:
    """Say which settings differ from the defaults, and what the mark [privileged] means."""
    is_marked = any(sample.privileged for sample in all_samples(challenges))
    meaning = " Privileged: run with high knowledge, such as an easy task or a guide." * is_marked
    return f"{settings_text(challenges)}{meaning}".strip()


def coverage_text(challenges: Challenges) -> str:
    """Name the challenges, and their student if they share one."""
    students = {run.settings["student"] for each in all_samples(challenges) for run in each.runs}
    names = ", ".join(short_names([*challenges])) or "no challenge"
    return f"On {names}" + (f", with the student {students.pop()}." if len(students) == 1 else ".")


def caption(challenges: Challenges) -> str:
    """Describe a table or figure that shows each of these challenges."""
    return f"{coverage_text(challenges)} {conditions_text(challenges)}".strip()


def challenge_caption(samples: Sequence[Sample]) -> str:
    """Describe a figure of one challenge."""
    profiles = dict.fromkeys(run.settings["profile"] for each in samples for run in each.runs)
    return caption({", ".join(profiles): samples})


def shared_caption(shared: SharedChallenges, shown: Challenges | None = None) -> str:
    """Describe a mean across challenges. `shown` are the challenges that stand beside it."""
    absent = [each.label for each in shared.teachers if not (each.seeds or each.control)]
    sentences = [
        coverage_text(shared.challenges),
        "Each challenge counts equally." * (len(shared.challenges) > 1),
        shared.omissions and f"L{shared.omissions[1:]}.",
        f"Not compared, for lack of runs: {_listed(absent, _MOST_NAMES)}." * bool(absent),
        conditions_text(shown or shared.challenges),
    ]
    return " ".join(filter(None, sentences))


def with_caption(table: pd.DataFrame, challenges: Challenges, text: str) -> pd.DataFrame:
    """Give a table its caption, and a table of teachers the columns `privileged` and `settings`."""
    privileged = {sample.label for sample in all_samples(challenges) if sample.privileged}
    for key in table.columns.intersection(list(PRIVILEGE_COLUMNS)):
        table[PRIVILEGE_COLUMNS[key]] = table[key].isin(privileged)
    if "label" in table:
        teachers = _by_label(challenges)
        settings = {label: ", ".join(changes_text(own, True)) for label, own in teachers.items()}
        table["settings"] = table["label"].map(settings)
    table.attrs["caption"] = text
    return table
