"""How much of a run is written down, where its profile cannot afford it all."""

import math
import zlib

from teachbench.benchmarks.profiles.base import Profile

_EARLY_ROOM = 0.1  # Of the snapshots' bytes, so that a teacher's first reports are kept.


class Thinning:
    """Chooses by what a resumed run knows too, so it has no state of its own."""

    def __init__(self, profile: Profile, budget: int) -> None:
        self.one_in = math.ceil(budget / profile.stored_steps) if profile.stored_steps else 1
        self.snapshot_bytes = profile.snapshot_bytes
        self.snapshot_steps = profile.snapshot_steps or budget

    def keeps(self, step: int, seed: int) -> bool:
        """Whether to store an episode. A count would fall in step with a teacher's own cycles."""
        return self.one_in == 1 or zlib.crc32(b"%d %d" % (step, seed)) % self.one_in == 0

    def columns(self) -> dict[str, int]:
        return {"weight": self.one_in} if self.one_in > 1 else {}

    def snapshot_room(self, spent: int) -> float:
        """The bytes that snapshots may fill by now. It grows, so they spread over the run."""
        share = spent / self.snapshot_steps
        share = min(share, math.sqrt(share))
        return (self.snapshot_bytes or math.inf) * (_EARLY_ROOM + (1 - _EARLY_ROOM) * share)

    def describe(self) -> dict[str, dict[str, int | None]]:
        """The entry in run.json, which a run that stores everything lacks."""
        limits = {"episodes_one_in": self.one_in, "snapshot_bytes": self.snapshot_bytes}
        return {"thinning": limits} if self.one_in > 1 or self.snapshot_bytes else {}
