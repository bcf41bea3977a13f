"""Real runs, as small as they come."""

from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.capabilities import needs_maze
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.names import TEACHERS
from teachbench.storage import store

_STUDENT = {"n_envs": 8, "rollout_length": 16, "batch_size": 64, "epochs": 1}
_SMALL = {
    "maze": {"profile.side": 5, "profile.walls": 4, "profile.max_steps": 20, "student.memory": 8},
    "maze-keys": {"profile.walls": 4, "profile.max_steps": 20, "student.memory": 8},
    "mostly-unfeasible": {"student.hidden": (16,)},
}


def small_run(profile, teacher, steps, student="ppo", teacher_settings=(), **options):
    settings = {f"teacher.{name}": value for name, value in dict(teacher_settings).items()}
    if profile != "toy":
        settings |= _SMALL[profile] | {f"student.{name}": value for name, value in _STUDENT.items()}
    if student != "ppo":
        settings = {key: value for key, value in settings.items() if "student." not in key}
    options = {"evaluations": 1, "smoke": True, "settings": settings, **options}
    return Run(configure(profile, teacher, student, steps=steps, **options))


def space_for(teacher, usual):
    in_maze = needs_maze(TEACHERS.load(teacher).requirements({}))
    return MazeSpace(side=5, walls=5) if in_maze else usual


def writing(run, folder):
    folder.mkdir(exist_ok=True)
    run.writer = store.RunWriter(folder)
    return run


def train(run, folder):
    """The run without its tests."""
    writing(run, folder).train()
    return run
