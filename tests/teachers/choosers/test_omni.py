"""OMNI's table: its rule, its file, and its part in a run."""

from dataclasses import replace
from pathlib import Path

import pytest
from benchmarks.training.test_resume import SMALL, finish
from teachers.pool.pupils import LINE, Prober, teach

import teachbench as tb
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.storage.interest_tables import read_boring_pairs

GROUPS = ["low", "#2, middling", "très haut"]
POOL = tb.PoolSpace(range(3), groups=GROUPS)
TABLE = 'mastered,task,interesting\nlow,"#2, middling",no\n"#2, middling",très haut,no\n'
PAIRS = [("#2, middling", "très haut"), ("low", "#2, middling")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(TABLE)
    rows = [f'{height},6,"{group}"\n' for height, group in enumerate(GROUPS)]
    write("height,spacing,group\n" + "".join(rows), "pool.csv")


def write(text, name="table.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return Path(name)


def run_with(table, **options):
    settings = {"profile.pool": "pool.csv", "teacher.table": table}
    return configure("baseline", "omni", settings=settings, **options)


@pytest.mark.parametrize(
    ("rates", "boring"), [((1, 0.75, 0.5), {1}), ((0.75, 1, 0.5), {2}), ((0.25, 0.5, 0.75), set())]
)
def test_only_an_interesting_group_that_is_done_better_makes_another_boring(rates, boring):
    teacher = tb.make_teacher("omni", POOL, table="table.csv")
    wins = [iter([attempt < 4 * rate for attempt in range(4)]) for rate in rates]
    teacher.services = Prober(lambda task: next(wins[task.params]))
    assert {0, 1, 2} - {teacher.sample().params for _ in range(40)} == boring


@pytest.mark.parametrize(
    ("text", "name", "encoding"),
    [
        (TABLE + "low,très haut,yes\nlow,low,TRUE\n", "t.csv", "utf-8-sig"),
        (
            "From a model\r\n\r\nTask;Interesting;Mastered\r\n#2, middling;0;Low \r\n"
            "tre\u0300s haut;False;#2, middling\r\n",
            "t.csv",
            "utf-16",
        ),
        (
            'mastered,task,interesting,model,answer\nlow,"#2, middling",No,m,"No.\n# task"\n'
            '"#2, middling",très haut,no,m,\n',
            "t.csv",
            "utf-8",
        ),
        (
            '{"mastered": "low", "task": "#2, middling", "interesting": false}\n'
            '{"mastered": "#2, middling", "task": "très haut", "interesting": 0}\n',
            "t.jsonl",
            "utf-8",
        ),
    ],
)
def test_a_table_reads_and_names_a_run_alike_in_every_style(text, name, encoding):
    assert read_boring_pairs(write(text, name, encoding), GROUPS) == PAIRS
    assert run_with(name).name == run_with("table.csv").name


def test_another_verdict_is_another_run():
    before = run_with("table.csv").name
    write(TABLE + "low,très haut,no\n")
    assert run_with("table.csv").name != before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE + "lwo,low,no\n", "table.csv: line 4: unknown group 'lwo'; did you mean low?"),
        (TABLE + "low,flying,yes\n", "line 4: unknown group 'flying'; choose from"),
        (TABLE + "low,low,perhaps\n", "line 4: interesting must be true or false"),
        (TABLE + "low,low,\n", "line 4: its interesting is empty"),
        (TABLE + 'Low,"#2, middling",yes\n', "line 4: it contradicts line 2"),
        ("mastered,task\nlow,low\n", "lacks the column interesting"),
    ],
)
def test_a_bad_table_is_refused_before_a_run_and_outside_one(text, cause):
    write(text)
    with pytest.raises(tb.InputError, match=cause):
        run_with("table.csv")
    with pytest.raises(tb.InputError, match=cause):
        tb.make_teacher("omni", POOL, table="table.csv")


def test_it_needs_a_table_and_groups():
    for settings in ({"profile.pool": "pool.csv"}, {"teacher.table": "table.csv"}):
        with pytest.raises(Refusal, match=r"needs teacher\.table, and a pool with the groups"):
            configure("baseline", "omni", settings=settings)
    with pytest.raises(tb.InputError, match="omni needs table"):
        tb.make_teacher("omni", POOL).sample()
    with pytest.raises(tb.InputError, match="needs a pool that has them"):
        tb.make_teacher("omni", LINE, table="table.csv")


def test_a_saved_teacher_needs_the_file_no_more():
    teacher = tb.make_teacher("omni", POOL, table="table.csv", horizon=200)
    teacher.save("omni.zip")
    Path("table.csv").unlink()
    loaded = tb.load_teacher("omni.zip")
    assert teach(loaded, 100, lambda task: 1) == teach(teacher, 100, lambda task: 1)


def test_a_resumed_run_is_identical(tmp_path):
    config = replace(run_with("table.csv", defaults=SMALL), steps=4000, evaluations=1, smoke=True)
    whole = finish(config, tmp_path / "whole")
    assert finish(config, tmp_path / "broken", breaks=(0.3, 0.6)) == whole
