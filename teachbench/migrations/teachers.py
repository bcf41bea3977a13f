"""Opening the teachers that 0.2.0 saved."""

import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.knowledge import Knowledge, MissingKnowledge
from teachbench.tasks import BoxSpace, Point, TaskSpace


def read_first_format(path: Path) -> tuple[dict[str, Any], bytes] | None:
    """Return a file's contents in today's form and the text that it signed, if 0.2.0 wrote it."""
    with zipfile.ZipFile(path) as archive:
        if "teacher.json" not in archive.namelist():
            return None
        members = {name: archive.read(name) for name in archive.namelist()}
    arrays, text = io.BytesIO(members["arrays.npy"]), members["teacher.json"]
    # The arrays lie in the order in which the tree mentions them.
    tree = json.loads(text, object_hook=lambda x: np.load(arrays) if "__array__" in x else x)
    del tree["format_version"]  # No other text that the key signs has it.
    pickled = np.frombuffer(members.get("objects.pickle", b""), np.uint8)
    return {"teacher": tree, "pickle": pickled if pickled.size else None}, text


def make_for_state(make: Callable[[Knowledge], Any], knowledge: Knowledge, space: TaskSpace) -> Any:
    """Make a teacher that a saved state will overwrite, even if its constructor lacks knowledge.

    The state holds the thresholds, starts and rankings that the teacher had, so the placeholders
    leave no trace.
    """
    try:
        return make(knowledge)
    except MissingKnowledge:
        placeholders: dict[str, Any] = {
            "return_range": (-150, 350),
            "easy_start": Point(space.low.tolist()) if isinstance(space, BoxSpace) else None,
            "difficulty": lambda task: 0,
        }
    missing = {key: item for key, item in placeholders.items() if getattr(knowledge, key) is None}
    teacher = make(replace(knowledge, **missing))
    teacher.knowledge = knowledge
    return teacher
