"""CPU time and size of the report, on the published runs and on copies of them under new seeds.

    python scripts/measure/report_cost.py            the suites core and stumps
    python scripts/measure/report_cost.py 2000 20000 and core, repeated up to these numbers of runs

With Chromium, it also gives the browser's CPU time until the leaderboard and the first chart show.
"""

import json
import resource
import shutil
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from teachbench.analysis.results import published
from teachbench.storage import packs
from teachbench.storage.published import suite_runs

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))


def write_copies(folder, count):
    kept = set(published("core").scores["run"])
    runs = [run for run in suite_runs("core") if run.name in kept]
    tables = {run: {name: run.table(name) for name in run.columns} for run in runs}
    entries = {}
    for index, run in enumerate(islice(cycle(runs), count)):
        description = json.loads(run.description)
        description["config"]["seed"] += 1000 * (index // len(runs))
        entry = packs.Entry(run.label, description, json.loads(run.result), tables[run])
        entries[f"{run.name}_{index}"] = entry
    folder.mkdir()
    packs.add(packs.Pack(folder), entries)


def measure(title, source, out):
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, command = spent(), ["-m", "teachbench", "report", source, "--out", out]
    subprocess.run([sys.executable, *command], check=True, stdout=subprocess.DEVNULL)
    print(f"{title}: {spent() - before:.1f} CPU-seconds, {out.stat().st_size / 1e6:.1f} MB")


def measure_opening(path):
    from analysis.browser import Page, start_chromium

    with start_chromium() as driver:
        driver.execute_cdp_cmd("Performance.enable", {})

        def spent():
            metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "ProcessTime")

        page = Page(driver, path)
        table = spent()
        page.go("curves")
        print(f"  the page: {table:.1f} CPU-seconds to its table, {spent():.1f} to its first chart")


def main():
    with TemporaryDirectory() as root:
        out = Path(root, "report.html")
        for suite in ("core", "stumps"):
            measure(f"{suite}, {len(published(suite).scores):,} runs", suite, out)
            if shutil.which("chromedriver"):
                measure_opening(out)
        for count in map(int, sys.argv[1:]):
            write_copies(folder := Path(root, str(count)), count)
            measure(f"core as {count:,} runs", folder, out)


if __name__ == "__main__":
    main()
