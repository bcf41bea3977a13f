"""A video of a trained student."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.profiles.base import Profile
from teachbench.benchmarks.training.stored import (
    check_code,
    finished_student,
    read_config,
    restored,
)
from teachbench.errors import require
from teachbench.rollout.collector import Collector
from teachbench.storage import store
from teachbench.tasks import BoxSpace, Episode, Task, read_values

# By kind of action: steps per frame, and milliseconds per frame. Walkers take 50 steps a second.
_PACE = {"continuous": (3, 60), "discrete": (1, 120), "multi-discrete": (1, 120)}


def write_replay(
    folder: Path,
    out: Path | None = None,
    *,
    task: str | None = None,
    test_task: int | None = None,
    seed: int = 0,
    trust: bool = False,
) -> tuple[Path, Episode]:
    """Film one episode on the engine that gave the run's score."""
    out = out or folder / "replay.gif"
    require(out.suffix.lower() in (".gif", ".mp4"), f"{str(out)!r} must end in .gif or .mp4")
    is_gif = out.suffix.lower() == ".gif"
    require(is_gif or shutil.which("ffmpeg"), "an MP4 needs ffmpeg on the PATH; a GIF does not")
    require(task is None or test_task is None, "give a task or a test task, not both")
    require(seed >= 0, f"seed must be 0 or more, not {seed}")
    config = read_config(folder)
    check_code(config, ("profile", "student"), trust, "replaying")
    require(out.parent.is_dir(), f"there is no folder {str(out.parent)!r}")
    config = restored(config, ["profile"])
    film = _Film(config.make_profile(), config, folder, np.random.default_rng(seed))
    frames = film.frames(film.choose(task, test_task))
    frames = chain([next(frames)], frames)  # An environment with no pictures says so now.
    (_write_gif if is_gif else _write_mp4)(frames, out, _PACE[film.profile.actions][1])
    return out, film.episode


class _Film:
    episode: Episode

    def __init__(
        self, profile: Profile, config: RunConfig, folder: Path, rng: np.random.Generator
    ) -> None:
        self.profile, self.rng = profile, rng
        self.batch = profile.make_test_batch(1, profile.scoring_engine(config.engine))
        self.student = finished_student(folder, config, self.batch)

    def choose(self, text: str | None, index: int | None) -> Task:
        if text is None:
            tasks, index = self.profile.test_tasks(), index or 0
            require(0 <= index < len(tasks), f"test tasks go from 0 to {len(tasks) - 1}")
            return tasks[index]
        space = self.profile.space
        if not isinstance(space, BoxSpace):
            return self.batch.read_task(Path(text).expanduser(), self.rng)
        items = [item.partition("=") for item in text.split(",")]
        named = {name.strip(): value for name, equals, value in items if equals}
        params: Any = named if len(named) == len(items) else text.split(",")
        # Not clipped to the training space: a student may well be tried outside it.
        task = replace(space.sample(self.rng), params=read_values(params, space.names))
        return self.batch.read_task(task, self.rng)

    def frames(self, task: Task) -> Iterator[np.ndarray]:
        collector = Collector(self.batch, self.profile.success_threshold)
        policy, stride = self.student.policy(self.rng), _PACE[self.profile.actions][0]
        collector.start([0], [task])
        yield self.batch.render(0)
        ended: dict[int, Episode] = {}
        while not ended:
            if collector.lengths[0] % self.student.action_repeat == 0:
                actions = policy(self.batch.observations, collector.lengths == 0)
            _, ended = collector.step(actions, np.ones(1, int))
            if ended or collector.lengths[0] % stride == 0:
                yield self.batch.render(0)
        self.episode = ended[0]


def _write_gif(frames: Iterator[np.ndarray], out: Path, milliseconds: int) -> None:
    images = (Image.fromarray(frame).quantize(64, Image.Quantize.FASTOCTREE) for frame in frames)
    first = next(images)
    with store.replacing(out) as file:
        first.save(file, "GIF", save_all=True, append_images=images, duration=milliseconds, loop=0)


def _write_mp4(frames: Iterator[np.ndarray], out: Path, milliseconds: int) -> None:
    first = next(frames)
    command = (
        f"ffmpeg -loglevel error -y -f rawvideo -pix_fmt rgb24 -s {first.shape[1]}x{first.shape[0]}"
        f" -r 1000/{milliseconds} -i - -vf pad=ceil(iw/2)*2:ceil(ih/2)*2 -pix_fmt yuv420p -f mp4"
    )
    with store.replacing(out) as file:
        process = subprocess.Popen([*command.split(), f"file:{file.name}"], stdin=subprocess.PIPE)
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.writelines(frame.tobytes() for frame in chain([first], frames))
        if process.wait():
            raise ChildProcessError(f"ffmpeg failed with status {process.returncode}")
