"""Everything that the report's page shows, as plain data."""

from collections.abc import Mapping, Sequence

from teachbench.analysis.captions import changes_text, shared_caption
from teachbench.analysis.cpu_cost import cpu_caption
from teachbench.analysis.labels import grouped, short_names
from teachbench.analysis.metrics import Metric
from teachbench.analysis.report import boards, details
from teachbench.analysis.report.episodes import Recorder, episodes
from teachbench.analysis.report.plain import Data
from teachbench.analysis.results import Results, every_challenge, samples_of
from teachbench.analysis.samples import Challenges, Sample, all_samples, baseline_of, measured
from teachbench.analysis.shared import SharedChallenges, shared_challenges
from teachbench.analysis.significance import describe_test
from teachbench.analysis.tables import baseline_name
from teachbench.analysis.verdict import verdict
from teachbench.knowledge import LEVELS
from teachbench.names import FAMILIES, FAMILY_OF, PROFILES, TEACHERS

# Every baseline on offer costs a test for each teacher, challenge and metric.
_MOST_TESTS, _FEWEST_BASELINES = 30_000, 3
_TASK_BYTES = 3_000_000
_METRIC_TITLES = {
    "score": "Final score",
    "auc": "Mean score over training",
    "mean_return": "Final return",
    "training_engine_score": "Final score on the training simulator",
}


def _metrics(challenges: Challenges, first: str) -> list[Metric]:
    runs = [run for sample in all_samples(challenges) for run in sample.counted]
    names = ["score", "auc", "mean_return"]
    names += dict.fromkeys(f"measure.{name}" for run in runs for name in run.measures)
    return [*map(Metric, dict.fromkeys([Metric.named(first, runs).name, *names]))]


def _teacher(samples: Sequence[Sample], links: Mapping[str, str]) -> Data:
    first, runs = samples[0], [run for sample in samples for run in sample.runs]
    family, levels = FAMILY_OF.get(first.teacher), {run.settings["knowledge"] for run in runs}
    return {
        "label": first.label,
        "name": max((sample.name for sample in samples), key=len),
        "colour": first.colour,
        "control": first.control,
        "family": FAMILIES[family] if family else "Your own",
        "knowledge": next((level for level in reversed(LEVELS) if level in levels), "no"),
        "about": TEACHERS.summary(first.teacher) if family else "",
        "settings": ", ".join(changes_text((each.runs[0] for each in samples), of_teacher=True)),
        "link": links.get(first.teacher),
        "published": all(run.is_published for run in runs),
    }


def _baselines(teachers: Sequence[Sample], against: str, boards: int) -> list[str]:
    """List the labels on offer: the one asked for, Random, the user's own, and then the best."""
    asked = [each.label for each in teachers if each.label == against]
    asked += [each.label for each in teachers if each.teacher == against]
    others = sorted(
        (each for each in teachers if not each.control),
        key=lambda each: (each.teacher != "random", each.runs[0].is_published),
    )
    labels = dict.fromkeys([*(asked[:1] or [against]), *(each.label for each in others)])
    return [*labels][: max(_FEWEST_BASELINES, _MOST_TESTS // max(1, boards * len(teachers)))]


def _overall(shared: SharedChallenges, names: Sequence[str], against: str) -> Data:
    cost = cpu_caption(shared.teachers, baseline_of(shared.teachers, against))
    return {
        "challenges": [names.index(name) for name in shared.challenges if name in names],
        "about": [shared_caption(shared), cost],
    }


def _by_metric(
    results: Results, metric: Metric, baselines: Sequence[str], places: boards.Places
) -> Data:
    everything, against = every_challenge(results), baselines[0]
    challenges, ranked = measured(everything, metric.name), samples_of(results, metric.name)
    shared, overall = shared_challenges(ranked), None
    if shared.compared and len(everything) > 1:
        overall = boards.overall_board(ranked, against, baselines, places)
        overall |= _overall(shared, [*everything], against)

    def verdict_against(label: str) -> str:
        if results.decisions is not None and label in places:  # They allow for repeated looks.
            return results.verdict(against=label, metric=metric.name)
        return verdict(shared, None, label)

    return {
        "name": metric.name,
        "title": _METRIC_TITLES.get(metric.name, metric.meaning),
        "meaning": metric.meaning,
        "percentage": metric.is_percentage,
        "verdicts": [*map(verdict_against, baselines)],
        "overall": overall,
        "boards": [
            boards.challenge_board(challenges[name], against, baselines, places)
            if name in challenges
            else None
            for name in everything
        ],
    }


def _challenges(
    results: Results, against: str, places: boards.Places, record: Recorder | None
) -> list[Data]:
    everything, found = every_challenge(results), []
    played = episodes(samples_of(results), against, record)
    keeping = sum(any(run.has_episodes for run in x.counted[:1]) for x in all_samples(everything))
    for title, (name, samples) in zip(short_names([*everything]), everything.items(), strict=True):
        profile = samples[0].runs[0].settings["profile"]
        data = details.details(samples, places, played, _TASK_BYTES // max(1, keeping))
        data["summary"] = PROFILES.summary(profile) if profile in PROFILES.entries else ""
        if any(run.has_classroom for sample in samples for run in sample.counted):
            from teachbench.analysis.report.inheritance import inheritance_pictures  # Matplotlib.

            data["pictures"] = inheritance_pictures(results.filter(challenge=name))
        found.append(data | {"name": title})
    return found


def contents(
    results: Results, against: str, metric: str, record: Recorder | None, links: Mapping[str, str]
) -> Data:
    challenges = samples_of(results)
    metrics = _metrics(challenges, metric)
    by_label = grouped(all_samples(challenges), lambda sample: sample.label)
    ranked = shared_challenges(challenges).teachers
    labels = dict.fromkeys([*(each.label for each in ranked), *by_label])
    places = {label: place for place, label in enumerate(labels)}
    baselines = _baselines(
        [by_label[label][0] for label in labels],
        baseline_name(challenges, against),
        len(metrics) * (len(challenges) + 1),
    )
    return {
        "teachers": [_teacher(by_label[label], links) for label in labels],
        "baselines": baselines,
        "test": describe_test(ranked),
        "metrics": [_by_metric(results, each, baselines, places) for each in metrics],
        "challenges": _challenges(results, baselines[0], places, record),
        "tiles": details.maze_tiles(),
    }
