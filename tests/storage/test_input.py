"""Files and values as people write them."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from benchmarks.support import PLUGINS, rows
from hypothesis import given
from hypothesis import strategies as st

import teachbench as tb
from teachbench.benchmarks.sweeps.plan import make_plan
from teachbench.benchmarks.sweeps.sweep_file import open_sweep
from teachbench.benchmarks.training.configure import configure
from teachbench.settings import convert, parse_count
from teachbench.storage import store
from teachbench.storage.test_sets import read_test_set

NAMES = ("height", "spacing")
CLEAN = "height,spacing\n0.5,6\n2.25,1.5\n"


def read(content, path=Path("tests.csv")):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(*task.params.tolist(), task.seed) for task in read_test_set(path, NAMES)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\nheight;spacing\n0,5;6\n2,25;1,5",
        "Spacing , HEIGHT\n6, 0.5\n1.5, 2.25\n",
        "Höhe, final\n,\n\nheight,spacing,\n0.5,6,\n,,\n\n2.25,1.5,\n\n",
        '"height","spacing"\n"0,5","6"\n"2,25","1,5"\n',
        "Trial,3,2024\nheight,spacing\n0.5,6\n2.25,1.5\n",
        "height,spacing\n0.5,6\n# hard, for later\n#3,3\n2.25,1.5\n",
        "# spacing, height\nheight,spacing\n0.500,6.000\n2.250,1.500\n",
        '# height;spacing\n0.500; "6" \n2.250;1.500\n',
        "id,height,spacing\n#1,0.5,6\n#2,2.25,1.5\n",
        ",task.height,task.spacing,notes\n0,5e-1,6,easy\n1,2.25,+1.5,\n",
    ],
)
def test_a_test_set_reads_the_same_however_it_was_saved(content):
    assert read(content) == [(0.5, 6, 0), (2.25, 1.5, 1)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no row names the columns"),
        ("0.5,6\n", "no row names the columns"),
        ("height,spacing\n", "no tasks"),
        ("height\n1\n", "lacks the column spacing"),
        ("height,spaceing\n1,2\n", "did you mean spacing"),
        ("height,spacing,width\n1,2,3\n", "unknown column 'width'"),
        ("height,spacing,height\n1,2,3\n", "twice"),
        ("height,spacing\n0,5,6\n", "line 2 has more values"),
        ("height,spacing\n1,2\n1,\n", "line 3: its spacing is empty"),
        ("height,spacing\nnan,2\n", "line 2: height must be a finite number"),
        ("height;spacing\n1,5;2.5\n", "one decimal mark"),
        ('height,spacing\n"1,234",2\n', "thousands"),
        ("height;spacing\n1.000;2\n", "line 2: 1.000 may be thousands"),
        ("height,spacing,seed\n1,2,1.000\n", "line 2: seed is 1.000, which may be thousands"),
        ("height,spacing,seed\n1,2,5\n1,3,\n", "line 3: its seed is empty"),
        ("height,spacing\n1,2\n#DIV/0!,3\n", "line 3: height must be a finite number"),
        ("id,height,spacing\n1,1,2\n# 2,1,3\n", "line 3 begins with #"),
        ("1,2\nheight,spacing\n1,2\n", "above the header"),
        ("height,spacing,group\n1,2,=A1\n", "formula"),
        (b"PK\3\4\x14\0\x9c", "line 1 is not UTF-8 text"),
        pytest.param(CLEAN + "1,2\n" * 10_000, "limit of 10,000 tasks", id="long"),
        pytest.param(" " * 5_000_001, "limit of 5,000,000 bytes", id="large"),
    ],
)
def test_a_doubtful_test_set_is_refused_with_the_cause(content, cause):
    with pytest.raises(tb.InputError, match=cause):
        read(content)


def test_a_run_is_known_by_its_test_tasks_and_not_by_their_file(tmp_path):
    def config(content, name):
        Path(name).write_text(content)
        return configure("baseline", "random", settings={"profile.test_set": name})

    clean = config(CLEAN, "a.csv")
    assert [task["height"] for task in clean.make_profile().test_tasks()] == [0.5, 2.25]
    assert config("spacing;height\n6;0,5\n1,5;2,25", "b.csv").name == clean.name
    assert config(CLEAN + "1,1\n", "a.csv").name != clean.name


TOML = """
profiles = ["toy"]
teachers = ["alp-gmm", "my.py:Bandit"]
knowledge = "no"
seeds = [3, 10]
steps = "2k"
[settings]
profile.cubes_per_dim = 4
"teacher.uniform_share" = 0.5
[grid.teacher]
fit_period = [100, 2e2]
"""
YAML = """
profiles: toy
Teachers: [ALP_GMM, my.py:Bandit]
knowledge: no
seeds: [3, 010]
steps: 2e3
settings:
  profile: {cubes_per_dim: 4}
  teacher.uniform-share: .5
grid:
  teacher.fit_period: [100, 200]
"""


def planned(name, content, **given):
    Path("study").mkdir(exist_ok=True)
    Path("study/my.py").write_text(Path(PLUGINS).read_text())
    Path("study", name).write_bytes(content.encode())
    return make_plan(open_sweep(f"study/{name}", **given)).runs


def test_toml_and_yaml_give_the_same_runs():
    runs = planned("a.toml", TOML)
    assert [(run.seed, run.teacher_settings.get("fit_period")) for run in runs] == [
        (seed, period) for seed in (3, 10) for period in (100, 200, None)
    ]
    assert (runs[0].steps, runs[0].profile_settings["cubes_per_dim"]) == (2000, 4)
    assert planned("a.yaml", YAML) == runs
    assert planned("b.TOML", "\ufeff" + TOML.replace("\n", "\r\n")) == runs


def test_flags_win_over_the_file():
    runs = planned("a.toml", TOML, settings={"teacher.fit-period": 50}, seeds=1)
    assert [run.teacher_settings.get("fit_period") for run in runs] == [50, None]


LAUGHS = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 30)}]\n" for n in range(1, 6)
)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.toml", "teacher = 'random'", "did you mean teachers"),
        ("a.toml", "steps = 2M", "not valid TOML.*line 1"),
        ("a.toml", "[settings]\nsteps = 2", "must start with teacher"),
        ("a.yaml", "seeds: 1\nseeds: 2", "line 2: seeds is given twice"),
        ("a.yaml", "seeds: [1\nsteps: 2", "line 2 is not valid YAML"),
        ("a.yaml", "profiles: toy\nseeds:", "seeds has no value"),
        ("a.yaml", "profiles: toy\nsteps: [1, 2]", "takes one value"),
        ("a.yaml", "grid: {teacher.capacity: 5}", "must be a list"),
        ("a.yaml", "", "must hold keys"),
        ("a.yaml", "profiles: toy\nsteps: 100.000", "may be thousands; write 100 or 100k"),
        ("a.toml", "profiles = 'toy'\nsteps = 100.000", "may be thousands"),
        ("a.json", "{}", "ends in .toml"),
        ("a.yaml", "a: &a [*a]", "recursive"),
        pytest.param("a.yaml", LAUGHS, "more than 100,000 values", id="aliases"),
        pytest.param("a.yaml", "a: " + "[" * 3000 + "]" * 3000, "nests deeper", id="deep yaml"),
        pytest.param("a.toml", "a = " + "[" * 3000 + "]" * 3000, "nests deeper", id="deep toml"),
        pytest.param("a.toml", "#" * 100_001, "limit of 100,000 bytes", id="large"),
    ],
)
def test_a_bad_sweep_file_is_refused_with_the_cause(name, content, cause):
    with pytest.raises(tb.InputError, match=cause):
        planned(name, content.replace("[settings]", "suite = 'toy'\n[settings]"))


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


finite = st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(st.tuples(finite, finite), min_size=1, max_size=5), st.booleans())
def test_any_numbers_read_back_exactly(scratch, points, continental):
    text = "height,spacing\n" + "".join(f"{height!r},{spacing!r}\n" for height, spacing in points)
    text = text.replace(",", ";").replace(".", ",") if continental else text
    assert [task[:2] for task in read(text, scratch / "a.csv")] == points


@given(st.text('hx,;\t"\n\r .-e01#', max_size=30), st.sampled_from(["", CLEAN]))
def test_no_text_crashes_the_reader_of_test_sets(scratch, text, start):
    with suppress(tb.InputError):
        assert np.isfinite(read(start + text, scratch / "a.csv")).all()


words = st.sampled_from(
    ["toy", "random", "1", "-1", "2M", "no", "teacher.capacity", "teacher", "''"]
)
fragments = st.recursive(
    words,
    lambda inner: (
        inner.map("[{}]".format) | st.tuples(words, inner).map("{{{0[0]}: {0[1]}}}".format)
    ),
    max_leaves=3,
)
keys = ["suite", "tier", "students", "knowledge", "seeds", "steps", "engine", "settings", "grid"]


@given(st.dictionaries(st.sampled_from(keys), fragments, max_size=2))
def test_no_shape_of_value_crashes_a_sweep_file(scratch, values):
    lines = [f"{key}: {value}" for key, value in values.items()]
    (scratch / "a.yaml").write_text("\n".join(["profiles: toy", "teachers: riac", *lines]))
    with suppress(tb.InputError):
        assert make_plan(open_sweep(scratch / "a.yaml")).runs


@given(st.integers(0, 10**15))
def test_counts_read_back_in_every_spelling(number):
    assert parse_count(f"{number:_}", "n") == parse_count(f"{number}e0", "n") == number
    assert parse_count(f"{number // 1000}.{number % 1000:03}k", "n") == number


@given(st.text(), st.sampled_from([int, float, bool, Literal["a"], tuple[int, ...], int | None]))
def test_any_text_is_converted_or_refused_in_one_line(text, kind):
    try:
        value = convert(text, kind, "x")
    except tb.InputError as error:
        assert "\n" not in str(error)
    else:
        assert convert(value, kind, "x") == value


bounds = st.tuples(st.floats(-1e6, 1e6), st.floats(-1e6, 1e6)).map(sorted)


@given(st.dictionaries(st.text(min_size=1), bounds, min_size=1, max_size=4), st.integers(0, 99))
def test_a_box_holds_its_samples_mutations_and_clipped_tasks(named, seed):
    space, rng = tb.BoxSpace(named), np.random.default_rng(seed)
    task = space.sample(rng)
    far = space.task(rng.normal(0, 1e7, space.dims), rng)
    assert all(each in space for each in (task, far, space.mutate(far, rng)))


@given(
    st.lists(st.tuples(finite, st.text(st.characters(codec="utf-8", exclude_characters="\0")))),
    st.integers(0, 5),
)
def test_rows_read_back_and_those_after_a_commit_are_cut_off(scratch, pairs, kept):
    def write(writer, some):
        for number, text in some:
            writer.add_row(store.EPISODES, {"return": number, "text": text})
        return writer.commit()

    writer = store.RunWriter(scratch)
    sizes = write(writer, pairs[:kept])
    write(writer, [(0.0, "lost")])
    write(store.RunWriter(scratch, sizes), [*pairs[kept:], (1.0, "last")])
    assert [(float(row["return"]), row["text"]) for row in rows(scratch)] == [*pairs, (1.0, "last")]
