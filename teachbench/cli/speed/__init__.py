"""teachbench beside its peers: steps per CPU-second on one thread, all in one run."""

from collections.abc import Sequence

from threadpoolctl import threadpool_limits

from teachbench.errors import InputError, match_name, require
from teachbench.registry import import_object

# Each gives steps per CPU-second by label, with the peer first.
GROUPS = {
    "walkers": "stepping:walker_stepping",
    "parkour": "stepping:parkour_stepping",
    "walker-training": "training:walker_training",
    "mazes": "stepping:maze_stepping",
    "maze-training": "training:maze_training",
}


def compare(seconds: float = 3.0, only: Sequence[str] | None = None) -> None:
    """Print a table for each group. Every row is measured for at least `seconds`."""
    require(0 < seconds <= 3600, f"seconds must be above 0 and at most 3600, not {seconds:g}")
    for group in [match_name("group", name, GROUPS) for name in only or GROUPS]:
        try:
            measure = import_object(f"{__name__}.{GROUPS[group]}")
            with threadpool_limits(1):
                rates = measure(seconds)
        except InputError as missing_peer:
            print(f"{group}: skipped, as {missing_peer}\n")
            continue
        peer = next(iter(rates.values()))
        print(f"{group:<52}{'steps/s':>12}{'µs/step':>10}{'ratio':>9}")
        for label, rate in rates.items():
            print(f"  {label:<50}{rate:>12,.0f}{1e6 / rate:>10.2f}{rate / peer:>8.1f}×")
        print(flush=True)
