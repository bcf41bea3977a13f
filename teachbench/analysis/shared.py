"""The shared challenges: those on which teachers can be compared as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass

from teachbench.analysis.labels import grouped
from teachbench.analysis.samples import Challenges, Sample, all_samples
from teachbench.analysis.validity import most_valid


def rankable(challenges: Challenges) -> Challenges:
    """Return the ordinary challenges, or else the validation ones, or else the smoke ones."""
    firsts = {name: samples[0].runs[0] for name, samples in challenges.items()}
    kinds = {
        name: (bool(run.settings.get("smoke")), run.validation) for name, run in firsts.items()
    }
    return {name: challenges[name] for name in kinds if kinds[name] == min(kinds.values())}


@dataclass(frozen=True)
class SharedChallenges:
    finished: Challenges
    """The challenges that every compared teacher has finished."""
    challenges: Challenges
    """The finished challenges that count, which do best in the validity checks."""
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
    present = {
        name: {sample.label for sample in samples if sample.seeds and not sample.control}
        for name, samples in challenges.items()
    }
    fields = list(present.values())
    widest = max(fields, key=lambda field: (len(field), fields.count(field)), default=set())
    shared = {name: challenges[name] for name in present if widest and present[name] == widest}
    valid = most_valid({name: samples[0].runs[0] for name, samples in shared.items()})
    counted = {name: shared[name] for name in valid}
    reasons = dict.fromkeys(everything, "as smoke or validation runs")
    reasons |= dict.fromkeys(present, "as not every teacher finished")
    reasons |= dict.fromkeys(shared, "as failing the four tests of a challenge")
    left_out = {name: why for name, why in reasons.items() if name not in counted}
    by_label = grouped(all_samples(counted), lambda sample: sample.label)
    teachers = [
        _joined(by_label[label], len(counted)) if label in by_label else _joined(parts, 0)
        for label, parts in grouped(all_samples(challenges), lambda sample: sample.label).items()
    ]
    teachers.sort(
        key=lambda each: (each.control, not each.seeds, -each.scores.mean() if each.seeds else 0)
    )
    return SharedChallenges(shared, counted, left_out, teachers)
