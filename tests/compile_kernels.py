"""Fills Numba's cache, so that tests which run side by side do not each compile the same code."""

import teachbench as tb
from teachbench.benchmarks.sweeps.preflight import check_parts
from teachbench.benchmarks.training.configure import configure
from teachbench.teachers.alp_gmm import AlpGmm

check_parts([configure(profile, "random") for profile in ("baseline", "parkour-fish", "maze")])
AlpGmm.load_kernels(tb.BoxSpace(dict.fromkeys("abcdefghijkl", (0, 1))))
