"""How much seeds differ under Random and the control, and what a run costs.

    python scripts/measure/steadiness.py DIR

DIR holds the finished runs of the sweeps that docs/controls.md lists beside this table.
"""

import sys

import teachbench as tb


def main(folder):
    scores = tb.load(folder).scores
    print("| Profile | Teacher | Seeds | Mean | Deviation | Range | CPU-seconds |")
    print("|---|---|---|---|---|---|---|")
    for (profile, teacher), runs in scores.groupby(["profile", "teacher"]):
        score, seconds = runs["score"], runs["cpu_seconds"].median()
        figures = f"{score.mean():.1f} | {score.std():.1f} | {score.min():.0f} to {score.max():.0f}"
        print(f"| `{profile}` | `{teacher}` | {len(runs)} | {figures} | {seconds:.0f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
