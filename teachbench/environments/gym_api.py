"""A Batch as a Gymnasium environment, single or vector."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from teachbench.errors import InputError, match_name, require
from teachbench.interfaces import Batch
from teachbench.registry import import_object
from teachbench.tasks import Task

_METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 50}


def _check_render_mode(mode: str | None) -> str | None:
    return mode and match_name("render mode", mode, _METADATA["render_modes"])


def _open(batch: str, size: int, options: dict[str, Any]) -> tuple[Batch, Any, Any, dict[str, Any]]:
    """Make a batch. Return it, its observation space, a row converter, and its metadata.

    A batch whose rows have parts says so with `structured_space` and `structure`.
    """
    made: Batch = import_object(batch)(size, **options)
    space = getattr(made, "structured_space", made.observation_space)
    metadata = _METADATA | {"render_fps": getattr(made, "render_fps", _METADATA["render_fps"])}
    return made, space, getattr(made, "structure", np.copy), metadata


def _read_options(batch: Batch, options: dict[str, Any] | None, *own: str) -> dict[str, Any]:
    valid = (*own, *batch.start_options)
    return {match_name("reset option", key, valid): item for key, item in (options or {}).items()}


def _read_actions(actions: Any, shape: tuple[int, ...] | None) -> np.ndarray:
    try:
        array = np.asarray(actions)
    except ValueError:  # Rows of unequal length.
        array = np.array(None)
    if array.dtype.kind not in "fiub":
        raise InputError(f"actions must be numbers of shape {shape}")
    if array.shape != shape:
        raise InputError(f"actions must have shape {shape}, not {array.shape}")
    return array


class SingleEnv(gymnasium.Env):
    """One of our environments, as `gymnasium.make` gives it.

    `reset(options={"task": ...})` sets the task, which stays in force until another is given. With
    none, each episode draws one from the usual ranges. Bare parameters get a fresh seed for every
    episode. A Task carries its seed and replays exactly, and `info["task"]` holds the one in play.

    Args:
        batch: The Batch to play, as `module:Class`. The environment's id supplies it.
        render_mode: "rgb_array" for pictures, or None.
        **options: The batch's own, such as `engine`.
    """

    metadata = _METADATA

    def __init__(self, batch: str, render_mode: str | None = None, **options: Any) -> None:
        self.render_mode = _check_render_mode(render_mode)
        self.batch, self.observation_space, self._structure, self.metadata = _open(
            batch, 1, options
        )
        self.action_space = self.batch.action_space
        self._request: Any = None
        self._playing = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        options = _read_options(self.batch, options, "task")
        request = options.pop("task", self._request)
        task = self.batch.read_task(request, self.np_random)
        self.batch.start([0], [task], **options)
        self._request, self._playing = request, True
        return self._structure(self.batch.observations[0]), {"task": task}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise gymnasium.error.ResetNeeded("no episode is under way: call reset() first")
        actions = _read_actions(action, self.action_space.shape)[None]
        outcome = self.batch.step(actions, np.ones(1, int))
        terminated, truncated = bool(outcome.terminated[0]), bool(outcome.truncated[0])
        self._playing = not (terminated or truncated)
        observation = self._structure(self.batch.observations[0])
        return observation, float(outcome.rewards[0]), terminated, truncated, {}

    def render(self) -> Any:
        return self.batch.render(0) if self.render_mode else None


class VectorEnv(gymnasium.vector.VectorEnv):
    """One of our environments, as `gymnasium.make_vec` gives it.

    The reset option "task" is for every slot, and "tasks" lists one per slot. Either stays in force
    across automatic resets. Bare parameters get a fresh seed for every slot and episode.

    Args:
        batch: The Batch to play, as `module:Class`. The environment's id supplies it.
        num_envs: The number of slots.
        render_mode: "rgb_array" for pictures, or None.
        autoreset_mode: Any of Gymnasium's three.
        max_episode_steps: Gymnasium's name for the batch's `max_steps`.
        **options: The batch's own, such as `engine`.
    """

    def __init__(
        self,
        batch: str,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        require(num_envs >= 1, f"num_envs must be at least 1, not {num_envs}")
        if max_episode_steps is not None:
            options["max_steps"] = max_episode_steps
        self.num_envs = num_envs
        self.render_mode = _check_render_mode(render_mode)
        # `share_teacher` puts a stand-in in the place of `batch`.
        self.batch, space, self._structure, metadata = _open(batch, num_envs, options)
        self.metadata = metadata | {"autoreset_mode": AutoresetMode(autoreset_mode)}
        self.single_observation_space = space
        self.single_action_space = self.batch.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._requests: list[Any] = [None] * num_envs
        self._ended = np.ones(num_envs, bool)
        self._was_reset = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        options = _read_options(self.batch, options, "task", "tasks", "reset_mask")
        mask = np.asarray(options.pop("reset_mask", [True] * self.num_envs), bool)
        require(mask.shape == (self.num_envs,), f"reset_mask must have {self.num_envs} entries")
        requests: Sequence[Any] = options.pop("tasks", self._requests)
        if "task" in options:
            requests = [options.pop("task")] * self.num_envs
        require(len(requests) == self.num_envs, f"tasks must have {self.num_envs} entries")
        info = self._start(mask, requests, **options)
        self._was_reset = True
        return self._structure(self.batch.observations), info

    def _start(self, mask: np.ndarray, requests: Sequence[Any], **options: Any) -> dict[str, Any]:
        slots = mask.nonzero()[0].tolist()
        tasks: list[Task] = [self.batch.read_task(requests[i], self.np_random) for i in slots]
        self.batch.start(slots, tasks, **options)
        started = np.empty(self.num_envs, object)
        for slot, task in zip(slots, tasks, strict=True):
            self._requests[slot], started[slot] = requests[slot], task
        self._ended = self._ended & ~mask
        return {"task": started, "_task": mask.copy()}

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        mode, waiting = self.metadata["autoreset_mode"], self._ended
        if not self._was_reset or (mode is AutoresetMode.DISABLED and waiting.any()):
            raise gymnasium.error.ResetNeeded("a slot has no episode under way: call reset() first")
        actions = _read_actions(actions, self.action_space.shape)
        outcome = self.batch.step(actions, (~waiting).astype(int))
        self._ended = outcome.terminated | outcome.truncated
        info: dict[str, Any] = {}
        if mode is AutoresetMode.NEXT_STEP and waiting.any():
            info = self._start(waiting, self._requests)
        elif mode is AutoresetMode.SAME_STEP and self._ended.any():
            last = np.empty(self.num_envs, object)
            for slot in self._ended.nonzero()[0]:
                last[slot] = self._structure(self.batch.observations[slot])
            info = {"final_obs": last, "_final_obs": self._ended}
            info |= {"final_info": {}, "_final_info": self._ended}
            info |= self._start(self._ended, self._requests)
        return self._structure(self.batch.observations), *outcome[:3], info

    def render(self) -> Any:
        return tuple(map(self.batch.render, range(self.num_envs))) if self.render_mode else None
