"""The table of docs/teachers/choosing.md: where each teacher runs, and what it needs."""

from dataclasses import replace

from pages import markdown

import teachbench as tb
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.pairing import Refusal, check_pairing
from teachbench.capabilities import CAPABILITIES, KNOWLEDGE
from teachbench.knowledge import TEST_DISTRIBUTION, sufficient_levels
from teachbench.names import TEACHERS
from teachbench.settings import resolve_settings
from teachbench.teachers import teacher_class

# The user brings these, whatever the tasks are.
_FILES = dict.fromkeys(("classroom", "guide", "table"), "given")


def _runs(profile, teacher, settings):
    try:
        check_pairing(profile, teacher, settings | _FILES, "ppo")
    except Refusal:
        return False
    return True


def where_teachers_run():
    walker, maze = (configure(name, "random").make_profile() for name in ("baseline", "maze-60"))
    prompts = tb.PoolSpace(["a", "b"], difficulties=[1, 2], groups=["a", "b"])
    pool = replace(walker, pool=prompts)
    rows = []
    for teacher in sorted(TEACHERS.entries):
        cls = teacher_class(teacher)
        settings = resolve_settings(cls, {}, "teacher")
        required = cls.requirements(settings)
        if TEST_DISTRIBUTION in required:
            continue
        on_levels = "by a box" if "box" in required else "yes"
        others = [CAPABILITIES[x].meaning for x in required if x not in ("box", *KNOWLEDGE)]
        rows.append(
            {
                "Teacher": f"`{teacher}`",
                "A box": "yes" if _runs(walker, teacher, settings) else None,
                "A pool": "yes" if _runs(pool, teacher, settings) else None,
                "Levels": on_levels if _runs(maze, teacher, settings) else None,
                "Knowledge": sufficient_levels(required)[0],
                "Also needs": ", ".join(others) or None,
            }
        )
    return markdown(rows)


TABLES = {"needs": where_teachers_run}
