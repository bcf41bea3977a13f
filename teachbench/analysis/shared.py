"""The shared challenges: those on which teachers can be compared as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass

from teachbench.analysis.labels import grouped
from teachbench.analysis.parkour import parkour_pools
from teachbench.analysis.samples import Challenges, Sample, all_samples, best_first


def _with_parkour_pooled(challenges: Challenges) -> Challenges:
    """Put Parkour in place of its bodies, unless that would leave a teacher with no other."""
    pooled = dict(challenges)
    for name, parts, labels in parkour_pools(challenges):
        own = grouped((each for part in parts for each in challenges[part]), lambda x: x.label)
        teachers = {label for label in own if not own[label][0].control}
        if len(teachers & labels) >= min(2, len(teachers)):
            pooled = {key: samples for key, samples in pooled.items() if key not in parts}
            pooled[name] = [_joined(own[label], len(parts)) for label in own if label in labels]
    return pooled


def rankable(everything: Challenges) -> Challenges:
    """Return the ordinary challenges, or else the validation ones, or else the smoke ones."""
    challenges = _with_parkour_pooled(everything)
    firsts = {name: samples[0].runs[0] for name, samples in challenges.items()}
    kinds = {
        name: (bool(run.settings.get("smoke")), run.validation) for name, run in firsts.items()
    }
    return {name: challenges[name] for name in kinds if kinds[name] == min(kinds.values())}


@dataclass(frozen=True)
class SharedChallenges:
    challenges: Challenges
    """The challenges that every compared teacher has finished. Each counts equally."""
    left_out: dict[str, str]
    """Each other challenge, with the reason."""
    teachers: list[Sample]
    """A sample for each label, over all of `challenges`: the best first, and controls last.

    A seed counts if it has finished on each. So one that is not compared has no seeds.
    """

    @property
    def compared(self) -> list[Sample]:
        return [sample for sample in self.teachers if sample.seeds and not sample.control]

    @property
    def omissions(self) -> str:
        names = grouped(self.left_out, self.left_out.get)
        return "; ".join(f"left out, {why}: {', '.join(names[why])}" for why in names)


def _joined(parts: Sequence[Sample], count: int) -> Sample:
    """Merge one teacher's samples, keeping the seeds that `count` of them have."""
    seeds = grouped((seed for part in parts for seed in part.seeds), Sample.number_of)
    whole = {number: groups for number, groups in seeds.items() if len(groups) == count}
    first, sizes = parts[0], [len(group) for group in next(iter(whole.values()), ())]
    return Sample(
        first.label,
        first.colour,
        [run for part in parts for run in part.runs],
        [[run for group in whole[number] for run in group] for number in sorted(whole)],
        lacking=[],
        metric=first.metric,
        weights=[1 / size for size in sizes for _ in range(size)],
    )


def shared_challenges(everything: Challenges) -> SharedChallenges:
    """Find the challenges to compare on. If none has every teacher, take those with the most."""
    challenges = rankable(everything)
    has_teacher = not all(sample.control for sample in all_samples(challenges))
    present = {
        name: {x.label for x in samples if x.seeds and not (x.control and has_teacher)}
        for name, samples in challenges.items()
    }
    fields = list(present.values())
    widest = max(fields, key=lambda field: (len(field), fields.count(field)), default=set())
    shared = {name: challenges[name] for name in present if widest and present[name] == widest}
    reasons = dict.fromkeys(_with_parkour_pooled(everything), "as smoke or validation runs")
    reasons |= dict.fromkeys(present, "as not every teacher finished")
    left_out = {name: why for name, why in reasons.items() if name not in shared}
    by_label = grouped(all_samples(shared), lambda sample: sample.label)
    teachers = [
        _joined(by_label[label], len(shared)) if label in by_label else _joined(parts, 0)
        for label, parts in grouped(all_samples(challenges), lambda sample: sample.label).items()
    ]
    return SharedChallenges(shared, left_out, best_first(teachers))
