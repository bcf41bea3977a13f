"""Walkers on some kind of terrain, as a Batch."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from teachbench.environments.walker.anatomy import Body
from teachbench.environments.walker.bodies import DEFAULT_BODY, make_body
from teachbench.environments.walker.engine import ANGLE, Engine, Stage, X
from teachbench.environments.walker.lidar import RAYS, make_fan
from teachbench.environments.walker.rules import (
    PROGRESS,
    REWARD_PER_METRE,
    hold,
    judge,
    observation_terms,
    observe,
)
from teachbench.environments.walker.scenery import Scenery
from teachbench.environments.walker.support import spring_constants, support_forces
from teachbench.environments.walker.terrain import Terrain
from teachbench.environments.walker.units import SPAWN_X
from teachbench.errors import InputError, match_name, require
from teachbench.interfaces import Batch, Outcome, Routine
from teachbench.kernels.routines import bind, chain
from teachbench.plugins import is_ours
from teachbench.registry import Registry
from teachbench.settings import parse_count
from teachbench.state import check_fields, export, restore
from teachbench.tasks import Task, draw_seed, read_vector

ENGINES = Registry(
    "engine",
    {
        "lanes": "teachbench.environments.walker.lanes.engine:LanesEngine",
        "box2d": "teachbench.environments.walker.box2d_engine:Box2DEngine",
    },
)
_LARGEST = 1000  # Far beyond anything passable, and well within single precision.
_HANGING_STEPS = 6


def _numbers(value: Any, what: str, dimensions: int) -> Any:
    try:
        array = np.array(value, dtype=float)
    except TypeError, ValueError:
        array = np.array(np.nan)
    if array.ndim != dimensions or not (np.abs(array) <= _LARGEST).all():
        kind = "a list of numbers" if dimensions else "a number"
        raise InputError(f"{what} must be {kind} between -{_LARGEST} and {_LARGEST}")
    return array.tolist()


class Walkers(Batch):
    """Two-dimensional bodies on generated terrain. A subclass says how a task becomes terrain.

    The reset option "push" replaces the random push at the start, so that a recording can be
    replayed.

    Args:
        size: The number of slots, which Gymnasium supplies.
        body: The name of one of TeachMyAgent's bodies, such as `spider` or `fish`.
        engine: `box2d` is the reference; `lanes` is the same algorithm, much
            faster.
        lidar: Where the rays point: `down`, `up` or `full`.
        max_steps: After this many steps the environment truncates by itself; at most 100,000.
    """

    start_options: tuple[str, ...] = ("push",)
    usual_ranges: Mapping[str, tuple[float, float]]
    """Every task parameter, with the range that it is drawn from when no task is given."""
    medium: tuple[int, ...] = ()
    """The columns of the engine's readings that are observed after the head's motion."""
    vy_scale = 0.08
    trailing = 0
    """How many entries of the observation follow the lidar's."""

    def __init__(
        self,
        size: int,
        body: str | Body = DEFAULT_BODY,
        engine: str = "lanes",
        lidar: str = "down",
        max_steps: int = 2000,
    ) -> None:
        max_steps = parse_count(max_steps, "max_steps")
        require(1 <= max_steps <= 100_000, f"max_steps must be 1 to 100,000, not {max_steps}")
        self.size = size
        self.parameters = tuple(self.usual_ranges)
        self.body = body if isinstance(body, Body) else make_body(body)
        self.scenery = Scenery(size)
        self.engine: Engine = ENGINES.load(engine)(self.body, self.scenery)
        self.terms = observation_terms(self.body, self.medium, self.vy_scale)
        self.fan = make_fan(lidar)
        self.terrains: dict[int, Terrain] = {}
        # An episode is fixed by how it started and what was done since, so that is its state.
        self.starts: dict[int, tuple[Task, dict[str, Any]]] = {}
        self.history = np.zeros((size, max_steps, self.body.action_count), np.float32)
        self.trails = np.zeros((size, max_steps + 1), np.float32)  # The head's x, step by step.
        self.progress = np.zeros(size, PROGRESS)
        self.assistance = np.zeros(size)
        self.springs = spring_constants(self.body)
        self.observations = np.zeros((size, len(self.terms) + RAYS + self.trailing), np.float32)
        largest = np.finfo(np.float32).max
        self.observation_space = Box(-largest, largest, self.observations.shape[1:], np.float32)
        self.action_space = Box(-1, 1, (self.body.action_count,), np.float32)

    @abstractmethod
    def terrain(self, task: Mapping[str, float], rng: np.random.Generator) -> Terrain: ...

    def check_names(self, given: Sequence[str]) -> tuple[str, ...]:
        """Check these parameter names, and return all the names that such a task must have."""
        for name in given:
            match_name("task parameter", name, self.parameters)
        return self.parameters

    def read_task(self, value: Any, rng: np.random.Generator) -> Task:
        task = value if isinstance(value, Task) else Task(value, draw_seed(rng))
        require(task.seed >= 0, f"a task's seed must be 0 or more, not {task.seed}")
        require(0 <= task.start < 1, f"a task's start must be in [0, 1), not {task.start}")
        params, names = task.params, self.parameters
        if params is None:
            params = [rng.uniform(*self.usual_ranges[name]) for name in names]
        # A teacher's space may have names of its own, and then the order decides.
        elif task.names and set(task.names) <= set(self.usual_ranges):
            params = dict(zip(task.names, read_vector(params, task.names), strict=True))
        if isinstance(params, Mapping):
            names = self.check_names(list(params))
        vector = np.array(_numbers(read_vector(params, names), "a task", dimensions=1))
        return replace(task, params=vector, names=names)

    def _make_terrain(self, task: Task, options: Mapping[str, Any]) -> Terrain:
        draws = {key: _numbers(item, key, int(key != "push")) for key, item in options.items()}
        rng = np.random.default_rng(task.seed)
        push = draws.pop("push", rng.uniform(-5, 5))
        values = dict(zip(task.names or self.parameters, map(float, task.params), strict=True))
        terrain = replace(self.terrain(values, rng, **draws), push=push)
        return terrain.begun_at(task.start, self.body.reach) if task.start else terrain

    def start(self, slots: Sequence[int], tasks: Sequence[Task], **options: Any) -> None:
        for task in tasks:
            if not 0 <= task.assistance <= 1:
                raise InputError(f"a task's assistance must be in [0, 1], not {task.assistance}")
        terrains = [self._make_terrain(task, options) for task in tasks]
        starting = np.zeros(self.size, bool)
        for slot, task, terrain in zip(slots, tasks, terrains, strict=True):
            self.starts[slot], self.terrains[slot] = (task, options), terrain
            self.scenery.place(slot, terrain)
            self.engine.build(slot, terrain)
            self.assistance[slot] = task.assistance
            starting[slot] = True
        self.settle(starting)
        for slot, terrain in zip(slots, terrains, strict=True):
            x, angle = self.engine.readings.item(slot, X), self.engine.readings.item(slot, ANGLE)
            potential = REWARD_PER_METRE * x - self.body.tilt_cost * abs(angle)
            self.progress[slot], self.trails[slot, 0] = (potential, terrain.finish, 0), x
        self.observing(starting)()

    def settle(self, starting: np.ndarray) -> None:
        """Take the step with no torque that precedes an episode, or six for a climber to grip."""
        actions = np.zeros((self.size, self.body.action_count), np.float32)
        hanging = np.zeros(self.size, bool)
        for slot in starting.nonzero()[0].tolist() if self.body.hands else ():
            hanging[slot] = self.terrains[slot].handhold is not None
        actions[hanging, len(self.body.motors) :] = 1
        for active in [starting] + [hanging] * (_HANGING_STEPS - 1 if hanging.any() else 0):
            for stage in self.stages(actions, active)[1]:
                stage()

    def stages(self, actions: np.ndarray, active: np.ndarray) -> tuple[np.ndarray, list[Stage]]:
        """Return the array of effective actions, and the stages of one time step."""
        return actions, [self.engine.stepping(actions, active), *self.assisting(active)]

    def assisting(self, active: np.ndarray) -> list[Stage]:
        """Return the stages that apply `Task.assistance` for the next step, if any slot has it."""
        if not np.count_nonzero(self.assistance):
            return []
        assisted = np.zeros_like(active)
        wrenches = np.zeros((self.size, len(self.body.parts), 3))
        forces = partial(
            support_forces,
            self.springs,
            self.body.head,
            self.engine.readings,
            self.scenery.shapes,
            self.scenery.counts,
            self.assistance,
            active,
            assisted,
            wrenches,
        )
        return [forces, self.engine.applying(wrenches, assisted)]

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> Outcome:
        actions = np.require(actions, np.float32, ["C", "W"])
        if not np.isfinite(actions).all():
            slot = np.nonzero(~np.isfinite(actions))[0][0]
            raise InputError(f"actions must be finite, not {actions[slot].tolist()}")
        outcome, active, going = Outcome.zeros(self.size), repeats > 0, True
        taken, stages = self.stages(actions, active)
        judged: Any = (*self._judge_arguments(taken, repeats, active), *outcome)
        while going:
            for stage in stages:
                stage()
            going = judge(*judged)
        self.observing(repeats > 0)()
        return outcome

    def _judge_arguments(self, taken: np.ndarray, repeats: np.ndarray, active: np.ndarray) -> tuple:
        rules = self.body.action_cost, self.body.tilt_cost, self.patience
        so_far = self.history, self.trails, self.progress
        return self.engine.readings, taken, rules, *so_far, repeats, active

    def positions(self, slot: int) -> np.ndarray:
        trail = self.trails[slot, : self.progress["steps"][slot] + 1].astype(float)
        return (trail - SPAWN_X) / (self.terrains[slot].finish - SPAWN_X)

    def observing(self, wanted: np.ndarray) -> Stage:
        scenery = self.scenery.shapes, self.scenery.counts, self.scenery.waters
        surroundings = self.engine.readings, self.terms, self.fan, *scenery
        return partial(observe, *surroundings, wanted, self.observations)

    @property
    def is_compiled(self) -> bool:
        return is_ours(type(self)) and self.engine.is_compiled

    def stepper(self, actions: np.ndarray, repeats: np.ndarray, outcome: Outcome) -> Routine:
        active, wanted = np.zeros((2, self.size), bool)
        taken, stages = self.stages(actions, active)
        routines = chain(stages), chain([self.observing(wanted)])
        judged = self._judge_arguments(taken, repeats, active)
        return bind(hold, *routines, actions, judged, tuple(outcome), wanted)

    def get_state(self) -> dict[str, Any]:
        steps = self.progress["steps"]
        episodes = {
            slot: (*start, self.history[slot, : steps[slot]]) for slot, start in self.starts.items()
        }
        return {"episodes": export(episodes)}

    def set_state(self, state: dict[str, Any]) -> None:
        check_fields(type(self), state, ["episodes"])
        lengths, actions = np.zeros(self.size, int), np.zeros_like(self.history)
        for slot, (task, options, taken) in restore(state["episodes"]).items():
            self.start([slot], [task], **options)
            lengths[slot], actions[slot, : len(taken)] = len(taken), taken
        for t in range(lengths.max()):
            self.step(actions[:, t], (t < lengths).astype(int))

    def render(self, slot: int) -> np.ndarray:
        from teachbench.environments.walker.drawing import draw

        require(slot in self.terrains, "there is nothing to draw before the first reset")
        self.engine.reading_parts(np.arange(self.size) == slot)()
        lidar = self.observations[slot, len(self.terms) : len(self.terms) + RAYS]
        rays = lidar[:, None] * np.stack([self.fan["dx"][0], self.fan["dy"][0]], axis=1)[:RAYS]
        holding = self.engine.readings[slot, ::-2][: len(self.body.hands)][::-1] > 0
        return draw(self.body, self.engine.part_states[slot], self.terrains[slot], rays, holding)
