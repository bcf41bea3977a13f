"""The checks of a student. A docstring is the property, then what to change if it does not hold."""

import tempfile
from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.benchmarks.training.saving import global_generators
from teachbench.conformance.checks import require_global_state_unused
from teachbench.conformance.student_trial import ACTIONS, StudentTrial
from teachbench.conformance.verdict import Check
from teachbench.errors import require
from teachbench.interfaces import Trajectory
from teachbench.storage import checkpoint
from teachbench.students import Student

_FEWEST_STEPS, _MOST_STEPS = 2000, 200_000
_OFFERS = ("critic", "values")


class StudentSubject:
    """A student under check, and the training that several checks share."""

    def __init__(self, cls: type[Student], settings: Mapping[str, Any]) -> None:
        self.cls, self.settings = cls, settings
        self.budget = _MOST_STEPS

    def trial(self, **options: Any) -> StudentTrial:
        usual: dict[str, Any] = {"kind": self.cls.actions[0], "budget": self.budget}
        return StudentTrial(self.cls, self.settings, **usual | options)

    @cached_property
    def reference(self) -> StudentTrial:
        return self.trial().advance()


def declares(subject: StudentSubject) -> None:
    """It declares its actions and offers by known names.

    `actions` and `offers` are tuples of names, such as ("discrete",) and ("critic", "values").
    """
    require(subject.cls.actions, "actions is empty")
    for names, valid in ((subject.cls.actions, ACTIONS), (subject.cls.offers, _OFFERS)):
        require(not isinstance(names, str), f"{names!r} is a string, not a tuple")
        for name in names:
            require(name in valid, f"{name!r} is none of {', '.join(valid)}")


def builds(subject: StudentSubject) -> None:
    """It is built from two spaces and a seed.

    Define learn, policy, reset, get_policy and set_policy. Write __init__(self, observation_space,
    action_space, seed=0, ...), and list in `actions` only the kinds that it takes.
    """
    for kind in subject.cls.actions:
        for name, array in subject.trial(kind=kind).student.get_policy().items():
            is_plain = isinstance(array, np.ndarray) and not array.dtype.hasobject
            require(is_plain, f"get_policy's {name!r} is no NumPy array of numbers")


def trains(subject: StudentSubject) -> None:
    """It steps the loop, changes its policy, and stops when the budget is spent.

    In learn, give loop.step an array with a row for each of `n_envs` slots, and look at
    loop.progress before every step.
    """
    trial = subject.trial()
    first = trial.digest()
    while trial.digest() == first:
        require(trial.loop.progress < 1, f"get_policy is unchanged after {_MOST_STEPS:,} steps")
        trial.learn()
    # An odd number, so that it ends within a rollout.
    subject.budget = max(_FEWEST_STEPS, 5 * trial.loop.steps // 2) | 1
    for kind in subject.cls.actions[1:]:
        subject.trial(kind=kind).advance()
    subject.reference.advance()


def acts(subject: StudentSubject) -> None:
    """Its policy acts in any number of slots, and draws on the given generator alone.

    Take the number of slots from the observations, not from `n_envs`, and sample with `rng`.
    """
    for trial in (subject.reference, *(subject.trial(kind=each) for each in subject.cls.actions)):
        for explore, slots in ((False, 1), (True, 7)):
            one, other = (trial.returns(explore, slots) for _ in range(2))
            require(one == other, "two policies with generators of one seed act differently")


def repeats(subject: StudentSubject) -> None:
    """A seed fixes what it learns.

    Draw all randomness from self.rng, seed any library from it, and keep no state on the class.
    """
    is_same = subject.trial().advance().digest() == subject.reference.digest()
    require(is_same, "two runs with one seed end with different policies")


def uses_its_seed(subject: StudentSubject) -> None:
    """Another seed gives another policy.

    Pass the seed on to super().__init__, and draw from self.rng.
    """
    is_same = subject.trial(seed=1).advance().digest() == subject.reference.digest()
    require(not is_same, "seeds 0 and 1 end with the same policy")


def spares_global_state(subject: StudentSubject) -> None:
    """It leaves the global random state untouched.

    A checkpoint does not hold that. Use self.rng. With torch, pass a torch.Generator, and build
    networks under torch.random.fork_rng().
    """
    subject.trial().advance(0.5).returns(explore=True)
    require_global_state_unused(global_generators())


def is_unmoved_by_tests(subject: StudentSubject) -> None:
    """Testing it, even within loop.step, changes nothing that it learns.

    Let policy, critic, appraise and diagnostics leave self.rng, normalisers and memory alone.
    """
    due = [0.9, 0.6, 0.3, 0.0]

    def test() -> None:
        if due and trial.loop.progress >= due[-1]:
            due.pop()
            trial.returns(), trial.returns(explore=True), _estimates(trial.student)

    trial = subject.trial(on_step=test)
    while trial.loop.progress < 1:
        trial.learn()
        type(trial.student).diagnostics(trial.student)
    require(trial.digest() == subject.reference.digest(), "tests changed the final policy")


def skips_masked_steps(subject: StudentSubject) -> None:
    """It learns nothing from a step that is not learnable.

    A guide plays those. Leave out of the loss each slot where transition.learnable is false.
    """
    one, other = (subject.trial(decoy=decoy).advance().digest() for decoy in (0, 5))
    require(one == other, "the rewards of such steps changed the policy")


def resumes(subject: StudentSubject) -> None:
    """Restored from a checkpoint, it continues identically.

    Keep all state in attributes: numbers, arrays, containers, generators, and torch's modules and
    optimisers. Whatever is listed in `transient` must be rebuilt.
    """
    used, fresh = subject.trial().advance(0.3), subject.trial()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "checkpoint"
        checkpoint.write(path, {"student": used.student.get_state(), "loop": used.loop.get_state()})
        saved = checkpoint.read(path)
    fresh.student.set_state(saved["student"])
    fresh.loop.set_state(saved["loop"])
    require(fresh.advance().digest() == subject.reference.digest(), "it ends with another policy")


def hands_over_its_policy(subject: StudentSubject) -> None:
    """A new student acts alike once it has been given the policy.

    Put all that policy reads into get_policy, normalisers too, and take it all back in set_policy.
    """
    trained, fresh = subject.reference, subject.trial(seed=1)
    fresh.student.set_policy(trained.student.get_policy())
    require(fresh.digest() == trained.digest(), "get_policy differs from what set_policy was given")
    for explore in (False, True):
        require(fresh.returns(explore) == trained.returns(explore), "the two act differently")


def forgets(subject: StudentSubject) -> None:
    """A reset replaces its policy, and it trains on.

    Make the networks and optimisers anew in reset.
    """
    trial = subject.trial().advance(0.5)
    before = trial.digest()
    trial.student.reset()
    require(trial.digest() != before, "get_policy is the same after reset")
    trial.advance()


_SEEN = np.linspace(-1, 1, 8, dtype=np.float32).reshape(4, 2)


def _estimates(student: Student) -> tuple[Any, Any]:
    episodes = [Trajectory(_SEEN, np.ones(3), True), Trajectory(_SEEN[:2], np.ones(1), False)]
    return (
        student.critic(_SEEN) if "critic" in student.offers else None,
        student.appraise(episodes) if "values" in student.offers else None,
    )


def keeps_its_offers(subject: StudentSubject) -> None:
    """It gives the values that it offers, and its diagnostics are numbers.

    critic gives a value for each row. appraise gives Estimates with one more value than rewards,
    the last being 0 after a termination.
    """
    student = subject.reference.student
    values, appraised = _estimates(student)
    if "critic" in student.offers:
        require(np.shape(values) == (4,), f"critic gave shape {np.shape(values)} for 4 rows")
        require(np.isfinite(values).all(), "critic gave NaN or infinity")
    if "values" in student.offers:
        shapes = [(np.shape(each.values), np.shape(each.rewards)) for each in appraised]
        fits = shapes == [((4,), (3,)), ((2,), (1,))]
        require(fits, f"episodes of 3 steps and 1 got values and rewards of shapes {shapes}")
        require(appraised[0].values[-1] == 0, "a terminal state's value is not 0")
        require(np.isfinite(appraised[0].advantages).all(), "appraise gave NaN or infinity")
    for name, number in type(student).diagnostics(student).items():
        require(isinstance(number, Real), f"diagnostics' {name!r} is a {type(number).__name__}")


def survives_flat_returns(subject: StudentSubject) -> None:
    """It copes when every reward is 0.

    Hard tasks often pay nothing at all. Guard divisions by the spread of returns or advantages.
    """
    with np.errstate(all="ignore"):
        policy = subject.trial(pay=0).advance().student.get_policy()
    for name, array in policy.items():
        require(np.isfinite(array).all(), f"{name} holds NaN or infinity")


GATES: tuple[Check, ...] = (declares, builds, trains, acts)
"""If one of these fails, the later checks cannot run."""
CHECKS: tuple[Check, ...] = (
    *GATES,
    *(keeps_its_offers, repeats, uses_its_seed, spares_global_state, is_unmoved_by_tests),
    *(skips_masked_steps, resumes, hands_over_its_policy, forgets, survives_flat_returns),
)
PREREQUISITES: dict[Check, tuple[Check, ...]] = {
    is_unmoved_by_tests: (repeats, keeps_its_offers),
    skips_masked_steps: (repeats,),
    resumes: (repeats, spares_global_state),
}
