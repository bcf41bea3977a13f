"""The configuration of one run, and the name that it gives the run."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from teachbench import plugins
from teachbench.benchmarks.parts import OWNERS, aids_of, factory, make_profile
from teachbench.benchmarks.profiles.base import Profile
from teachbench.knowledge import PRIVILEGED, TEST_DISTRIBUTION, granted, sufficient_levels
from teachbench.settings import resolve_settings
from teachbench.storage import store
from teachbench.teachers import teacher_class


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    """Everything that a run's result depends on."""

    profile: str
    profile_version: int
    profile_settings: dict[str, Any]
    teacher: str
    teacher_settings: dict[str, Any]
    student: str
    student_settings: dict[str, Any]
    knowledge: str
    """The lowest level that shows the teacher what it sees in this run, and allows any aids."""
    engine: str | None
    seed: int
    steps: int
    evaluations: int
    count_scouting: bool = True
    """Whether steps spent scouting count toward the budget."""
    smoke: bool = False
    """A trial of the machinery on a few test tasks, whose score means nothing."""
    sources: dict[str, str] = field(default_factory=dict)
    """Hashes of the user's own code and files."""
    label: str | None = None
    """What the user calls this variant of the teacher. It is no part of the run's identity."""

    def settings(self, owner: str) -> dict[str, Any]:
        return getattr(self, f"{owner}_settings")

    def stored(self) -> dict[str, Any]:
        """Return the configuration as run.json has it."""
        return {name: value for name, value in vars(self).items() if name != "label"}

    def defaults(self, owner: str) -> dict[str, Any]:
        """Return the defaults that this part declares, as far as JSON can hold them."""
        declared = resolve_settings(factory(owner, getattr(self, owner)), {}, owner)
        return {key: value for key, value in declared.items() if is_json(value)}

    def fingerprints(self, owners: Iterable[str] = OWNERS) -> dict[str, str]:
        """Map the hash of the exact text of the user's code to its hash in `sources`."""
        found: dict[str, str] = {}
        for owner in owners:
            part = factory(owner, name := getattr(self, owner))
            exact, bare = (plugins.code_hashes(name, part, exact) for exact in (True, False))
            found |= {text: code for text, code in zip(exact, bare, strict=True) if text and code}
        return found

    @property
    def identity(self) -> str:
        """A hash of the configuration. What a file holds counts, and where it lies does not."""
        return short_hash(without_places(self.stored()))

    @property
    def name(self) -> str:
        """The name of a new run's folder. `Plan.folder` also finds one that is stored already."""
        return store.run_name(self.profile, self.teacher, self.student, self.seed, self.identity)

    def milestone(self, test: int) -> int:
        """The steps at which a test is due, counting the tests from 1."""
        return self.steps * test // self.evaluations

    def make_profile(self) -> Profile:
        profile = make_profile(self.profile, self.profile_settings, self.profile_version)
        return replace(profile, options={**profile.options, **profile.traits(self.seed)})

    def requirements(self) -> tuple[str, ...]:
        return teacher_class(self.teacher).requirements(self.teacher_settings)

    def aids(self) -> tuple[str, ...]:
        return aids_of(self.student, self.student_settings)

    def is_control(self) -> bool:
        return TEST_DISTRIBUTION in self.requirements()

    def declarations(self) -> tuple[str, ...]:
        return (*self.requirements(), *teacher_class(self.teacher).uses)

    def shown_knowledge(self) -> str:
        return self.knowledge + " (privileged)" * (self.knowledge == PRIVILEGED)

    def levels(self) -> list[str]:
        """The knowledge levels at which this is the same run."""
        profile, teacher = self.make_profile(), teacher_class(self.teacher)
        required = teacher._requirements_in(profile.pool or profile.space, self.teacher_settings)
        known, wanted = profile.knowledge, (*required, *teacher.uses)
        seen = granted(known, self.knowledge, wanted)
        enough = sufficient_levels((*required, *self.aids()))
        return [level for level in enough if granted(known, level, wanted) == seen]


def without_places(form: dict[str, Any]) -> dict[str, Any]:
    """Blank the paths in a stored configuration. Its hash is in each result, so this is fixed."""
    form = form | {owner: form[owner].rpartition("/")[2] for owner in OWNERS}
    form["profile_settings"] = {
        key: bool(value) if key in ("test_set", "teachmyagent") else value
        for key, value in form["profile_settings"].items()
    }
    for source in form["sources"]:  # Such as "teacher_classroom", for the setting that names it.
        owner, _, setting = source.partition("_")
        if owner in OWNERS and setting:
            form[f"{owner}_settings"] = form[f"{owner}_settings"] | {setting: None}
    return form


def is_json(value: Any) -> bool:
    try:
        json.dumps(value)
    except TypeError:
        return False
    return True


def short_hash(data: Any) -> str:
    text = json.dumps(data, sort_keys=True, default=store.jsonable)
    return hashlib.sha256(text.encode()).hexdigest()[:10]
