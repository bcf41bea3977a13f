"""CPU time of `published("core")`, with its runs repeated under new seeds until there are 2,500."""

import json
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from teachbench.analysis.results import published
from teachbench.storage import packs
from teachbench.storage import published as shipped

RUNS = 2500


def write_copies(folder):
    entries = {}
    kept = set(published("core").scores["run"])
    runs = [run for run in shipped.suite_runs("core") if run.name in kept]
    for index, run in enumerate(islice(cycle(runs), RUNS)):
        description = json.loads(run.description)
        description["config"]["seed"] += 1000 * (index // len(runs))
        entry = packs.Entry(run.label, description, json.loads(run.result), tables={})
        entries[f"{run.name}_{index}"] = entry  # Loading reads no other table.
    folder.mkdir()
    packs.add(packs.Pack(folder), entries)


def main():
    with TemporaryDirectory() as root:
        write_copies(Path(root, "stumps"))
        shipped.FOLDER = Path(root)
        for _ in range(3):
            start = time.process_time()
            count = len(published("core").scores)
            print(f"{count:,} runs in {time.process_time() - start:.2f} s, without imports")


if __name__ == "__main__":
    main()
