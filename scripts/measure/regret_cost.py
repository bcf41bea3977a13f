"""Run teachers, and print the share of each run's CPU time that is the teacher's own."""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

import torch

from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.settings import parse_count


class Clock:
    """Charges CPU time to the owner of the innermost call that it watches."""

    def __init__(self):
        self.seconds, self.owners, self.last = Counter(), ["other"], time.process_time()

    def charge(self):
        now = time.process_time()
        self.seconds[self.owners[-1]] += now - self.last
        self.last = now

    def watch(self, thing, methods, owner):
        for name in methods:
            setattr(thing, name, self._timed(getattr(thing, name), owner))

    def _timed(self, method, owner):
        def timed(*arguments):
            self.charge()
            self.owners.append(owner)
            result = method(*arguments)
            self.charge()
            self.owners.pop()
            return result

        return timed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("teachers", nargs="+")
    parser.add_argument("--profile", default="maze")
    parser.add_argument("--steps", type=lambda text: parse_count(text, "steps"))
    parser.add_argument("--score", help="for the teachers that take one")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    torch.set_num_threads(1)
    settings = {"teacher.score": options.score} if options.score else {}
    settings |= dict(pair.split("=", 1) for pair in options.set)
    for teacher in options.teachers:
        config = configure(
            options.profile,
            teacher,
            profile_version=1,
            seed=options.seed,
            steps=options.steps,
            evaluations=4,
            settings=settings,
        )
        run = Run(config)
        clock = Clock()
        clock.watch(run.teacher, ["sample", "update", "snapshot"], "teacher")
        if hasattr(run.teacher, "designer"):  # The rival may be the one who asks for levels.
            clock.watch(run.teacher.designer, ["propose"], "teacher")
        clock.watch(run.services, ["probe", "probe_rival", "train_rival"], "other")
        clock.watch(run, ["conclude"], "last test")
        result = json.loads((run.execute(options.out) / "result.json").read_text())
        seconds = clock.seconds["teacher"] + clock.seconds["other"]
        print(
            f"{teacher}: {clock.seconds['teacher'] / seconds:.1%} of {seconds:.0f} s, "
            f"{result['trained_steps'] / result['steps']:.0%} of steps trained on, "
            f"score {result['score']:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
