"""A teacher for a simulator that steps many environments at once, and speaks in arrays."""

import os
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from teachbench.capabilities import capabilities_of
from teachbench.errors import InputError, require
from teachbench.teachers import Teacher, teacher_with
from teachbench.teachers.common.arrays import takes_arrays
from teachbench.teachers.common.files import read_teacher, write_teacher
from teachbench.wrappers.arrays import like, to_numpy
from teachbench.wrappers.services import LearnerServices
from teachbench.wrappers.slots import PointSlots, TaskSlots
from teachbench.wrappers.view import View

# A task's result takes a whole episode to arrive, so more refits in that time would gain little.
_REFITS_PER_ROUND = 4


class BatchedCurriculum:
    """Gives tasks to any subset of a simulator's environments, and takes back their results.

    Arrays may be NumPy's, PyTorch's or JAX's. In a box, `random`, `ascent`, `alp-gmm`, `covar-gmm`
    and `currot` work on whole arrays. Other teachers are called once for each episode.

    Args:
        teacher: Any that needs only returns, lengths and successes.
        num_envs: The number of environments.
        budget: The steps that training will take in all, summed over the environments, by which
            some teachers pace themselves.
    """

    def __init__(self, teacher: Teacher, num_envs: int, budget: int | str | None = None) -> None:
        require(
            isinstance(teacher, Teacher),
            f"give a teacher such as teachbench.make_teacher('alp-gmm', space), not {teacher!r}",
        )
        is_count = isinstance(num_envs, Integral) and num_envs >= 1
        require(is_count, f"num_envs must be a whole number of at least 1, not {num_envs!r}")
        for capability in capabilities_of(teacher.requires).values():
            require(
                not (capability.runs_only or capability.learner),
                f"{type(teacher).__name__} needs {capability.meaning}, but BatchedCurriculum has "
                "only returns, lengths and successes: choose a teacher or settings that need no "
                'more, such as plr with score="learnability"',
            )
        self.teacher, self.num_envs = teacher, int(num_envs)
        unseen = View(Discrete(1), Discrete(1))  # The teacher gets no observations or actions.
        self._services = teacher.services = LearnerServices(teacher, None, unseen, None, budget)
        self._services.least_period = self.num_envs // _REFITS_PER_ROUND
        self._slots = (PointSlots if takes_arrays(teacher) else TaskSlots)(teacher, self.num_envs)
        self._in_play = np.zeros(num_envs, bool)

    @property
    def steps(self) -> int:
        """The summed lengths of the episodes that were reported."""
        return self._services.steps

    @property
    def seeds(self) -> np.ndarray:
        """The seed of each environment's task, for simulators that can be seeded one by one."""
        return self._slots.seeds.copy()

    def assign(self, env_ids: Any) -> dict[str, Any]:
        """Draw a task for each of these environments. One that was not reported is dropped.

        Args:
            env_ids: Distinct indices, a mask over all the environments, or a slice.

        Returns:
            For each parameter, its real values, a row for each of these environments. A pool gives
            `index`, its rows' columns, and `item` or the items' own entries. Numbers come in the
            library and on the device of `env_ids`, and anything else as a NumPy array of objects.
        """
        ids = self._read_ids(env_ids)
        columns = self._slots.assign(ids)
        self._in_play[ids] = True
        return {name: like(env_ids, column) for name, column in columns.items()}

    def report(self, env_ids: Any, returns: Any, lengths: Any, successes: Any = None) -> None:
        """Tell the teacher how these environments' episodes ended. Then `assign` them new tasks.

        Args:
            env_ids: As for `assign`. The other arrays have an entry for each of these, in order.
            returns: The undiscounted returns, before any normalisation.
            lengths: The numbers of steps.
            successes: Whether each succeeded. Without them, a return above
                `Knowledge.success_threshold` does.
        """
        ids = self._read_ids(env_ids)
        if not self._in_play[ids].all():
            raise InputError(
                f"environment {ids[self._in_play[ids].argmin()]} has no task to report: call "
                "assign before its first episode, and again after each report"
            )
        returns, lengths = _numbers(returns, "returns", ids), _numbers(lengths, "lengths", ids)
        is_whole = ((lengths >= 0) & (lengths == lengths.round())).all()
        require(is_whole, "lengths must be whole numbers of steps, 0 or more")
        if successes is not None:
            successes = _numbers(successes, "successes", ids)
            require(((successes == 0) | (successes == 1)).all(), "successes must be true or false")
        self._slots.report(ids, returns, lengths, successes)
        self._services.add_steps("trained", int(lengths.sum()))
        self._in_play[ids] = False

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the teacher, the budget and the tasks in play. `load_teacher` opens the file too.

        Args:
            path: The file, such as "curriculum.zip". One that is there is replaced.
        """
        slots = {name: value for name, value in vars(self._slots).items() if name != "teacher"}
        state = {"budget": self._services.total, "in_play": self._in_play, "slots": slots}
        write_teacher(self.teacher, path, state)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, trust: bool = False) -> BatchedCurriculum:
        """Read what `save` wrote. It goes on as the saved one would have, episodes in play too.

        Args:
            path: The file.
            trust: Whether to load a file that holds code which you did not save, as in
                `load_teacher`.
        """
        teacher, state = read_teacher(path, teacher_with, trust)
        require(state, f"{path} holds only a teacher: use BatchedCurriculum(load_teacher(path), n)")
        curriculum = cls(teacher, len(state["in_play"]), state["budget"])
        curriculum._in_play = state["in_play"]
        kind = PointSlots if "points" in state["slots"] else TaskSlots
        curriculum._slots = kind(teacher, curriculum.num_envs)
        vars(curriculum._slots).update(state["slots"])
        return curriculum

    def _read_ids(self, env_ids: Any) -> np.ndarray:
        count = self.num_envs
        if isinstance(env_ids, slice):
            return np.arange(count)[env_ids]
        ids = to_numpy(env_ids, "env_ids")
        require(ids.ndim == 1, f"env_ids must have one dimension, not the shape {ids.shape}")
        if ids.dtype == bool:
            require(len(ids) == count, f"a mask needs {count} entries, not {len(ids)}")
            return np.flatnonzero(ids)
        if not len(ids):
            return ids.astype(int)
        require(ids.dtype.kind in "iu", f"env_ids must be whole numbers or a mask, not {ids.dtype}")
        ordered = np.sort(ids)
        for end in ordered[0], ordered[-1]:
            require(0 <= end < count, f"env_ids must be from 0 to {count - 1}, not {end}")
        if (repeats := ordered[1:] == ordered[:-1]).any():
            raise InputError(
                f"env_ids has {ordered[repeats.argmax()]} twice; if it is a mask, make it boolean"
            )
        return ids


def _numbers(values: Any, name: str, ids: np.ndarray) -> np.ndarray:
    """Return a (len(ids),) copy, since simulators reuse their buffers."""
    array = to_numpy(values, name)
    try:
        numbers = array.astype(float)
    except TypeError, ValueError:
        raise InputError(f"{name} must be numbers") from None
    if numbers.shape not in (ids.shape, (len(ids), 1)):
        raise InputError(
            f"{name} needs an entry for each of the {len(ids)} environments that are reported, but "
            f"has the shape {numbers.shape}: give {name}[env_ids]"
        )
    numbers = numbers.ravel()
    if not (is_finite := np.isfinite(numbers)).all():
        at = is_finite.argmin()
        raise InputError(f"{name} must be finite, but environment {ids[at]} has {numbers[at]}")
    return numbers
