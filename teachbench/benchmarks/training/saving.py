"""What goes into a checkpoint: declared state, and a pickle for a user's own teacher alone."""

import inspect
import pickle
import random
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, NamedTuple

import numpy as np

from teachbench.plugins import is_ours
from teachbench.state import PickledObjects, Stateful, lasting_attributes, pickling_into
from teachbench.storage import pickles
from teachbench.tasks import Task
from teachbench.teachers import Teacher


def capture(whole: Stateful, teacher: Teacher) -> dict[str, Any]:
    """The state of `whole`, which is the teacher or holds it.

    A user's teacher is pickled in one piece with the tasks in play, so that whatever its
    attributes and their tags share stays shared. One that extends a method of ours keeps that
    method's way of saving, and only what has no plain form is pickled.
    """
    cls = type(teacher)
    if is_ours(cls):
        return {"state": whole.get_state()}
    saves_itself = not is_ours(cls.get_state)
    extends_ours = any(
        is_ours(base) and issubclass(base, Teacher) and not inspect.isabstract(base)
        for base in cls.__mro__
    )
    if extends_ours and not saves_itself:
        to_pickle, own = PickledObjects([], pickles_unknown=True), None
    else:
        to_pickle = PickledObjects([], lambda value: value is teacher or isinstance(value, Task))
        own = teacher.get_state() if saves_itself else lasting_attributes(teacher)
    with pickling_into(to_pickle):
        state = {} if whole is teacher and own is not None else whole.get_state()
    objects = to_pickle.kept, own, global_generators()
    try:
        pickled = pickles.dump(objects, _rebuilt(teacher), pickles.outline(state))
    except (pickle.PicklingError, TypeError) as error:
        message = f"{cls.__name__} cannot be saved ({error}); list that in `transient`"
        raise TypeError(message) from error
    return {"state": state, "pickle": pickled}


def check_pickle(captured: dict[str, Any]) -> None:
    """Refuse a checkpoint whose pickle this user did not sign."""
    remedy = (
        "allow it with --trust (trust=True in Python), "
        "or move the file away to train from the start"
    )
    if "pickle" in captured:
        context = pickles.outline(captured.get("state"))
        pickles.require_own(captured["pickle"], context, "it", remedy)


def reinstate(
    whole: Stateful, teacher: Teacher, captured: dict[str, Any], trust: bool = False
) -> None:
    """Undo `capture` on freshly built parts. A run of built-in parts never unpickles."""
    cls = type(teacher)
    if is_ours(cls):
        whole.set_state(captured["state"])
        return
    if not trust:
        check_pickle(captured)
    kept, own, generators = pickles.load(captured["pickle"], _rebuilt(teacher))
    with pickling_into(PickledObjects(kept)):
        if own is not None:
            (vars(teacher).update if is_ours(cls.get_state) else teacher.set_state)(own)
        if captured["state"]:
            whole.set_state(captured["state"])
    set_global_generators(*generators)


def _rebuilt(teacher: Teacher) -> dict[str, Any]:
    """Return what the harness builds anew before it reads a pickle."""
    return {name: getattr(teacher, name, None) for name in Teacher.transient} | {"self": teacher}


# Users' code may draw on the global generators, though it should not.
def seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    else:
        sys.meta_path.insert(0, _SeedsTorch(seed))


class _SeedsTorch(NamedTuple):
    """For a user's code that imports torch only once the run is under way."""

    seed: int

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec:
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (load(module), module.manual_seed(self.seed))
        return spec


def global_generators() -> tuple[Any, ...]:
    torch = sys.modules.get("torch")
    return random.getstate(), np.random.get_state(), torch and torch.get_rng_state()  # noqa: NPY002


def set_global_generators(python: Any, numpy: Any, torch: Any) -> None:
    random.setstate(python)
    np.random.set_state(numpy)  # noqa: NPY002
    if torch is not None:
        sys.modules["torch"].set_rng_state(torch)
