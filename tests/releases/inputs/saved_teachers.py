"""A user's own training loop, which keeps its teachers with `teacher.save`."""

from pathlib import Path

import numpy as np
from own_loop import KNOWLEDGE, POOL, SPACE, teach
from own_loop import TEACHERS as EARLIER

import teachbench as tb

CLOCK = {"horizon": 300}
TEACHERS = EARLIER | {
    "procurl": POOL | {"period": 2000, "hidden": (8,), "epochs": 2},
    "learning-progress": POOL | CLOCK,
    "eva": {"size": 8},
    "reinforce-ada": {},
    "annealing": CLOCK,
    "sensitivity": CLOCK | {"rows": 8},
    "adaptive-starts": {},
    "nurl": {},
    "ascent": {},
}
# These had a stand-in for the knowledge that they were not given.
UNTOLD = ("adr", "oracle", "currot", "annealing", "sensitivity", "adarft", "staged")

if __name__ == "__main__":
    Path("saved").mkdir()
    told = [(name, KNOWLEDGE) for name in TEACHERS]
    for name, knowledge in told + [(name, None) for name in UNTOLD]:
        teacher = tb.make_teacher(name, SPACE, seed=3, knowledge=knowledge, **TEACHERS[name])
        teach(teacher, 130)
        stem = name if knowledge else f"{name}-untold"
        teacher.save(f"saved/{stem}.zip")
        np.save(f"saved/{stem}.npy", teach(teacher, 50))
