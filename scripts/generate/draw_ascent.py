"""Train ascent on a walker and on mazes, and draw the curricula for docs/teachers/ascent.md."""

import argparse

import teachbench as tb
from teachbench.analysis import figures

PICTURES = {"mostly-trivial": figures.plot_curriculum, "maze-keys": figures.plot_levels}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="runs/draw-ascent")
    out, settings = parser.parse_args().out, {"profile.validation": True}
    for (profile, plot), evaluations in zip(PICTURES.items(), (1, 4), strict=True):
        run = tb.run(
            profile,
            "ascent",
            seed=100,
            evaluations=evaluations,
            settings=settings,
            out=out,
        )
        picture = f"docs/images/ascent-{profile}.png"
        plot(run).figure.savefig(picture, dpi=130, metadata={"Software": None})


if __name__ == "__main__":
    main()
