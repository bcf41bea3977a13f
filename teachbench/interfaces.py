"""The interfaces between students and environments, so that neither imports the other."""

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
    """The result of one `Batch.step`, in arrays of shape (slots,)."""

    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    steps: np.ndarray

    @classmethod
    def zeros(cls, size: int) -> Outcome:
        """Make an empty outcome, for a step to add to."""
        return cls(np.zeros(size), np.zeros(size, bool), np.zeros(size, bool), np.zeros(size, int))


class Batch(Stateful, ABC):
    """A vectorised environment whose slots each play one task, with no automatic reset.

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
    """If positive, a walker's episode is truncated after this many steps without progress."""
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

    def poses(self) -> list[list[int]]:
        """Return each slot's x, y and heading, where the profile `has_cells`."""
        raise NotImplementedError

    def warm_up(self, task: Task) -> None:
        """Play a little in slot 0, so that a mistake shows before any run starts."""
        self.start([0], [task])
        self.step(np.array([self.action_space.sample()]), np.ones(1, int))

    def render(self, slot: int) -> np.ndarray:
        """Draw the slot as an RGB image."""
        raise InputError("this environment draws no pictures")


class Shaping(Stateful, ABC):
    """Reward shaping: bonuses for a batch's steps, which only the student sees."""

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
    """A batch whose finished slots restart at once. It is a student's view of a curriculum."""

    @property
    def observations(self) -> np.ndarray:
        """The observations to act on next, a row per slot. `step` overwrites the array."""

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
    """The arrays that a compiled student and a loop share for consecutive decisions."""

    actions: np.ndarray
    """A row per slot, which the student fills at each decision."""
    rewards: np.ndarray
    """Shape (decisions, slots). The loop fills them."""
    starts: np.ndarray
    """Shape (decisions, slots): whether an episode begins. The loop fills all but row 0."""
    stops_at_timeouts: bool
    """Whether a time-out must be the last decision, since the student needs its observation."""


class CompiledLoop(ABC):
    """A Loop that may be able to step without Python, if the student is compiled too."""

    @abstractmethod
    def can_play(self, observation_space: Space, action_space: Space) -> bool:
        """Whether a student with these spaces may call `play`, which checks nothing."""

    @abstractmethod
    def play(self, decide: Routine, segment: Segment) -> tuple[int, Transition]:
        """Alternate `decide` and `step`, at least once and at most once per row of the segment.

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
    """A trajectory that was cut. It is a subclass, since students unpack three fields."""


Policy = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""(observations, whether each slot's episode has just begun) -> actions."""


class Groups(NamedTuple):
    """Several attempts at each of some tasks. Neighbouring slots make a group."""

    contexts: np.ndarray
    """Shape (steps, slots, ...): what each action was chosen from."""
    actions: np.ndarray
    is_written: np.ndarray
    """Shape (steps, slots): false once the slot's attempt has ended."""
    rewards: np.ndarray
    """Shape (groups, attempts)."""
    is_kept: np.ndarray
    """Shape (groups,): false if the teacher rejects the group, or the budget cut it short."""


class GroupLoop(Protocol):
    """The view of a curriculum for a student that compares attempts at a task, as GRPO does."""

    def generate(self, policy: Policy, group_size: int) -> Groups:
        """Play every slot's episode to its end, with one new task for each group."""


CELL_KINDS = ("floor", "wall", "goal", "key", "door")
UNDECIDED = len(CELL_KINDS)


class Sight(NamedTuple):
    """What a designer sees of some mazes in play, with a row for each."""

    slots: np.ndarray
    views: np.ndarray
    """The cells in the order of the student's image: indices of CELL_KINDS, or UNDECIDED."""
    allowed: np.ndarray
    """Whether each of CELL_KINDS may be placed."""
    status: np.ndarray
    """Eleven numbers: the shares of the episode's time spent and of the cells undecided, the
    heading (one-hot), whether goal, key and door remain, and whether the key is held and the door
    open."""
    observations: np.ndarray | None = None
    """The student's, if it is about to step. None if a cell must be decided."""


Design = Callable[[Sight], tuple[np.ndarray, np.ndarray]]
"""A function that returns, for each row, an undecided cell's index in the view, and its kind."""
