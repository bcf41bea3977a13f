"""Datasets as they are published: each reaches a teacher in one call, with its rows whole."""

import json
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import teachbench as tb
from teachbench.storage.pool_files import remembered_pool

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SUMS = [
    {"question": f"Ann has {n} pens, and buys {n}.\nHow many?", "answer": f"Add.\n#### {2 * n}"}
    for n in range(12)
]
CHATS = [
    {
        "data_source": ["sums", "doubles"][n % 2],
        "prompt": [{"role": "user", "content": f"{n} + {n}?"}],
        "reward_model": {"style": "rule", "ground_truth": str(2 * n)},
        "extra_info": {"index": n, "level": n // 4, "hint": None},
    }
    for n in range(12)
]
TYPED = ["jsonl", "parquet", "frame", "dataset"]
KINDS = ["csv", *TYPED]


def table(kind, rows):
    path = Path(f"data.{kind}")
    if kind == "dataset":
        return pytest.importorskip("datasets").Dataset.from_list(rows)
    if kind == "jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    elif kind == "csv":
        pd.DataFrame(rows).to_csv(path, index=False)
    else:
        pq.write_table(pa.Table.from_pylist(rows), path)
    return pd.read_parquet(path) if kind == "frame" else path


@pytest.mark.parametrize("kind", KINDS)
def test_questions_reach_a_teacher_with_their_answers(kind):
    pool = tb.read_pool(table(kind, SUMS), item="question")
    tasks = tb.make_teacher("tscl", pool).sample_batch(12)
    assert {task.params: task["answer"] for task in tasks} == dict(map(dict.values, SUMS))
    assert all(task["question"] == task.params for task in tasks)
    with pytest.raises(KeyError, match="'question', 'answer'"):
        tasks[0]["solution"]


@pytest.mark.parametrize("kind", TYPED)
def test_chats_keep_their_nested_ground_truth(kind):
    source = table(kind, CHATS)
    pool = tb.read_pool(source, item="prompt", difficulty="extra_info.level", group="data_source")
    assert pool.rows == CHATS and pool.items == [row["prompt"] for row in CHATS]
    assert pool.difficulties.tolist() == [n // 4 for n in range(12)]
    assert pool.groups == ["sums", "doubles"] * 6
    task = tb.make_teacher("adarft", pool).sample()
    assert task["reward_model"]["ground_truth"] == str(2 * pool.index(task))


@pytest.mark.parametrize("kind", KINDS)
def test_any_column_may_fill_any_role(kind):
    rows = [{"group": f"q{n}", "id": f"Level {n}", "difficulty": "?", "item": "x"} for n in (2, 1)]
    pool = tb.read_pool(table(kind, rows), item="group", difficulty="id", group="id")
    assert (pool.items, pool.groups) == (["q2", "q1"], ["Level 2", "Level 1"])
    assert pool.difficulties.tolist() == [2, 1] and pool.rows == rows


@pytest.mark.parametrize("kind", KINDS)
def test_other_columns_are_no_reason_to_refuse(kind):
    others = {"group_id": "007", "Q": "x", "dificulty": "y", "q_raw": "z"}
    rows = [{"q": q, **others, "group": q, "difficulty": "odd", "features": "red"} for q in "ab"]
    with pytest.warns(UserWarning) as caught:
        pool = tb.read_pool(table(kind, rows), item="q")
    assert [str(each.message).split(",")[0] for each in caught] == [
        "the pool has no difficulty",
        "the pool has no feature",
    ]
    assert {each.filename for each in caught} == {__file__}
    assert pool.rows == rows and pool.groups == ["a", "b"]
    assert pool.difficulties is pool.features is None


def test_a_csv_keeps_its_text_and_reads_named_numbers_as_a_spreadsheet_saves_them():
    Path("a.csv").write_text("Set 1\n;Question;Level;a;a\n0;x;1,500;007; b\n1;y;2,250\n")
    pool = tb.read_pool("a.csv", item="question", difficulty="level")
    assert pool.difficulties.tolist() == [1.5, 2.25]
    assert pool.rows == [
        {"question": "x", "Level": "1,500", "a": "007", "a.1": " b"},
        {"question": "y", "Level": "2,250", "a": "", "a.1": ""},
    ]


def test_a_frame_gives_its_named_index_and_none_for_gaps():
    frame = pd.DataFrame({"q": ["a", "b"], 0: [1.5, np.nan], "n": pd.array([None, 2], "Int64")})
    assert tb.read_pool(frame.set_index("q"), item="q").rows == [
        {"q": "a", "0": 1.5, "n": None},
        {"q": "b", "0": None, "n": 2},
    ]


def test_a_frame_may_hold_the_points_of_a_box():
    box = tb.BoxSpace({"mass": tb.LogUniform(0.01, 10)})
    pool = tb.read_pool(pd.DataFrame({"mass": [0.1], "by": ["Ann"]}), box)
    task = pool.sample(np.random.default_rng(0))
    assert (task["mass"], task["by"]) == (0.1, "Ann")


@pytest.mark.parametrize("kind", KINDS)
def test_repeats_are_refused_or_merged(kind):
    with pytest.raises(
        tb.InputError, match=r"(lines|rows) \d+ and \d+ are the same.*merge_repeats"
    ):
        tb.read_pool(table(kind, SUMS * 3), item="question")
    assert tb.read_pool(table(kind, SUMS * 3), item="question", merge_repeats=True).rows == SUMS
    other = table(kind, [*SUMS, SUMS[0] | {"answer": "?"}])
    with pytest.warns(UserWarning, match="merged rows differ in answer; the first"):
        assert tb.read_pool(other, item="question", merge_repeats=True).rows == SUMS


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ({}, "data.parquet: it lacks the column item; it has q, level, tags, gap"),
        ({"item": "gap"}, "row 1: its gap is empty"),
        ({"item": "q", "difficulty": "levle"}, "did you mean level"),
        ({"item": "q", "difficulty": "level"}, r"difficulty='level': .*'Level \?' is no"),
        ({"item": "q", "group": "tags"}, "group='tags': row 0: group must be text or a number"),
        ({"item": "q", "group": "gap"}, "row 1: its group is empty"),
        ({"item": "q", "group": "q.kind"}, "no row has a value there"),
    ],
)
def test_a_named_column_must_be_fit(names, cause):
    rows = [
        {"q": "a", "level": "Level 1", "tags": ["x"], "gap": 1.0},
        {"q": "b", "level": "Level ?", "tags": [], "gap": float("nan")},
    ]
    with pytest.raises(tb.InputError, match=cause):
        tb.read_pool(table("parquet", rows), **names)


def test_what_is_no_table_is_refused():
    Path("text.parquet").write_text("item\na\n")
    for source, cause in [
        ("text.parquet", "cannot be read as Parquet"),
        ("absent.parquet", "no such file"),
        (pd.DataFrame({"item": []}), "no rows"),
        (["a"], "the list: give a file's path"),
    ]:
        with pytest.raises(tb.InputError, match=cause):
            tb.read_pool(source)


def test_a_datasets_splits_are_named():
    splits = pytest.importorskip("datasets").DatasetDict(train=table("dataset", SUMS))
    with pytest.raises(tb.InputError, match="the splits train; give one"):
        tb.read_pool(splits, item="question")


@pytest.mark.parametrize("kind", ["parquet", "frame"])
def test_a_saved_teacher_keeps_its_rows_as_plain_data(kind, monkeypatch):
    more = {"on": date(2024, 2, 1), "at": datetime(2024, 2, 1, 3), "png": b"\x89", "x": Decimal(1)}
    rows = [row | more for row in SUMS]
    teacher = tb.make_teacher("reinforce-ada", tb.read_pool(table(kind, rows), item="question"))
    teacher.update_group(task := teacher.sample(), [0, 0])
    monkeypatch.delattr("teachbench.storage.pickles.dump")
    teacher.save("teacher.zip")
    loaded = tb.load_teacher("teacher.zip")
    assert loaded.space.rows == rows
    assert loaded.sample_batch(1)[0].row == rows[teacher.space.index(task)]


def test_lessons_and_difficulty_functions_see_the_row():
    pool = tb.read_pool(table("parquet", CHATS), item="prompt")
    teacher = tb.make_teacher("staged", pool, lessons=[{"data_source": "doubles"}, {}])
    assert {task["data_source"] for task in teacher.sample_batch(6)} == {"doubles"}
    knowledge = tb.Knowledge(difficulty=lambda task: -task["extra_info"]["index"])
    assert pool.index(tb.make_teacher("adarft", pool, knowledge=knowledge).sample_batch(1)[0]) == 11


def test_a_profiles_pool_holds_only_what_its_identity_covers():
    path = table("parquet", [{"item": "a", "answer": 1}])
    assert remembered_pool(path, None).rows is None
    assert remembered_pool(path, None).digest == tb.PoolSpace(["a"]).digest
