"""A run's diagnostics: the student's numbers, the teacher's, and where the steps went."""

import math
from collections.abc import Mapping
from typing import Any

from teachbench.benchmarks.profiles.base import Profile
from teachbench.errors import require
from teachbench.state import Stateful
from teachbench.students import Student
from teachbench.tasks import Episode

PERIODS = 100
MOST_NAMES = 100
_MOST_TAGS, _LONGEST_TAG = 12, 40
_KINDS = ("mastered", "partial", "failed", "probe", "rival")


class MetricsLogger(Stateful):
    """Averages diagnostics over each hundredth of the budget, or each rollout if that is longer."""

    state_fields = "period logged kinds tags"
    transient = ("halfway",)

    def __init__(self, profile: Profile) -> None:
        self.halfway = (profile.return_range[0] + profile.success_threshold) / 2
        self.period = 0
        self.logged: dict[str, list[float]] = {}
        """By name, a sum and a count."""
        self.kinds = dict.fromkeys(_KINDS, 0)
        self.tags: dict[str, int] = {}

    def note(self, numbers: Mapping[str, float]) -> None:
        for name, number in numbers.items():
            if name not in self.logged:
                require(len(self.logged) < MOST_NAMES, f"a teacher may log {MOST_NAMES} names")
                self.logged[name] = [0.0, 0]
            if math.isfinite(number):
                self.logged[name][0] += number
                self.logged[name][1] += 1

    def count(self, role: str, episode: Episode) -> None:
        if role != "train":
            self.kinds["probe" if role == "demonstration" else role] += episode.length
            return
        is_partial = episode.total_reward > self.halfway
        kind = "mastered" if episode.success else "partial" if is_partial else "failed"
        self.kinds[kind] += episode.length
        is_word = type(tag := episode.task.tag) is str and len(tag) <= _LONGEST_TAG
        if is_word and (tag in self.tags or len(self.tags) < _MOST_TAGS):
            self.tags[tag] = self.tags.get(tag, 0) + episode.length

    def skip_to(self, progress: float) -> None:
        self.period = int(progress * PERIODS)

    def rows(self, step: int, progress: float, student: Student) -> list[dict[str, Any]]:
        """Return the period's rows of diagnostics.csv once it is over, and none before."""
        if int(progress * PERIODS) == self.period:
            return []
        # From the class: a user's student may have an older attribute of that name.
        own = type(student).diagnostics(student)
        numbers = {f"student.{name}": value for name, value in own.items()}
        numbers |= {f"teacher.{name}": sum_ / n for name, (sum_, n) in self.logged.items() if n}
        if steps := sum(self.kinds.values()):
            numbers["episode_steps"] = steps
            numbers |= {f"share.{kind}": own / steps for kind, own in self.kinds.items()}
            numbers |= {f"tag.{tag}": own / steps for tag, own in self.tags.items()}
        self.skip_to(progress)
        self.logged = {name: [0.0, 0] for name in self.logged}
        self.kinds, self.tags = dict.fromkeys(_KINDS, 0), dict.fromkeys(self.tags, 0)
        return [{"step": step, "name": name, "value": f"{numbers[name]:.6g}"} for name in numbers]
