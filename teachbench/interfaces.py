"""What students and environments agree on, so that neither imports the other."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from gymnasium import Space

from teachbench.errors import InputError, require
from teachbench.state import Stateful
from teachbench.tasks import Episode, Task

Routine = tuple[int, tuple[Any, ...]]
"""Compiled code with its arguments, for other compiled code to call: see `kernels.routines`."""


class Outcome(NamedTuple):
    """What one call of `Batch.step` did, per slot."""

    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    steps: np.ndarray

    @classmethod
    def zeros(cls, size: int) -> "Outcome":
        """Make an empty outcome, for a step to add to."""
        return cls(np.zeros(size), np.zeros(size, bool), np.zeros(size, bool), np.zeros(size, int))


class Batch(Stateful, ABC):
    """Slots that each play one task. Nothing restarts by itself.

    An episode depends on its task and its actions alone: not on the slot, its neighbours or
    earlier episodes. Constructors take the number of slots first, then keyword options.
    """

    transient: ClassVar[tuple[str, ...]] = (
        "observation_space",
        "action_space",
        "patience",
        "time_share",
    )
    start_options: tuple[str, ...] = ()
    """Keywords of `start` that a Gymnasium reset may pass on."""

    patience = 0
    """If positive, a walker's episode is truncated once so many steps have got it nowhere."""
    time_share = 1.0
    """The share of its step limit that a maze's episode is given."""

    size: int
    observation_space: Space
    action_space: Space
    observations: np.ndarray
    """A row per slot, overwritten by `start` and `step`."""

    @abstractmethod
    def start(self, slots: Sequence[int], tasks: Sequence[Task]) -> None:
        """Begin an episode in each of these slots."""

    @abstractmethod
    def step(self, actions: np.ndarray, repeats: np.ndarray) -> Outcome:
        """Hold each slot's action for its number of steps, or until its episode ends.

        A slot with 0 repeats stands still. One whose episode has ended must be started again
        before it is given more.
        """

    @property
    def is_compiled(self) -> bool:
        """Whether it has a `stepper`."""
        return False

    def stepper(self, actions: np.ndarray, repeats: np.ndarray, outcome: Outcome) -> Routine:
        """Return a compiled `step` from these arrays to a zeroed outcome, valid until `start`."""
        raise NotImplementedError

    def starter(self, tasks: Sequence[Task], picks: np.ndarray) -> Routine | None:
        """Return compiled code that starts `tasks[picks[slot]]` wherever the pick is not -1.

        None if the batch has none. It is valid while only these tasks are started.
        """
        return None

    def read_task(self, value: Any, rng: np.random.Generator) -> Task:
        """Check a Task or bare parameters. For None, draw one of the usual tasks.

        A batch with no tasks of its own takes only a Task.
        """
        require(isinstance(value, Task), "this environment takes only tasks from its space")
        return value

    def judge(self, slot: int, episode: Episode) -> Episode:
        """Add to a finished episode what only the environment knows, such as its success."""
        return episode

    def positions(self, slot: int) -> np.ndarray:
        """Return the slot's `Episode.positions` so far, where the profile `has_positions`."""
        raise NotImplementedError

    def warm_up(self, task: Task) -> None:
        """Play a little in slot 0, so that a mistake shows before any run starts."""
        self.start([0], [task])
        self.step(np.array([self.action_space.sample()]), np.ones(1, int))

    def render(self, slot: int) -> np.ndarray:
        """Draw the slot as an RGB image."""
        raise InputError("this environment draws no pictures")


class Shaping(Stateful, ABC):
    """Watches a batch, and pays bonuses that only the student sees."""

    @abstractmethod
    def start(self, slots: Sequence[int], tasks: Sequence[Task]) -> None:
        """Note that the batch has just begun these episodes."""

    @abstractmethod
    def bonuses(self) -> np.ndarray:
        """Return each slot's bonus for the step that the batch has just taken."""


class Transition(NamedTuple):
    """One decision in every slot of a Loop."""

    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    next_observations: np.ndarray
    """What the action led to. Where an episode ended, its last observation."""
    learnable: np.ndarray
    """False where the step must stay out of the student's loss."""


class Loop(Protocol):
    """A batch whose finished slots refill at once. All that a student sees of a curriculum."""

    @property
    def observations(self) -> np.ndarray:
        """What to act on next. The array is overwritten by `step`."""

    @property
    def progress(self) -> float:
        """The share of the budget that is spent. At 1, `step` must not be called again."""

    @property
    def cut(self) -> np.ndarray:
        """Shape (slots,): whether the last step ended an episode at its task's `step_limit`.

        These are also `truncated`. Bootstrap from them even if you take time-outs as terminal.
        """

    def step(self, actions: np.ndarray) -> Transition: ...


class Segment(NamedTuple):
    """A compiled student's arrays for some decisions in a row."""

    actions: np.ndarray
    """The student fills these at each decision."""
    rewards: np.ndarray
    """Shape (decisions, slots). The loop fills them."""
    starts: np.ndarray
    """Shape (decisions, slots): whether an episode begins. The loop fills all but row 0."""
    stops_at_timeouts: bool
    """Whether a time-out must be the last decision, since the student needs its observation."""


class CompiledLoop(ABC):
    """A Loop that may be able to play on without Python, for a student that is compiled too."""

    @abstractmethod
    def can_play(self, observation_space: Space, action_space: Space) -> bool:
        """Whether a student with these spaces may call `play`, which checks nothing."""

    @abstractmethod
    def play(self, decide: Routine, segment: Segment) -> tuple[int, Transition]:
        """Take turns at `decide` and `step`, at least once and at most for every row.

        Returns the number of decisions, and the last one's transition. Those before it are
        learnable.
        """


class Trajectory(NamedTuple):
    """A whole episode, decision by decision. There is one more observation than rewards."""

    observations: np.ndarray
    rewards: np.ndarray
    terminated: bool

    @property
    def cut(self) -> bool:
        """Whether its task's `step_limit` or a probe's budget ended it, and not the environment.

        Its last state is then not terminal, even for a student that takes time-outs as terminal.
        """
        return isinstance(self, CutTrajectory)


class CutTrajectory(Trajectory):
    """A subclass and not a fourth field, since students unpack a Trajectory's three."""


Policy = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""(observations, whether each slot's episode has just begun) -> actions."""
