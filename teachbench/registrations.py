"""Passing the Gymnasium ids that a script or notebook registered to worker processes."""

import copy
import pickle
import warnings
from contextlib import suppress
from typing import Any

import gymnasium

from teachbench.own_code.annotations import dumps
from teachbench.registry import import_object


class Registrations:
    """An object that pickles this process's Gymnasium ids, and registers them on unpickling."""

    def __reduce__(self) -> tuple[Any, ...]:
        specs = []
        for spec in map(copy.copy, gymnasium.registry.values()):
            # Any id may be of no use to the run, so one that cannot travel is left behind.
            with suppress(Exception):
                if str(spec.entry_point).startswith("__main__:"):
                    spec.entry_point = import_object(str(spec.entry_point))
                specs.append(dumps(spec))
        return _register, (specs,)


def _register(specs: list[bytes]) -> Registrations:
    # A package such as MiniGrid registers its ids again once it is imported.
    warnings.filterwarnings("ignore", ".*Overriding environment")
    for pickled in specs:
        with suppress(Exception):
            spec = pickle.loads(pickled)
            gymnasium.registry[spec.id] = spec
    return Registrations()
