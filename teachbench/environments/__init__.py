"""Environments. Each is a Batch, and is offered through Gymnasium under a versioned id."""

import gymnasium

_BATCHES = {
    "StumpTracks-v0": "teachbench.environments.walker.stump_tracks:StumpTracks",
    "HexagonTracks-v0": "teachbench.environments.walker.stump_tracks:HexagonTracks",
    "Hardcore-v0": "teachbench.environments.walker.hardcore:Hardcore",
    "Parkour-v0": "teachbench.environments.walker.parkour:Parkour",
    "Maze-v0": "teachbench.environments.maze.batch:Mazes",
}


def register_environments() -> None:
    for name, batch in _BATCHES.items():
        if f"teachbench/{name}" not in gymnasium.registry:
            gymnasium.register(
                f"teachbench/{name}",
                entry_point="teachbench.environments.gym_api:SingleEnv",
                vector_entry_point="teachbench.environments.gym_api:VectorEnv",
                kwargs={"batch": batch},
            )
