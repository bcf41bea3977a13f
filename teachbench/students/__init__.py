"""Students: the learners that teachers teach."""

from teachbench.errors import require
from teachbench.registry import Registry
from teachbench.students.base import Student

STUDENTS = Registry(
    "student",
    {
        "ppo": "teachbench.students.ppo:PPO",
    },
)


def student_class(name: str) -> type[Student]:
    found = STUDENTS.load(name)
    require(isinstance(found, type) and issubclass(found, Student), f"{name} is not a student")
    return found
