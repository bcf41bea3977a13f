"""Fills Numba's cache, so that tests which run side by side do not each compile the same code."""

import teachbench as tb
from teachbench.benchmarks.sweeps.preflight import check_parts
from teachbench.benchmarks.training.configure import configure
from teachbench.teachers.alp_gmm import AlpGmm

profiles = "baseline", "parkour-fish", "maze", "maze-60"
check_parts([configure(profile, "random") for profile in profiles])
AlpGmm.load_kernels(tb.BoxSpace(dict.fromkeys("abcdefghijkl", (0, 1))))
