"""Walkers on some kind of terrain, as a Batch."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from teachbench.environments.walker.bodies import DEFAULT_BODY, make_body
from teachbench.environments.walker.engine import ANGLE, Engine, X
from teachbench.environments.walker.lidar import RAYS, make_fan
from teachbench.environments.walker.rules import (
    PROGRESS,
    REWARD_PER_METRE,
    judge,
    observation_terms,
    observe,
)
from teachbench.environments.walker.scenery import Scenery
from teachbench.environments.walker.terrain import Terrain
from teachbench.errors import InputError, require
from teachbench.interfaces import Batch, Outcome
from teachbench.registry import Registry
from teachbench.settings import parse_count
from teachbench.state import export, restore
from teachbench.tasks import Task

ENGINES = Registry(
    "engine",
    {
        "lanes": "teachbench.environments.walker.lanes.engine:LanesEngine",
        "box2d": "teachbench.environments.walker.box2d_engine:Box2DEngine",
    },
)


class Walkers(Batch):
    """A subclass says how a task becomes terrain."""

    def __init__(
        self, size: int, body: str = DEFAULT_BODY, engine: str = "lanes", max_steps: int = 2000
    ) -> None:
        max_steps = parse_count(max_steps, "max_steps")
        require(1 <= max_steps <= 100_000, f"max_steps must be 1 to 100,000, not {max_steps}")
        self.size = size
        self.body = make_body(body)
        self.scenery = Scenery(size)
        self.engine: Engine = ENGINES.load(engine)(self.body, self.scenery)
        self.terms, self.fan = observation_terms(self.body), make_fan()
        self.terrains: dict[int, Terrain] = {}
        # An episode is fixed by how it started and what was done since, so that is its state.
        self.starts: dict[int, tuple[Task, dict[str, Any]]] = {}
        self.history = np.zeros((size, max_steps, len(self.body.motors)), np.float32)
        self.progress = np.zeros(size, PROGRESS)
        self.observations = np.zeros((size, len(self.terms) + RAYS), np.float32)
        largest = np.finfo(np.float32).max
        self.observation_space = Box(-largest, largest, self.observations.shape[1:], np.float32)
        self.action_space = Box(-1, 1, (len(self.body.motors),), np.float32)

    @abstractmethod
    def terrain(self, task: Task, **options: Any) -> Terrain: ...

    def start(self, slots: Sequence[int], tasks: Sequence[Task], **options: Any) -> None:
        terrains = [self.terrain(task, **options) for task in tasks]
        starting = np.zeros(self.size, bool)
        for slot, task, terrain in zip(slots, tasks, terrains, strict=True):
            self.starts[slot], self.terrains[slot] = (task, options), terrain
            self.scenery.place(slot, terrain)
            self.engine.build(slot, terrain)
            starting[slot] = True
        # As in the original, an episode begins after one step with limp motors.
        self.engine.step(np.zeros((self.size, len(self.body.motors)), np.float32), starting)
        for slot, terrain in zip(slots, terrains, strict=True):
            x, angle = self.engine.readings[slot, [X, ANGLE]].tolist()
            potential = REWARD_PER_METRE * x - self.body.tilt_cost * abs(angle)
            self.progress[slot] = (potential, terrain.finish, 0)
        self._observe(starting)

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> Outcome:
        actions = np.ascontiguousarray(actions, np.float32)
        if not np.isfinite(actions).all():
            slot = np.nonzero(~np.isfinite(actions))[0][0]
            raise InputError(f"actions must be finite, not {actions[slot].tolist()}")
        size, engine, costs = self.size, self.engine, (self.body.action_cost, self.body.tilt_cost)
        outcome = Outcome(
            np.zeros(size), np.zeros(size, bool), np.zeros(size, bool), np.zeros(size, int)
        )
        active, going = repeats > 0, True
        while going:
            engine.step(actions, active)
            going = judge(
                engine.readings,
                actions,
                costs,
                self.history,
                self.progress,
                repeats,
                active,
                *outcome,
            )
        self._observe(repeats > 0)
        return outcome

    def get_state(self) -> dict[str, Any]:
        steps = self.progress["steps"]
        episodes = {
            slot: (*start, self.history[slot, : steps[slot]]) for slot, start in self.starts.items()
        }
        return {"episodes": export(episodes)}

    def set_state(self, state: dict[str, Any]) -> None:
        lengths, actions = np.zeros(self.size, int), np.zeros_like(self.history)
        for slot, (task, options, taken) in restore(state["episodes"]).items():
            self.start([slot], [task], **options)
            lengths[slot], actions[slot, : len(taken)] = len(taken), taken
        for t in range(lengths.max()):
            self.step(actions[:, t], (t < lengths).astype(int))

    def render(self, slot: int) -> np.ndarray:
        from teachbench.environments.walker.drawing import draw

        require(slot in self.terrains, "there is nothing to draw before the first reset")
        lidar = self.observations[slot, len(self.terms) : len(self.terms) + RAYS]
        rays = lidar[:, None] * np.stack([self.fan["dx"][0], self.fan["dy"][0]], axis=1)[:RAYS]
        return draw(self.body, self.engine.part_states(slot), self.terrains[slot], rays)

    def _observe(self, wanted: np.ndarray) -> None:
        shapes, counts = self.scenery.shapes, self.scenery.counts
        readings = self.engine.readings
        observe(readings, self.terms, self.fan, shapes, counts, wanted, self.observations)
