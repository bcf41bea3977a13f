"""The optional libraries that some teachers, students and commands need."""

from importlib.util import find_spec
from typing import Any, NamedTuple

from teachbench.errors import InputError


class MissingExtra(InputError):
    """An optional library is not installed. The message gives the install command."""


class Extra(NamedTuple):
    """An extra of pyproject.toml."""

    title: str
    module: str
    requirement: str

    @property
    def is_installed(self) -> bool:
        return find_spec(self.module) is not None

    def error(self, user: str) -> MissingExtra:
        return MissingExtra(f"{user} needs {self.title}: `pip install '{self.requirement}'`")

    def require(self, user: str) -> None:
        """Raise MissingExtra unless it is installed. `user` names what needs it."""
        if not self.is_installed:
            raise self.error(user)

    def placeholder(self, name: str) -> type:
        """Return a class that raises when it is called, so that `help` and `import *` work."""

        def refuse(*_: Any, **__: Any) -> None:
            raise self.error(name)

        return type(name, (), {"__init__": refuse, "__doc__": str(self.error(name))})


TORCH = Extra("PyTorch", "torch", "torch>=2.16")
SB3 = Extra("Stable-Baselines3", "stable_baselines3", "stable-baselines3>=2.9,<3")
TRL = Extra("TRL", "trl", "trl>=1.21,<1.22")
WANDB = Extra("Weights & Biases", "wandb", "wandb>=0.32")
BY_MODULE = {extra.module: extra for extra in (TORCH, SB3)}
