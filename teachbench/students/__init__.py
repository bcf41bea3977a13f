"""Students: the learners that teachers teach."""

import sys

from teachbench.errors import require
from teachbench.registry import Registry
from teachbench.students.base import Student

STUDENTS = Registry(
    "student",
    {
        "ppo": "teachbench.students.ppo:PPO",
        "sac": "teachbench.students.sac:SAC",
        "sb3-ppo": "teachbench.students.sb3:Sb3Ppo",
        "sb3-sac": "teachbench.students.sb3:Sb3Sac",
        "simulated": "teachbench.students.simulated:Simulated",
    },
)


def student_class(name: str) -> type[Student]:
    """A student by name, `file.py:Class` or `module:Class`, which may be an SB3 algorithm."""
    found = STUDENTS.load(name)
    # Only once its module is loaded can anything be one of its algorithms.
    sb3 = sys.modules.get("stable_baselines3.common.base_class")
    if sb3 and isinstance(found, type) and issubclass(found, sb3.BaseAlgorithm):
        from teachbench.students.sb3 import adapt

        return adapt(found)
    require(
        isinstance(found, type) and issubclass(found, Student),
        f"{name} is neither a Student nor a Stable-Baselines3 algorithm",
    )
    return found
