"""A run's configuration and curve in Weights & Biases."""

import os
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import wandb

from teachbench.benchmarks.config import RunConfig

_UPLOAD_SECONDS = 120
"""How long a run that has ended waits for the service. `wandb sync` sends what is left."""


def _lasting_id(place: Path) -> str:
    """Return the id under which a resumed run goes on. W&B never accepts a deleted id again."""
    place.mkdir(exist_ok=True)
    if not (path := place / "id.txt").is_file():
        path.write_text(secrets.token_hex(8))
    return path.read_text()


class WandbLog:
    """Call it with the curve so far. As a context, it ends W&B's run as failed unless finished."""

    def __init__(self, folder: Path, config: RunConfig) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        # An offline log cannot be continued. The new one has the whole curve, so none is doubled.
        for earlier in folder.glob("wandb/offline-run-*"):
            shutil.rmtree(earlier)
        self.run = wandb.init(
            project=os.environ.get("WANDB_PROJECT", "teachbench"),
            id=_lasting_id(folder / "wandb"),
            resume="allow",
            name=folder.name,
            group=os.environ.get("WANDB_RUN_GROUP", config.label or config.teacher),
            job_type=config.profile.rpartition(":")[2],
            config=vars(config),
            dir=folder,
            settings=wandb.Settings(
                console="off", x_disable_stats=True, finish_timeout=_UPLOAD_SECONDS
            ),
        )
        self.written, self.exit_code = 0, 1

    def __call__(self, curve: list[dict[str, Any]]) -> None:
        for point in curve[self.written :]:
            values = {name: point[name] for name in ("score", "mean_return", "trained_steps")}
            # The service drops the steps that it had before a resumed run was stopped.
            self.run.log(values, step=int(point["steps"]), commit=True)
        self.written = len(curve)

    def conclude(self, result: Mapping[str, Any]) -> None:
        measures = {f"measure.{name}": value for name, value in result["measures"].items()}
        self.run.summary.update({x: result[x] for x in ("score", "cpu_seconds")} | measures)
        self.exit_code = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.run.finish(self.exit_code)
        wandb.teardown()  # A worker ends without running `atexit`.
