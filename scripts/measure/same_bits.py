"""Do runs have the same bits when every library takes this processor for an older one?

    python scripts/measure/same_bits.py                          Random on baseline and maze-60
    python scripts/measure/same_bits.py --case rugged alp-gmm 1M
    python scripts/measure/same_bits.py --teachers [NAME ...]    on the toy or in mazes

It tells most on a processor with AVX-512. The exit status is 1 if anything differs.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.lib.introspect import opt_func_info

from teachbench.benchmarks.sweeps.plan import Sweep, make_plan
from teachbench.benchmarks.training.run import Run
from teachbench.benchmarks.training.versions import versions
from teachbench.names import TEACHERS
from teachbench.storage import store

# NumPy passes over a name that it does not know, and its names change between versions.
_NUMPY_FEATURES = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
AVX_512 = [name for name in _NUMPY_FEATURES if name.startswith(("AVX512", "X86_V4"))]
OLDER = {
    "OPENBLAS_CORETYPE": "Sandybridge",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "NPY_DISABLE_CPU_FEATURES": " ".join(AVX_512),
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
TABLES = (store.EPISODES, store.EVALUATIONS, "probes.csv", "snapshots.jsonl")
STUMPS = Path(__file__).absolute().with_name("stump-groups")


def _settings(owner, **settings):
    return {f"{owner}.{name}": value for name, value in settings.items()}


# Small problems and short periods, so that a teacher adapts many times within seconds.
_TOY = {"profiles": "toy", "steps": 3000, "settings": {"profile.cubes_per_dim": 4}}
_MAZE = {
    "profiles": "maze",
    "steps": 20_000,
    "settings": _settings("profile", side=5, walls=4, max_steps=20, cvar_levels=0)
    | _settings("student", n_envs=8, rollout_length=16, batch_size=64, epochs=1, memory=8),
}
_FOLLOWER = {"classroom": "classroom", "pretest": 1, "min_progress": 0, "patience": 150}
_DESIGNER = {"level_steps": 40, "epochs": 1}
ON_THE_TOY = {
    **{name: {} for name in ("random", "alp-gmm", "covar-gmm", "riac", "adr", "spdl", "oracle")},
    **{name: {} for name in ("adarft", "tscl", "magellan", "staged")},
    **{name: {} for name in ("reinforce-ada", "annealing", "sensitivity", "ascent")},
    "eva": {"size": 16},
    "goal-gan": {"iterations": 10, "pretrain": False},
    "setter-solver": {"hidden_size": 8},
    "currot": {"particles": 40},
    "again": _FOLLOWER,
    "in": _FOLLOWER,
}
IN_MAZES = {
    "plr": {"capacity": 64},
    "robust-plr": {"capacity": 64, "batch": 16},
    "accel": {"capacity": 64, "batch": 16},
    "sfl": {"period": 4000, "candidates": 32},
    **dict.fromkeys(("minimax", "paired"), _DESIGNER),
    "repaired": {"capacity": 64, "batch": 16, "epochs": 1},
    "clutr": _DESIGNER | {"vae_iterations": 2},
    "procurl": {"pool_size": 32, "epochs": 2},
    "ncc": {"capacity": 8, "batch": 2, "attempts": 2, "period": 256},
    "traced": {"capacity": 64, "batch": 16, "cycle": 256},
    "degen": {"batch": 4, "level_steps": 40, "epochs": 1},
    "dump": {"batch": 8},
    "webrl": {"size": 16, "plays": 2},
    "reverse": {"window": 8},
    "jump-start": {"window": 8},
}


def trial(teacher):
    if teacher == "control":  # Only some profiles have one.
        return {"profiles": "maze-60", "teachers": teacher, "steps": 20_000, "tier": "smoke"}
    if teacher == "omni":  # It needs groups.
        files = {
            "profile.pool": str(STUMPS / "pool.csv"),
            "teacher.table": str(STUMPS / "table.csv"),
        }
        return {
            "profiles": "baseline",
            "teachers": teacher,
            "steps": 60_000,
            "tier": "smoke",
            "settings": files,
        }
    base = _TOY if teacher in ON_THE_TOY else _MAZE
    own = _settings("teacher", **(ON_THE_TOY | IN_MAZES).get(teacher, {}))
    return base | {"teachers": teacher, "settings": base["settings"] | own, "knowledge": "high"}


def execute(case, folder):
    sweep = Sweep(**{"students": "ppo", "seeds": 1, "evaluations": 3} | case)
    return [Run(config).execute(Path(folder)) for config in make_plan(sweep).runs]


def run_side(cases):
    """In the current folder. Ends by saying what the libraries took the processor for."""
    import numba

    if any("teacher.classroom" in case.get("settings", {}) for case in cases):
        execute(trial("alp-gmm") | {"seeds": 2}, "classroom")
    for number, case in enumerate(cases):
        execute(case, str(number))
    numpy_path = opt_func_info("^exp$", "float64")["exp"]["dd"]["current"]
    paths = [f"NumPy {numpy_path}", f"OpenBLAS {versions().get('openblas kernels')}"]
    paths.append(f"Numba {numba.config.CPU_NAME or 'native'}")
    if torch := sys.modules.get("torch"):
        paths.append(f"torch {torch.backends.cpu.get_cpu_capability()}")
    print(f"{Path.cwd().name}: {', '.join(paths)}", flush=True)


def outcome(folder):
    (run,) = folder.iterdir()
    found = {name: (run / name).read_bytes() for name in TABLES if (run / name).exists()}
    with np.load(run / "policy.npz") as policy:
        return found | {"weights": {name: array.tobytes() for name, array in policy.items()}}


def compare(cases, work):
    """Prints a line for each case, and says whether all were the same."""
    ignored = {*OLDER, "OPENBLAS_L2_SIZE"}
    native = {key: value for key, value in os.environ.items() if key not in ignored} | ONE_THREAD
    for side, variables in ("native", native), ("older", native | OLDER):
        (work / side).mkdir()
        command = [sys.executable, Path(__file__).absolute(), "--side", json.dumps(cases)]
        subprocess.run(command, cwd=work / side, env=variables, check=True)
    all_same = True
    for number, case in enumerate(cases):
        first, second = (outcome(work / side / str(number)) for side in ("native", "older"))
        differing = [key for key in first | second if first.get(key) != second.get(key)]
        episodes = first.get(store.EPISODES, b"\n").count(b"\n") - 1
        verdict = f"DIFFERS in {', '.join(differing)}" if differing else "same"
        print(f"{case['teachers']} on {case['profiles']}, {episodes} episodes: {verdict}")
        all_same &= not differing
    return all_same


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--case", nargs=3, action="append", metavar=("PROFILE", "TEACHER", "STEPS"))
    parser.add_argument("--teachers", nargs="*", metavar="NAME", help="without names, all of them")
    parser.add_argument("--side", type=json.loads, help=argparse.SUPPRESS)
    parsed = parser.parse_args()
    if parsed.side:
        return run_side(parsed.side)
    cases = [] if parsed.teachers is None else [*map(trial, parsed.teachers or TEACHERS.entries)]
    usual = [] if cases else [("baseline", "random", "300k"), ("maze-60", "random", "300k")]
    for case in parsed.case or usual:
        cases.append(dict(zip(("profiles", "teachers", "steps"), case, strict=True)))
    with tempfile.TemporaryDirectory() as work:
        return int(not compare(cases, Path(work)))


if __name__ == "__main__":
    sys.exit(main())
