"""Test episodes as plain data, from which the report draws them.

Shapes and poses take a hundredth of the bytes of pictures, and far less time to make.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.benchmarks.training.evaluation import Evaluator
from teachbench.benchmarks.training.playback import Playback
from teachbench.benchmarks.training.stored import read_config, restored
from teachbench.errors import require

_STRIDE = 4  # The page interpolates between a walker's poses.
_PER_METRE = 100


def _whole(values: Any) -> np.ndarray:
    return np.rint(np.asarray(values) * _PER_METRE).astype(int)


def _walkers(playback: Playback, tasks: Sequence[Any]) -> list[dict[str, Any]]:
    """Record in centimetres and hundredths of a radian. A frame is the change in every pose."""
    from teachbench.environments.walker import drawing

    def plain(shapes: list[drawing.Shape]) -> list[list[Any]]:
        return [[_whole(each.points).ravel().tolist(), *each[1:]] for each in shapes]

    batch: Any = playback.batch
    poses = defaultdict(list)
    reading = [batch.engine.reading_parts(row) for row in np.eye(batch.size, dtype=bool)]
    for slot in playback.play(tasks, _STRIDE):
        reading[slot]()
        poses[slot].append(batch.engine.part_states[slot][:, :3].flatten())
    return [
        {
            "kind": "walker",
            "stride": _STRIDE,
            "sky": drawing.SKY,
            "scenery": plain(drawing.backdrop(batch.terrains[slot])),
            "parts": plain(drawing.body_shapes(batch.body)),
            "head": int(batch.body.head),
            "frames": np.diff(_whole(frames), axis=0, prepend=0).tolist(),
        }
        for slot, frames in poses.items()
    ]


def _mazes(playback: Playback, tasks: Sequence[Any]) -> list[dict[str, Any]]:
    """Record each step as whether the key is held, and the places and codes of changed cells."""
    batch: Any = playback.batch
    grids: dict[int, np.ndarray] = {}
    frames = defaultdict(list)
    for slot in playback.play(tasks, 1):
        grid, holding = batch.engine.scene(slot)
        changed = np.flatnonzero(grid != grids.get(slot, 0))
        frames[slot].append([int(holding), changed.tolist(), grid.flat[changed].tolist()])
        grids[slot] = grid
    return [
        {"kind": "maze", "stride": 1, "shape": grids[slot].shape, "frames": frames[slot]}
        for slot in frames
    ]


_RECORDERS = {"teachbench.environments.walker.": _walkers, "teachbench.environments.maze.": _mazes}


def record(folder: Path, places: Sequence[int]) -> list[dict[str, Any]]:
    """Play the test tasks at these places with a run's final policy. No user's code is run."""
    config = read_config(folder)
    require(
        not any(":" in str(name) for name in (config.profile, config.student, config.engine)),
        "the run needs your own code, which a report never runs. To film it, use "
        "`teachbench replay RUN --trust`",
    )
    environment = restored(config, ["profile"]).make_profile().environment
    recorders = [each for prefix, each in _RECORDERS.items() if environment.startswith(prefix)]
    require(recorders, "only walkers and mazes can be drawn")
    playback = Playback(folder, config, len(places), seed=0)
    tasks = Evaluator(playback.profile, playback.student, config.seed, config.smoke).tasks
    require(max(places) < len(tasks), "the test set has changed since the run")
    films = recorders[0](playback, [tasks[place] for place in places])
    episodes = [playback.episodes[slot] for slot in range(len(places))]
    return [
        film | {"return": each.total_reward, "length": each.length, "success": bool(each.success)}
        for film, each in zip(films, episodes, strict=True)
    ]
