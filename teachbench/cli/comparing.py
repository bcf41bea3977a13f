"""What `sweep` and `rank` share: train for a fixed number of seeds, or until decided."""

from argparse import Namespace

from teachbench.analysis.results import Results, load
from teachbench.benchmarks.sweeps.plan import Plan, Sweep
from teachbench.benchmarks.sweeps.stages import folders_of
from teachbench.deciding import UntilDecided, check_baseline
from teachbench.errors import require


class Comparison:
    """The plans to carry out, in turn, and then their results."""

    def __init__(self, parsed: Namespace, wanted: Sweep, plan: Plan, published: bool) -> None:
        self.against, self.published, self.first = parsed.against or "random", published, plan
        rule = {"max_seeds": parsed.max_seeds, "small_gap": parsed.small_gap}
        rule = {name: value for name, value in rule.items() if value is not None}
        flag = next(iter(rule), "").replace("_", "-")
        require(parsed.until_decided or not rule, f"--{flag} needs --until-decided")
        self._deciding = None
        if parsed.until_decided:
            self._deciding = UntilDecided(wanted, self.against, published=published, **rule)
            self.first = self._deciding.first
            looks = ", ".join(map(str, self._deciding.looks))
            print(f"Each comparison with {self.against} is tested at {looks} seeds, until decided.")
            if parsed.dry_run:
                print("These are the runs up to the first test:")
        elif parsed.against and not wanted.shard:
            check_baseline(plan, self.against, published)
        self.plans = self._deciding.plans() if self._deciding else iter([plan])

    def results(self) -> Results:
        if self._deciding:
            return self._deciding.results
        return load(*folders_of(self.first), baselines=self.published)
