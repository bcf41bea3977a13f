"""CPU time to load 1,000 runs, and to report a smoke sweep of 504. The runs are synthetic.

PYTHONPATH=tests python scripts/measure/analysis_speed.py
"""

import tempfile
import time
from itertools import product
from pathlib import Path

from analysis.synthetic import write_run

from teachbench.analysis.report import write_report
from teachbench.analysis.results import load
from teachbench.names import TEACHERS

with tempfile.TemporaryDirectory() as scratch:
    many, smoke = Path(scratch, "many"), Path(scratch, "smoke")
    teachers = list(TEACHERS.entries)[:18]
    settings = {f"setting{index}": index for index in range(20)}
    for teacher, seed in product(teachers[:10], range(100)):
        write_run(many, teacher, seed, tables=False, evaluations=40, student_settings=settings)
    started = time.process_time()
    results = load(many)
    rows = len(results.scores), len(results.curves)
    print(f"{rows[0]} scores and {rows[1]} curve points: {time.process_time() - started:.1f} s")

    for index, (teacher, profile, student) in enumerate(product(teachers, "abcdefg", "wxyz")):
        dims = 12 if profile == "g" else 2
        write_run(
            smoke,
            teacher,
            0,
            1 + index % 97,
            profile=profile,
            student=student,
            dims=dims,
            smoke=True,
        )
    started = time.process_time()
    size = write_report(smoke).stat().st_size
    print(f"report of 504 runs: {time.process_time() - started:.1f} s, {size / 1e6:.1f} MB")
