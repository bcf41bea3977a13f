"""MiniGrid mazes. Only `batch` and the engines load Numba or minigrid."""
