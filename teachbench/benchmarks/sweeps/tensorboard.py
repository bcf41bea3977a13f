"""A run's curve as a TensorBoard log."""

import shutil
from pathlib import Path
from typing import Any

from tensorboard.summary import Writer


class CurveLog:
    """Call it with the curve so far. A resumed run's log starts anew, so no point is doubled."""

    def __init__(self, folder: Path) -> None:
        shutil.rmtree(folder / "tensorboard", ignore_errors=True)
        self.writer, self.written = Writer(str(folder / "tensorboard")), 0

    def __call__(self, curve: list[dict[str, Any]]) -> None:
        for point in curve[self.written :]:
            for name in ("score", "mean_return", "trained_steps"):
                self.writer.add_scalar(name, float(point[name]), point["steps"])
            self.writer.flush()
        self.written = len(curve)
