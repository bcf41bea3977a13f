"""Compare teachers student by student in a results folder of the suite `meta`.

A seed is the same student under every teacher, so differences are taken within each seed.
"""

import argparse
from itertools import combinations

import teachbench as tb
from teachbench.analysis.statistics import mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    scores = tb.load(parser.parse_args().folder).scores
    table = scores.pivot(index="seed", columns="label", values="score").dropna()
    ranked = table.mean().sort_values(ascending=False).index
    print(f"{len(table)} students; means with 95% intervals")
    for label in ranked:
        print("{}: {:.1f} [{:.1f}, {:.1f}]".format(label, *mean(table[label])))
    for first, second in combinations(ranked, 2):
        gaps = table[first] - table[second]
        interval = "{:+.1f} [{:+.1f}, {:+.1f}]".format(*mean(gaps))
        print(f"{first} - {second}: {interval}, ahead for {(gaps > 0).sum()}")


if __name__ == "__main__":
    main()
