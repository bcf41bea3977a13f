import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from benchmarks.runs import small_run, train

from teachbench.benchmarks.profiles.hard_mazes import maze_60
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import describe
from teachbench.benchmarks.training.thinning import Thinning
from teachbench.storage import store


def test_a_thinned_run_stores_a_weighted_sample_of_the_same_episodes(tmp_path):
    whole, thin = (small_run("toy", "random", 2000) for _ in range(2))
    thin.thinning = Thinning(replace(thin.profile, stored_steps=500), 2000)
    described, columns = [], thin.space.columns
    train(whole, tmp_path / "whole")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(thin.space, "columns", lambda task: described.append(task) or columns(task))
        train(thin, tmp_path / "thin")
    every, sample = (pd.read_csv(tmp_path / name / store.EPISODES) for name in ("whole", "thin"))
    assert "weight" not in every
    assert len(sample.merge(every)) == len(sample) == len(described)
    assert sample.weight.sum() == pytest.approx(len(every), rel=0.12)


def test_one_task_replayed_in_lockstep_is_sampled_like_any_other():
    thinning = Thinning(maze_60(), 3_200_000)
    for seed in range(3):
        kept = [thinning.keeps(step, seed) for step in range(0, 64 * 20_000, 64)]
        assert np.mean(kept) == pytest.approx(1 / 32, rel=0.15)


def test_only_a_thinned_run_says_so():
    entry = describe(configure("maze-60", "random", steps=30_000_000))["thinning"]
    assert entry == {"episodes_one_in": 300, "snapshot_bytes": 4_000_000}
    assert "thinning" not in describe(configure("maze", "random"))


@pytest.mark.parametrize("resumed", [False, True])
def test_snapshots_spread_over_the_run_within_their_room(resumed, tmp_path):
    thinning = Thinning(replace(maze_60(), snapshot_bytes=50_000, snapshot_steps=None), 1000)
    writer = store.RunWriter(tmp_path)
    for step in range(1000):
        if resumed and step == 500:
            writer = store.RunWriter(tmp_path, writer.commit())
        data = "rare" if step % 100 == 99 else "x" * 500
        writer.add_snapshot({"step": step, "data": data}, thinning.snapshot_room(step))
    assert 45_000 < writer.commit()[store.SNAPSHOTS] <= 50_000
    lines = pd.DataFrame(map(json.loads, (tmp_path / store.SNAPSHOTS).read_text().splitlines()))
    assert (lines.data == "rare").sum() == 10
    assert lines.step.diff().max() < 20
