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

from teachbench.benchmarks.training.playback import Playback
from teachbench.benchmarks.training.stored import check_code, read_config
from teachbench.errors import require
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
    playback = Playback(folder, config, 1, seed)
    stride, milliseconds = _PACE[playback.profile.actions]
    frames: Iterator[np.ndarray]
    frames = map(playback.batch.render, playback.play([_choose(playback, task, test_task)], stride))
    frames = chain([next(frames)], frames)  # An environment with no pictures says so now.
    (_write_gif if is_gif else _write_mp4)(frames, out, milliseconds)
    return out, playback.episodes[0]


def _choose(playback: Playback, text: str | None, index: int | None) -> Task:
    if text is None:
        tasks, index = playback.profile.test_tasks(), index or 0
        require(0 <= index < len(tasks), f"test tasks go from 0 to {len(tasks) - 1}")
        return tasks[index]
    space, rng = playback.profile.space, playback.rng
    if not isinstance(space, BoxSpace):
        return playback.batch.read_task(Path(text).expanduser(), rng)
    items = [item.partition("=") for item in text.split(",")]
    named = {name.strip(): value for name, equals, value in items if equals}
    params: Any = named if len(named) == len(items) else text.split(",")
    # Not clipped to the training space: a student may well be tried outside it.
    task = replace(space.sample(rng), params=read_values(params, space.names))
    return playback.batch.read_task(task, rng)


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
