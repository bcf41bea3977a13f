"""Does the working tree give the same runs as another revision, byte for byte, on this machine?

    python scripts/measure/same_episodes.py main

Both sides do release 2's stored sweeps, which have every teacher and student, once from the start
and once from their checkpoints, and then some more. The exit status is 1 if anything differs.
"""

import argparse
import json
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
FIXTURES = runpy.run_path(str(ROOT / "scripts" / "generate" / "release_fixtures.py"))
unpack_runs = runpy.run_path(str(ROOT / "tests" / "releases" / "stored.py"))["unpack_runs"]

TABLES = ("episodes.csv", "evaluations.csv", "snapshots.jsonl", "probes.csv")
_AS_STORED = "--profile-version 1 --trust"
_BOX = "alp-gmm covar-gmm riac adr spdl goal-gan setter-solver oracle currot"
_TOY = "--profiles toy --seeds 1 --evaluations 4 --set profile.cubes_per_dim=3"
# What the stored sweeps leave out: defaults, presets, variants and other pairings.
MORE = {
    "defaults": f"{_TOY} --steps 700 --teachers {_BOX} minimax adarft tscl magellan staged",
    "presets": f"{_TOY} teacher.preset=teachdeeprl --steps 700 --teachers {_BOX}",
    "tscl": f"""{_TOY} --steps 300 --teachers tscl
        --grid teacher.form=online,naive,window,sampling teacher.choice=greedy,softmax""",
    "meta": f"""{_TOY} teacher.classroom=class teacher.pretest=1 teacher.min_progress=0
        teacher.fit_period=100 teacher.patience=40 --steps 600 --teachers again in
        --grid teacher.form=R,T,P teacher.prior=nearest,random,own""",
    "walkers": """--profiles mostly-unfeasible --tier smoke --steps 30k --students ppo
        --teachers plr robust-plr accel sfl minimax paired repaired clutr dump balanced-filter
        reverse adarft staged
        --set profile.test_set=tests.csv teacher.difficulty=probe teacher.probe_arms=2
        teacher.probe_episodes=1 teacher.period=10k teacher.capacity=8 student.hidden=16""",
    "forgetting": """--profiles forgetting --tier smoke --steps 6000 --teachers spdl
        --students ppo sac sb3-ppo sb3-sac --set profile.test_set=tests.csv student.n_envs=4
        student.learning_starts=200 student.batch_size=32 teacher.period=5
        teacher.first_update=5""",
    "discrete": """--profiles maze --tier smoke --steps 2000 --teachers plr accel
        --students ppo sb3-ppo --set profile.max_steps=20 profile.cvar_levels=0 student.filters=4
        --grid teacher.score=pvl,maxmc""",
}


def runs_in(folder: Path) -> list[Path]:
    return sorted(path.parent.relative_to(folder) for path in folder.rglob("run.json"))


def outcome(run: Path) -> dict[str, object]:
    """All that a run leaves, but for its log, its versions and its time."""
    found: dict[str, object] = {
        name: (run / name).read_bytes() for name in TABLES if (run / name).exists()
    }
    result = json.loads((run / "result.json").read_bytes())
    found["result.json"] = result | {"cpu_seconds": None}
    found["resumption"] = "resumed at step" in (run / "log.txt").read_text()
    with np.load(run / "policy.npz") as policy:
        found["policy.npz"] = {name: array.tobytes() for name, array in policy.items()}
    return found


def difference(old: Path, new: Path) -> str | None:
    for side, run in (("the revision", old), ("the working tree", new)):
        if not (run / "result.json").exists():
            failure = run / "failure.json"
            reason = json.loads(failure.read_bytes())["reason"] if failure.exists() else "no result"
            return f"under {side}: {reason}"
    theirs, ours = outcome(old), outcome(new)
    return ", ".join(key for key in theirs | ours if theirs.get(key) != ours.get(key)) or None


def start(folder: Path, name: str) -> Path:
    """The sweep's results folder, which is empty or holds release 2's interrupted runs."""
    out = folder / "out" / name
    shutil.rmtree(out, ignore_errors=True)
    if name.startswith("resumed-"):
        shutil.copytree(folder / "interrupted" / name.removeprefix("resumed-"), out)
    return out


def compare(revision: str, keep: Path, work: Path, words: list[str]) -> tuple[int, int]:
    """The numbers of runs compared and of those that differ."""
    old, source = keep / "user", keep / "source"
    if not keep.exists():
        FIXTURES["unpack"](revision, source)
        unpack_runs(FIXTURES["RELEASES"] / "2", old)
    stored = unpack_runs(FIXTURES["RELEASES"] / "2", work)
    resumed = {f"resumed-{name}": f"{flags} {_AS_STORED}" for name, flags in stored.items()}
    sweeps = stored | resumed | MORE
    compared = differing = 0
    for name, flags in sweeps.items():
        theirs, done = old / "out" / name, keep / f"{name}.txt"
        if not done.exists() or done.read_text().split() != flags.split():
            start(old, name)
            FIXTURES["sweep"]([source], old, flags, f"out/{name}")
            done.write_text(flags)
        runs = runs_in(theirs)
        unwanted = [run for run in runs if words and not any(w in f"{name}/{run}" for w in words)]
        if unwanted == runs:
            continue
        print(f"{name}: {len(runs) - len(unwanted)} runs", flush=True)
        ours = start(work, name)
        for run in unwanted:  # A sweep skips what is finished.
            shutil.copytree(theirs / run, ours / run, dirs_exist_ok=True)
        for run in runs:  # A planned run keeps its folder, however new ones are named.
            if not (ours / run).exists():
                (ours / run).mkdir(parents=True)
                shutil.copy(theirs / run / "run.json", ours / run)
        with suppress(subprocess.CalledProcessError):  # Each run that it spoils is listed below.
            FIXTURES["sweep"]([ROOT], work, flags, f"out/{name}")
        for run in sorted({*runs, *runs_in(ours)} - {*unwanted}):
            compared += 1
            if what := difference(theirs / run, ours / run):
                differing += 1
                print(f"DIFFERS {name}/{run}: {what}", flush=True)
    return compared, differing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    parser.add_argument("--keep", type=Path, help="a folder that keeps its runs between calls")
    parser.add_argument(
        "--only", nargs="+", default=[], help="parts of SWEEP/RUN, such as _plr_ or resumed-toy/"
    )
    parsed = parser.parse_args()
    command = ["git", "rev-parse", "--verify", f"{parsed.revision}^{{commit}}"]
    commit = subprocess.check_output(command, cwd=ROOT, text=True).strip()
    os.environ["TQDM_DISABLE"] = "1"  # Earlier revisions show a bar.
    with tempfile.TemporaryDirectory() as temporary:
        keep = (parsed.keep or Path(temporary)).absolute() / commit
        compared, differing = compare(commit, keep, Path(temporary, "new"), parsed.only)
    print(f"{compared} runs compared, {differing} differ")
    return int(differing > 0 or not compared)


if __name__ == "__main__":
    sys.exit(main())
