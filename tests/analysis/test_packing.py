"""Packs: what they keep of a run, how they grow, and the commands that read them."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from analysis.synthetic import write_run, write_seeds
from matplotlib.figure import Figure
from pandas.testing import assert_frame_equal

import teachbench as tb
from teachbench.analysis import figures
from teachbench.analysis.packing import pack_runs
from teachbench.analysis.runs import read_runs
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.benchmarks.verification.differences import spelled_as
from teachbench.storage import packs, store

RUNS, PACK = Path("runs"), Path("pack")
TINY_MAZE = {"profile.side": 5, "profile.walls": 4, "profile.max_steps": 20, "student.n_envs": 8}


def packed(*policies):
    assert not pack_runs([RUNS], PACK, policies).left_out
    return tb.load(PACK)


def contents():
    return {path.name: path.read_bytes() for path in PACK.iterdir()}


def edit_table(path, change):
    change(pd.read_csv(path)).to_csv(path, index=False)


def edit_pack(file, column, change):
    table = pq.read_table(PACK / file)
    cells = pa.array(map(change, table[column].to_pylist()))
    pq.write_table(table.set_column(table.schema.names.index(column), column, cells), PACK / file)


def test_scores_and_last_tests_are_kept_exactly_as_a_pack_grows():
    first = write_run(RUNS, "riac", gap=4)
    store.write_label(first, "Mine")
    edit_table(first / store.EVALUATIONS, lambda x: x.assign(seed=2**62 + x["seed"]))
    packed()
    write_run(RUNS, maze=True)
    for seed, value in enumerate(["text", 3, True]):  # One column, of several types.
        table = write_run(RUNS, seed=seed) / store.EVALUATIONS
        edit_table(table, lambda x, value=value: x.assign(**{"task.x0": value}))
    ours, theirs = packed(), tb.load(RUNS)
    assert_frame_equal(ours.curves, theirs.curves, check_exact=True)
    for run in theirs.scores["run"]:
        last = theirs.evaluations(run)[-100:].reset_index(drop=True)
        assert_frame_equal(ours.evaluations(run), last, check_exact=True)
    write_run(Path("more"), seed=7)
    assert len(tb.load(RUNS, PACK, "more").scores) == 6
    assert len(tb.load(PACK / first.name).scores) == 1


def test_the_sample_is_even_in_time_and_the_summary_is_of_all_episodes():
    folder = write_run(RUNS)
    steps = np.r_[np.arange(300), np.arange(3600, 3630)]
    table = {"step": steps, "role": "train", "return": 1.0, "length": np.where(steps % 3, 1, 100)}
    table |= {"task.x0": np.where(steps % 3, 0.1, 0.7), "task.x1": steps / 3630}
    pd.DataFrame(table).to_csv(folder / store.EPISODES, index=False)
    results = packed()
    sample, summary = results.episodes(), results.curriculum()
    assert sample["weight"].tolist() == [25] * 12 + [2.5] * 12
    assert np.abs(sample["task.x1"] - sample["step"] / 3630).max() < 0.005
    assert summary[["period", "episodes"]].to_numpy().tolist() == [[0, 300], [9, 30]]
    assert summary["task.x0"].tolist() == pytest.approx([0.3, 0.3])
    assert summary["task.x0.q25"].tolist() == [0.7, 0.7]  # The long episodes took most steps.
    assert_frame_equal(summary, tb.load(RUNS).curriculum(), atol=0.005)


def test_diagnostics_are_averaged_with_shares_weighted_by_steps():
    rows = [(100, 1.0, 10, 1.0), (200, 2.24689, 30, 0.0), (4000, 5.0, 7, 0.5)]
    table = pd.DataFrame(rows, columns=["step", "student.kl", "episode_steps", "share.failed"])
    table.melt("step", var_name="name").to_csv(write_run(RUNS) / store.DIAGNOSTICS, index=False)
    assert packed().diagnostics().to_numpy().tolist() == [[200, 1.62, 40, 0.25], [4000, 5, 7, 0.5]]


@pytest.mark.parametrize(
    ("plot", "reason"),
    [
        (figures.plot_curriculum, "stored without their episodes"),
        (figures.plot_task_space, "stored without their episodes"),
        (figures.plot_levels, "stored without their episodes"),
        (figures.plot_level_measure, "stored without their episodes"),
        (figures.plot_step_shares, "stored without their diagnostics"),
    ],
)
def test_a_figure_is_drawn_from_a_pack_or_gives_the_true_reason(plot, reason):
    folder = write_run(RUNS, maze="level" in plot.__name__, diagnostics=True)
    for name in (store.EPISODES, store.DIAGNOSTICS):
        (folder / name).rename(name)
    with pytest.raises(tb.InputError, match=reason):
        plot(packed(), Figure().add_subplot())
    for name in (store.EPISODES, store.DIAGNOSTICS):
        Path(name).rename(folder / name)
    assert plot(packed(), Figure().add_subplot()).get_children()


@pytest.mark.parametrize(
    "plot",
    [
        figures.plot_curriculum,
        figures.plot_task_space,
        figures.plot_levels,
        figures.plot_step_shares,
    ],
)
def test_a_figure_counts_only_the_runs_that_keep_what_it_shows(plot):
    for teacher, seed in [("random", 0), ("random", 1), ("riac", 0)]:
        folder = write_run(RUNS, teacher, seed, maze=plot is figures.plot_levels, diagnostics=True)
        for name in (store.EPISODES, store.DIAGNOSTICS) * (seed == 0):
            (folder / name).unlink()
    ax = plot(packed(), Figure().add_subplot())
    words = " ".join(" ".join(text.get_text() for text in ax.texts).split())
    assert "Left out: 2 of 3 runs, stored without their" in words
    assert "1 seed" in words and "random" in words and "riac" not in words
    is_sampled = plot in (figures.plot_curriculum, figures.plot_task_space)
    assert ("keeps a sample of up to" in words) == is_sampled


def test_a_published_run_is_drawn():
    results = tb.published("hard").filter(profile="maze-keys", teacher="traced")
    assert figures.plot_levels(results, Figure().add_subplot()).images


def test_deleted_episodes_are_not_taken_for_none():
    folder = write_run(RUNS, diagnostics=True)
    (folder / store.EPISODES).unlink()
    np.savez(folder / store.POLICY)
    for results in (tb.load(RUNS), packed()):
        with pytest.raises(tb.InputError, match="stored without their episodes"):
            figures.plot_curriculum(results)


def test_a_run_in_which_no_episode_ended_is_told_from_one_that_kept_none():
    folder = write_run(RUNS, sources={"teacher_classroom": "0"})
    (folder / store.EPISODES).unlink()
    np.savez(folder / store.POLICY)
    with pytest.raises(tb.InputError, match="no training episode has ended"):
        figures.plot_curriculum(results := packed())
    with pytest.raises(tb.InputError, match="keep no snapshots"):
        figures.plot_priors(results)
    assert results.episodes().empty and results.curriculum().empty
    with pytest.warns(UserWarning, match="stored without its snapshots"):
        assert results.snapshots() == []


def test_what_a_pack_holds_is_never_replaced(command):
    first, _ = write_seeds(RUNS, "random", [20, 30])
    packed()
    before = contents()
    shutil.rmtree(first)
    write_run(RUNS, "random", 0, 90)
    write_run(RUNS, "random", 2, state="interrupted")
    (write_run(RUNS, "random", 3) / store.EPISODES).write_text("step\nx\n")
    status, output, errors = command("pack runs --out pack")
    assert (status, contents()) == (1, before)
    assert "0 runs added; pack holds 2" in output
    assert all(x in errors for x in ("another result", "interrupted", "episodes.csv is damaged"))
    assert "2 finished" in command("status pack")[1]


def test_an_interrupted_command_leaves_the_pack_whole():
    write_run(RUNS, seed=0)
    packed()
    before = contents()
    name = write_run(RUNS, seed=1).name
    packed()
    (PACK / packs.RUNS).write_bytes(before[packs.RUNS])
    assert len(tb.load(PACK).evaluations()) == 100
    assert len(packed().evaluations(name)) == 100


def test_one_seed_keeps_its_policy_and_packs_merge():
    for teacher, seed in [("riac", 1), ("riac", 2), ("adr", 1)]:
        np.savez(write_run(RUNS, teacher, seed) / store.POLICY, weights=np.arange(seed))
    packed()
    packed("riac")
    np.savez(write_run(RUNS, "riac", 0) / store.POLICY)
    packed("riac")
    assert pack_runs([PACK], Path("other")) == (4, 4, 1, [])
    (kept,) = (run for run in read_runs(Path("other")) if run.has_policy)
    assert store.read_policy(kept.packed.unpack(Path("out")))["weights"].tolist() == [0]
    assert contents() == {path.name: path.read_bytes() for path in Path("other").iterdir()}
    with pytest.raises(tb.InputError, match="did you mean riac"):
        packed("ria")


def test_a_damaged_or_later_pack_is_refused_by_name():
    write_run(RUNS)
    packed()
    before = contents()
    (PACK / packs.TESTS).write_bytes(before[packs.TESTS][:-20])
    with pytest.raises(tb.InputError, match=r"tests\.parquet is damaged"):
        tb.load(PACK).evaluations()  # Loading alone does not read it.
    later = pq.read_table(PACK / packs.RUNS).replace_schema_metadata(
        {"teachbench_pack_version": "2"}
    )
    edit_pack(packs.RUNS, "run", lambda _: "../outside")
    with pytest.raises(tb.InputError, match="is not the name of a run"):
        tb.load(PACK)
    pq.write_table(later, PACK / packs.RUNS)
    with pytest.raises(tb.InputError, match=r"pack format 2, .* upgrade teachbench"):
        packed()


def test_a_compressed_table_of_release_2_opens_and_its_damage_is_named():
    table = write_run(RUNS) / store.EVALUATIONS
    data, compressed = gzip.compress(table.read_bytes()), table.with_suffix(".csv.gz")
    table.rename(compressed).write_bytes(data)
    assert len(packed().evaluations()) == 100
    for spoilt in (data[:-40], data[40:]):
        compressed.write_bytes(spoilt)
        with pytest.raises(tb.InputError, match=r"evaluations\.csv\.gz"):
            tb.load(RUNS).evaluations()


def test_a_published_run_is_verified_replayed_and_evaluated(command, monkeypatch):
    config = configure("maze", "random", steps=300, evaluations=1, settings=TINY_MAZE)
    folder = Run(config).execute(RUNS)
    packed()
    assert "was packed without a policy" in command(f"replay pack/{folder.name}")[2]
    assert "the pack has none" in command("evaluate pack --validation --out x")[2]
    packed("random")
    shutil.copytree(PACK, "published/hard")
    monkeypatch.setattr("teachbench.storage.published.FOLDER", Path("published"))

    assert "verified: all" in command("verify core/maze_random_ppo_seed0")[1]
    assert "the nearest is maze_random_ppo_seed0" in command("verify hard/maze_random_seed0")[2]
    filmed = command("replay hard/maze_random_ppo_seed0")[1]
    assert filmed.split(":")[0] == command(f"replay {folder}")[1].split(":")[0]
    assert Path(f"{folder.name}.gif").read_bytes() == (folder / "replay.gif").read_bytes()
    ours, theirs = (tb.evaluate(x, validation=True, out=f"of-{x}") for x in ("hard", RUNS))
    assert_frame_equal(ours.evaluations(), theirs.evaluations())

    edit_pack(packs.TESTS, "length", lambda length: length + 1)
    status, output, _ = command(f"verify pack/{folder.name}")
    assert status == 1 and "column length" in output
    edit_pack(packs.RUNS, "result", lambda x: json.dumps(json.loads(x) | {"identity": "0"}))
    assert "differs: result.json, identity" in command("verify pack")[1]


def test_only_the_spelling_of_an_equal_number_is_overlooked():
    row = {"a": "1", "b": "2", "c": "x", "seed": str(2**62)}
    stored = {"a": "1.0", "b": "2.5", "c": "y", "seed": str(2**62 + 1)}
    assert spelled_as(row, stored) == row | {"a": "1.0"}
