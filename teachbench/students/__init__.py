"""Students: the learners that teachers teach."""

import sys

from teachbench.errors import require
from teachbench.names import STUDENTS
from teachbench.students.base import Student


def student_class(name: str | type) -> type[Student]:
    """Return the class of a student.

    Args:
        name: A built-in name, `file.py:Class` or `module:Class`, or the class itself. It is a
            subclass of Student, or an algorithm of Stable-Baselines3.
    """
    found = STUDENTS.load(name) if isinstance(name, str) else name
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
