"""Resets Parkour 20,000 times per engine, over all bodies, printing the peak memory."""

import resource

import numpy as np

from teachbench.environments.walker.bodies import BODIES
from teachbench.environments.walker.engine import SUBMERGED
from teachbench.environments.walker.parkour import Parkour
from teachbench.tasks import Task

SLOTS, ROUNDS = 16, 105
LOW, HIGH = (-1, -1, -1, 0, 0, 0, 0, 5), (1, 1, 1, 1, 0.5, 4, 5, 20)

for engine in ("lanes", "box2d"):
    rng, resets, gripping, submerged = np.random.default_rng(0), 0, 0, 0
    batches = [Parkour(SLOTS, body, engine=engine) for body in BODIES]
    for round_ in range(1, ROUNDS + 1):
        for batch in batches:
            submerged += int(batch.engine.readings[:, SUBMERGED].sum())
            gripping += int(batch.engine.readings[:, -1].sum()) if batch.body.hands else 0
            batch.start(range(SLOTS), [Task(rng.uniform(LOW, HIGH), i) for i in range(SLOTS)])
            actions = rng.uniform(-1, 1, (SLOTS, batch.body.action_count))
            outcome = batch.step(actions, np.full(SLOTS, 3))
            assert np.isfinite(batch.observations).all() and np.isfinite(outcome.rewards).all()
            resets += SLOTS
        if round_ % 21 == 0:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"{engine}: {resets} resets, {gripping} gripping, {submerged} wet, {peak:.0f} MB",
                flush=True,
            )
