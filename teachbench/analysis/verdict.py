"""One sentence on whether a teacher beats the baseline."""

from math import isnan

from teachbench.analysis.differences import LEVEL, Interval
from teachbench.analysis.export import digits_for, interval_text, number_text, p_text
from teachbench.analysis.planning import plan_seeds
from teachbench.analysis.samples import Sample, baseline_of
from teachbench.analysis.sequential import Outcome
from teachbench.analysis.shared import SharedChallenges
from teachbench.analysis.significance import Pair, against_baseline, all_pairs

_POWER = 0.8
_MOST_SEEDS = 1000


def gap_text(estimate: Interval, sample: Sample) -> str:
    """Describe a difference without its sign, such as "4.0 points [1.0, 7.0]"."""
    gap, low, high = estimate
    digits = 1 if sample.metric.is_percentage else digits_for([gap, low, high])
    unit = "points" if sample.metric.is_percentage else f"in {sample.metric.name}"
    interval = interval_text(*((low, high) if gap >= 0 else (-high, -low)), digits)
    return f"{number_text(abs(gap), digits)} {unit} {interval}".strip()


def _what_would_settle(pair: Pair, gap: float, tests: int) -> str:
    fewest = min(len(each.seeds) for each in pair)
    if fewest < 2:
        return "a test needs two seeds of each"
    plan = plan_seeds(pair, abs(gap), _POWER, LEVEL / tests)
    if not plan["deviation"] > 1e-9:
        return "there is no spread between seeds to test by"
    if (seeds := plan.get("seeds", _MOST_SEEDS + 1)) > _MOST_SEEDS:
        return f"a gap of that size would take over {_MOST_SEEDS:,} seeds to settle"
    return f"about {max(seeds, fewest + 1)} seeds of each would settle a gap of that size"


def sentence(
    pair: Pair, outcome: Outcome, estimate: Interval, where: str, tests: int, small_gap: float = 0
) -> str:
    """Put one of `tests` comparisons into words. `where` says what its estimate rests on."""
    sample, baseline = pair
    size = f"by {gap_text(estimate, sample)} {where}"
    lead = f"{sample.name} {'leads' if estimate[0] >= 0 else 'trails'} {baseline.name} {size}"
    if outcome == Outcome.UNDECIDED:
        text = f"Undecided: {lead}, and {_what_would_settle(pair, estimate[0], tests)}"
    elif outcome == Outcome.SMALL:
        text = f"The gap is under {small_gap:g} points: {lead}"
    else:
        text = f"{sample.name} is {outcome.name.lower()} than {baseline.name}, {size}"
    return text + "".join(f" ({note})" for note in sample.caveats) + "."


def verdict(shared: SharedChallenges, teacher: str | None, against: str) -> str:
    """Compare a teacher, or else the best one, with the baseline, or else the best other one."""
    ranked = shared.compared
    baseline = baseline_of(ranked, against)
    if not (baseline or against == "random"):
        return f"No verdict: {against} is not ranked on these challenges."
    if len(ranked) < 2:
        return "No verdict: it takes two teachers that have finished the same challenges."
    others = [each for each in ranked if each is not baseline]
    sample = others[0] if teacher is None else baseline_of(ranked, teacher)
    if sample is None:
        return f"No verdict: {teacher} is not ranked on these challenges."
    if baseline is None or baseline is sample:
        # Any pair might have been picked, so the correction is for all of them.
        baseline = next(each for each in ranked if each is not sample)
        tests = all_pairs([sample, *(each for each in ranked if each is not sample)])
        (found, p), family = tests[sample, baseline], len(tests)
    else:
        found, p = against_baseline(ranked, baseline.label)[sample]
        family = len(others)
    count, outcome = len(shared.challenges), Outcome.UNDECIDED
    if p < LEVEL:
        outcome = Outcome.BETTER if found.estimate[0] > 0 else Outcome.WORSE
    where = f"on {count} challenge{'s' * (count > 1)}"
    where += "" if isnan(p) else f" (Holm's p = {p_text(p)})".replace("= <", "< ")
    return sentence((sample, baseline), outcome, found.estimate, where, family)
