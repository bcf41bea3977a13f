"""CurriculumGRPOTrainer, on a tiny random model."""

import json
import os
import re
import runpy
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import teachbench as tb

pytest.importorskip("trl", reason="it needs the extra trl")

from integrations import tiny_trl
from integrations.tiny_trl import DATASET, POOL, Listener, by_luck, by_row, make_trainer

EXAMPLE = Path(__file__).parents[2] / "examples/trl_grpo.py"
SAVING = {"save_strategy": "steps", "save_steps": 3, "max_steps": 6}


def trained(*args, checkpoint=None, **settings):
    trainer = make_trainer(*args, **settings)
    trainer.train(checkpoint)
    return trainer


def logged(trainer, name):
    return [entry[name] for entry in trainer.state.log_history if name in entry]


@pytest.mark.parametrize(
    ("settings", "shape"),
    [
        ({}, (4, 3)),
        ({"gradient_accumulation_steps": 2}, (4, 6)),
        ({"steps_per_generation": 2, "num_iterations": 2, "max_steps": 8}, (2, 6)),
        ({"eval_strategy": "steps", "eval_steps": 1, "eval_on_start": True}, (4, 3)),
    ],
)
def test_groups_keep_their_layout_and_each_reward_reaches_its_prompt(settings, shape):
    trainer = trained(teacher := Listener(POOL), [by_row], DATASET.shuffle(seed=0), **settings)
    rows = [row for row, _ in teacher.heard]
    assert trainer.batches == np.reshape(rows, shape).repeat(4, axis=1).tolist()
    assert all(rewards == [row] * 4 for row, rewards in teacher.heard)
    assert bool(logged(trainer, "eval_reward")) == ("eval_steps" in settings)


def test_rewards_are_weighted_and_missing_ones_stay_missing():
    def first(n, **_):
        return [1, 1, None, None] * (len(n) // 4)

    def second(n, **_):
        return [1, None, 3, None] * (len(n) // 4)

    trained(teacher := Listener(POOL), [first, second], reward_weights=[1, 0.1, 1], max_steps=1)
    np.testing.assert_equal([x for _, x in teacher.heard], [[1.1, 1, 0.3, np.nan]] * 3)


def test_a_rejected_group_teaches_nothing():
    def mixed_if(parity):
        return lambda n, **_: [float(x % 2 == parity and at % 2) for at, x in enumerate(n)]

    kept, rejected = (trained(Listener(POOL), [mixed_if(parity)]) for parity in (0, 1))
    assert max(logged(rejected, "teacher/mixed_groups")) > 0 == max(logged(rejected, "grad_norm"))
    assert max(logged(kept, "grad_norm")) > 0


def test_the_log_says_what_the_teacher_did():
    trainer = trained(Listener(POOL))
    rows = np.array(trainer.batches)
    for name, expected in {
        "mean_difficulty": rows.mean(axis=1),
        "share/0": (rows < 10).mean(axis=1),
        "kept_groups": (rows % 2 == 0).mean(axis=1),
        "mixed_groups": 1 - np.array(logged(trainer, "frac_reward_zero_std")),
        "draws": [1] * 4,
    }.items():
        assert logged(trainer, f"teacher/{name}") == pytest.approx(expected, abs=1e-6)


def test_a_schedule_spans_the_training():
    teacher = tb.make_teacher("staged", POOL, stages=4, review=0)
    trainer = trained(teacher, max_steps=8, gradient_accumulation_steps=2)
    assert [min(batch) // 10 for batch in trainer.batches] == [0, 0, 1, 1, 2, 2, 3, 3]
    assert teacher.services.steps == teacher.services.budget == np.size(trainer.batches)


@pytest.mark.parametrize(
    "name", ["dump", "balanced-filter", "learning-progress", "staged", Listener]
)
def test_a_resumed_run_issues_the_same_prompts(name):
    whole = trained(tb.make_teacher(name, POOL), **SAVING)
    resumed = trained(tb.make_teacher(name, POOL, 1), checkpoint="out/checkpoint-3", **SAVING)
    assert resumed.batches == whole.batches[3:]


def test_resuming_within_a_batch_repeats_its_prompts_and_reports_them_once():
    whole = trained(Listener(POOL), [by_row], num_iterations=2, **SAVING)
    again = trained(
        Listener(POOL), [by_row], num_iterations=2, checkpoint="out/checkpoint-3", **SAVING
    )
    assert again.batches == whole.batches[1:] and again.teacher.heard == whole.teacher.heard


def test_a_checkpoint_must_hold_this_teacher():
    trained(tb.make_teacher("dump", POOL), **SAVING)
    Path("out/checkpoint-6/teacher_batch.json").unlink()
    for name, pool, step, cause in [
        ("tscl", POOL, 3, "holds the teacher Dump, not Tscl"),
        ("dump", tb.PoolSpace(POOL.items[:30]), 3, "another pool"),
        ("dump", POOL, 6, "holds no teacher"),
    ]:
        with pytest.raises(tb.InputError, match=cause):
            trained(tb.make_teacher(name, pool), checkpoint=f"out/checkpoint-{step}", **SAVING)


def test_a_pool_may_hold_row_numbers_any_column_or_merged_rows():
    backwards = DATASET.select([*range(39, -1, -1)] * 2)
    for pool, rows in [
        (tb.PoolSpace([0, 1, 2]), {39, 38, 37}),
        (tb.read_pool(DATASET.select([0, 1, 2]), item="n"), {0, 1, 2}),
        (
            tb.read_pool(backwards.select([0, 1, 2, 40]), item="prompt", merge_repeats=True),
            {39, 38, 37},
        ),
    ]:
        trainer = trained(tb.make_teacher("random", pool), [by_luck], backwards, max_steps=1)
        assert set(trainer.batches[0]) == rows


@pytest.mark.parametrize(
    ("teacher", "dataset", "cause"),
    [
        ("dump", DATASET, "give a teacher"),
        (Listener(tb.BoxSpace({"x": (0, 1)})), DATASET, "needs a pool of prompts"),
        (tb.make_teacher("reverse", POOL), DATASET, "later starts, which TRL lacks"),
        (Listener(POOL), DATASET.select(range(39)), "no column of train_dataset holds all"),
        (Listener(tb.PoolSpace([40])), DATASET, "0 to 39"),
        (Listener(POOL), DATASET.to_iterable_dataset(), "needs a datasets.Dataset"),
    ],
)
def test_what_cannot_work_is_refused_before_training(teacher, dataset, cause):
    with pytest.raises(tb.InputError, match=cause):
        make_trainer(teacher, dataset=dataset)


def test_two_processes_share_groups_and_resume(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = (
        f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    )
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [sys.executable, *launch.split(), tiny_trl.__file__, tmp_path]
    subprocess.run(command, check=True, timeout=600, env=os.environ | loopback)
    main, other = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))
    batches = {name: np.hstack([main[name]["batches"], other[name]["batches"]]) for name in main}
    for name in ("alike", "unlike"):
        heard = main[name]["heard"]
        assert batches[name].reshape(12, 4).tolist() == [rewards for _, rewards in heard]
        assert all(rewards == [row] * 4 for row, rewards in heard)
    assert other["alike"]["heard"] == main["alike"]["heard"]
    assert batches["resumed"].tolist() == batches["whole"][2:].tolist()


def test_the_example_runs_and_five_of_its_lines_concern_the_curriculum(monkeypatch):
    for part in tiny_trl.model_and_tokenizer():
        part.save_pretrained("tiny")
    options = "--model tiny --max_steps 2 --use_cpu --bf16 false"
    monkeypatch.setattr(sys, "argv", [EXAMPLE.name, *options.split()])
    trainer = runpy.run_path(str(EXAMPLE))["trainer"]
    assert trainer.teacher.counts.sum() == 2 * 32
    lines = EXAMPLE.read_text().splitlines()
    marked = [line for line in lines if line.endswith("# curriculum")]
    assert len(marked) <= 5
    assert all(x in marked for x in lines if re.search(r"\btb\b|teach|pool|Curriculum", x))
