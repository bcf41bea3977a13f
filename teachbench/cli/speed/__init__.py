"""teachbench beside its peers: steps per CPU-second over all threads, all in one run."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from teachbench.errors import match_name, require
from teachbench.extras import SB3
from teachbench.registry import import_object


class Group(NamedTuple):
    measure: str
    """Gives steps per CPU-second by label, peers first. Our labels start with "teachbench"."""
    reference: tuple[str, ...] = ()
    """The optional modules that its first row needs, which the ratios are against."""
    others: tuple[str, ...] = ()
    """The optional modules of its other peers."""
    needs_sb3: bool = False


GROUPS = {
    "walkers": Group("stepping:walker_stepping", others=("envpool",)),
    "parkour": Group("stepping:parkour_stepping"),
    "walker-training": Group("training:walker_training", others=("envpool", "sbx"), needs_sb3=True),
    "mazes": Group("stepping:maze_stepping", ("minigrid",), ("envpool",)),
    "maze-training": Group("training:maze_training", ("minigrid", "sb3_contrib"), needs_sb3=True),
}
_PEERS = {"envpool": "EnvPool", "sbx": "SBX", "minigrid": "minigrid", "sb3_contrib": "sb3-contrib"}


def _print_table(name: str, rates: dict[str, float], with_ratios: bool) -> None:
    reference = next(iter(rates.values()))
    print(f"{name:<52}{'steps/s':>12}{'µs/step':>10}" + (f"{'ratio':>9}" if with_ratios else ""))
    for label, rate in rates.items():
        ratio = f"{rate / reference:>8.1f}×" if with_ratios else ""
        print(f"  {label:<50}{rate:>12,.0f}{1e6 / rate:>10.2f}{ratio}")


def _print_defeats(rates: dict[str, float]) -> None:
    """A line for each row of ours that the fastest peer beats."""
    ours = [label for label in rates if label.startswith("teachbench")]
    if peers := [label for label in rates if label not in ours]:
        best = max(peers, key=rates.__getitem__)
        for label in ours:
            if rates[best] > rates[label]:
                print(f'  "{best}" beats "{label}": {rates[best] / rates[label]:.2f}× as fast.')


def compare(seconds: float = 3.0, only: Sequence[str] | None = None) -> None:
    """Print a table for each group. Every row is measured for at least `seconds`."""
    require(0 < seconds <= 3600, f"seconds must be above 0 and at most 3600, not {seconds:g}")
    missing: set[str] = set()
    names = [match_name("group", name, GROUPS) for name in only or GROUPS]
    for name in [name for name in names if GROUPS[name].needs_sb3 and not SB3.is_installed]:
        if only:
            raise SB3.error(name)
        print(f"Left out: {SB3.error(name)}")
        names.remove(name)
    for name in names:
        group = GROUPS[name]
        missing |= {module for module in group.reference + group.others if not find_spec(module)}
        measure = import_object(f"{__name__}.{group.measure}")
        with threadpool_limits(1):
            rates = measure(seconds)
        _print_table(name, rates, with_ratios=missing.isdisjoint(group.reference))
        _print_defeats(rates)
        print(flush=True)
    if missing:
        peers = ", ".join(peer for module, peer in _PEERS.items() if module in missing)
        print(f'Not installed, so left out: {peers}. Run: pip install "teachbench[peers]"')
