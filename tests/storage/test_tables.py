"""Pools of prompts and code: the text arrives as written, or the file is refused by line."""

import csv
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import teachbench as tb
from teachbench.environments.maze import levels
from teachbench.storage.test_sets import read_test_set


def read(content, path=Path("pool.csv"), **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return tb.read_pool(path, **options)


@pytest.mark.parametrize(
    ("content", "items"),
    [
        ('item\n"# Sort a list"\n"#define N 3"\n', ["# Sort a list", "#define N 3"]),
        ("item,difficulty\n#define N,1\n# easy, so far\n# more,\nb,2\n", ["#define N", "b"]),
        ("item\ni++;\na, b\tc|d\n    pass\n", ["i++;", "a, b\tc|d", "    pass"]),
        ("item,difficulty\n7 − 2,−1\n", ["7 − 2"]),
        ('item , group\n a , x\n" b ", y\n', ["a", " b "]),
        ('item\r\n"a\r\nb"\r\n', ["a\nb"]),
        ('item\n"a\r\nb"\n', ["a\r\nb"]),
        ('item\n"item"\nx = +AOk- y\n~{<:~}\n', ["item", "x = +AOk- y", "~{<:~}"]),
        ("ITEM\ngroup;item\nx;a\n", ["a"]),
        ("# item, group\nitem\na, b\n", ["a, b"]),
        ("Item, the hard ones\nitem\na\n", ["a"]),
        ("item,solution\na,1\nitem,solution\nb,2\n", ["a", "b"]),
        ("item\n\x1b[31mError\x1b(B\x1b[m\n∑x²\n", ["\x1b[31mError\x1b(B\x1b[m", "∑x²"]),
        ("Problem set,3\nitem,difficulty\na,1\n", ["a"]),
        ("Version,2\nYear,2024\n\nitem,difficulty\na,1\n", ["a"]),
        ("2024\nitem\na\n", ["a"]),
        pytest.param(
            "item\n" + "a" * 130_000 + "\n" * 99_999 + "é", ["a" * 130_000, "é"], id="late"
        ),
    ],
)
def test_items_arrive_as_they_were_written(content, items):
    assert read(content).items == items


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('item\na\n"b\nc\n', "line 3: a quote is never closed"),
        ('item\n"Stop" he said\n', "line 2: a quote ends before its value"),
        ("item\na\n#define N\n", "line 3 begins with #"),
        ("item,group\na,x\n# easy, so far\n", "line 3 begins with #"),
        ("item,difficulty\na,1\n#define N,hard\n", "line 3: difficulty must be"),
        ("Item\nitem\na\n", "line 1 or line 2 could be the header"),
        ("item\na\nitem,group\nb\n", "line 1 or line 3 could be the header"),
        ("item\na\nitem\n", "line 3 could be an item or the header"),
        ("item\tdifficulty\na\t3\nb\t1.000\n", "line 3: 1.000 may be thousands"),
        ("item;difficulty\na;800\nb;1,500\n", "line 3: 1,500 may be thousands"),
        ("item,group\na, b,c\n", "line 2 has more values"),
        ("item,Difficulty (1-5)\na,1\n", "line 1: .* did you mean difficulty"),
        ("item,group\na,sums\nb,Sums\n", "line 3 has the group 'Sums', and line 2"),
        ("item,difficulty\na,1\nb,2\nTotal,3\n", "line 4 is the total"),
        ("a,1\nb,2\nitem,difficulty\nz,3\n", "line 1 could be a row above the header"),
        ("1\n2\nitem\nz\n", "line 1 could be a row above the header"),
        ("item,difficulty\na,easy\n#define N, hard\n", "line 3 begins with #"),
        ("item,difficulty\na,easy\nb,2\n", "line 2: difficulty must be a finite number"),
        ("item,difficulty\na,easy\nb,tricky\n", "'tricky' is no .* write numbers"),
        ("item,difficulty\na,hard\nb,advanced\n", "'hard' and 'advanced' have no known order"),
        ("item,difficulty\na,easy\nb,Level 2\n", "'easy' and 'Level 2' have no known order"),
        ("item\nGröße\n".encode("cp1252"), "line 2 is not UTF-8 text; save the file as UTF-8"),
        ("\ufeffitem\ncafé\n".encode() + "thé\n".encode("cp1252"), "line 3 is not UTF-8"),
        ("```csv\nitem\na\n```\n", "line 1 is a code fence"),
    ],
)
def test_an_ambiguous_pool_is_refused_by_line(content, cause):
    with pytest.raises(tb.InputError, match=cause):
        read(content)


def as_table(suffix, header, *rows):
    path = Path("table" + suffix)
    with path.open("w", newline="", encoding="utf-8") as file:
        if suffix == ".csv":
            csv.writer(file).writerows([header, *rows])
        else:
            file.writelines(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows)
    return path


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
@pytest.mark.parametrize(
    ("words", "numbers"),
    [
        (["hard", "Easy", "medium", "easy"], [3, 1, 2, 1]),
        (["VERY_HARD", "MEDIUM_HARD", "very easy"], [4, 2.5, 0]),
        (["Level 10", "Level 2"], [10, 2]),
    ],
)
def test_difficulties_in_words_keep_their_order(suffix, words, numbers):
    pool = tb.read_pool(as_table(suffix, ["item", "difficulty"], *enumerate(words)))
    assert pool.difficulties.tolist() == numbers
    assert tb.PoolSpace(pool.items, difficulties=words).difficulties.tolist() == numbers


def test_json_lines_may_not_mix_grades_and_numbers():
    with pytest.raises(tb.InputError, match="both numbers and words, such as 'easy'"):
        tb.read_pool(as_table(".jsonl", ["item", "difficulty"], ["a", 1], ["b", "easy"]))


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_features_are_in_the_order_of_their_numbers(suffix):
    numbers = [10, 2, 100, 0, 11, 1]
    path = as_table(suffix, ["item", *(f"feature_{n}" for n in numbers)], ["a", *numbers])
    assert tb.read_pool(path).features.tolist() == [sorted(numbers)]


MIXED = tb.BoxSpace(
    {
        "floor": tb.Choice("#00f", "wet sand", "glacé"),
        "poles": tb.Integer(1, 4),
        "mass": tb.LogUniform(0.01, 10),
        "size": tb.Choice(8, 0.5, 1, 2),
        "wind": tb.Choice(True, False),
        "difficulty": tb.Choice("hard", "easy"),
    }
)
ROWS = [["#00f", 4, 0.1, 0.5, False, "easy"], ["glacé", 1, 10, 2, True, "hard"]]


def values_in(path):
    """Return the file's real values, which must be the same as a pool and as a test set."""
    pooled = [list(MIXED.values(tb.Task(x)).values()) for x in tb.read_pool(path, MIXED).items]
    tested = [[task[name] for name in MIXED.names] for task in read_test_set(path, MIXED.names)]
    assert pooled == tested
    return pooled


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_a_file_holds_the_real_values_of_a_mixed_space(suffix):
    assert values_in(as_table(suffix, MIXED.names, *ROWS)) == ROWS


def test_real_values_are_read_as_a_spreadsheet_saves_them():
    lines = ["Set;3", ";".join(MIXED.names), "#00f;4;0,1;0,50;FALSE;Easy"]
    Path("a.csv").write_bytes("\n".join([*lines, "glace\u0301;1,0;1E1;2;TRUE;hard"]).encode())
    assert values_in(Path("a.csv")) == ROWS


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("floor", 1, "floor must be one of"),
        ("poles", 2.5, "poles must be a whole number"),
        ("mass", -1, "mass must be a finite number above 0"),
        ("size", 3, "size must be one of 8, 0.5, 1, 2"),
    ],
)
def test_a_coordinate_is_no_real_value(name, value, cause):
    row = dict(zip(MIXED.names, ROWS[1], strict=True)) | {name: value}
    path = as_table(".csv", MIXED.names, row.values())
    for reading in (lambda: tb.read_pool(path, MIXED), lambda: read_test_set(path, MIXED.names)):
        with pytest.raises(tb.InputError, match=f"line 2: {cause}"):
            reading()


def test_an_item_may_be_longer_than_the_csv_modules_limit():
    assert list(read("item\n" + "a" * 140_000 + "\nb\n").items) == ["a" * 140_000, "b"]


def test_json_lines_hold_text_conversations_and_lists_of_features():
    chat = [{"role": "user", "content": "hi"}]
    rows = [
        {"prompt": "a\u2028b", "features": list(range(11)), "group": "e\u0301", "answer": None},
        {"prompt": chat, "features": [1] * 11, "group": "é"},
    ]
    text = "\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    pool = read(text, Path("a.JSONL"), item="prompt")
    assert (pool.items, pool.groups) == (["a\u2028b", chat], ["é", "é"])
    assert pool.features[0].tolist() == list(range(11))
    assert read('"a"\n\n"b"\n', Path("a.jsonl")).items == ["a", "b"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"item": "b"', "not one whole JSON value"),
        ('{"prompt": "b"}', "lacks the column item"),
        ('{"item": "b", "item": "c"}', "twice"),
        ('{"item": "b"}', "its difficulty is empty"),
        ('{"item": "b", "difficulty": true}', "difficulty must be a finite number"),
        ("[1]", "must be an object"),
        pytest.param("[" * 100_000, "", id="deep"),
    ],
)
def test_a_bad_line_of_json_is_refused_by_line(line, cause):
    with pytest.raises(tb.InputError, match=f"line 2: .*{cause}"):
        read('{"item": "a", "difficulty": 1}\n' + line, Path("a.jsonl"))


def test_levels_are_read_in_utf_8_or_utf_16():
    for encoding in ("utf-8-sig", "utf-16", "utf-16-le"):
        Path("a.txt").write_bytes("#####\r\n#>.G#\r\n#####\r\n".encode(encoding))
        assert levels.to_text(levels.from_file("a.txt"), "/") == "#####/#>.G#/#####"


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


PIECES = [*"#\"',;|\t\n\r −-1.aя中", "\r\n", "\u2028", "item", "1.000", "```", "\U0001f600"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
pools = st.dictionaries(texts, st.integers(-99, 99).map(lambda n: n / 4), min_size=1, max_size=5)


def write_csv(path, pool, is_rated, encoding="utf-8", **style):
    with path.open("w", newline="", encoding=encoding) as file:
        file.write("item" + f"{style['delimiter']}difficulty" * is_rated + "\n")
        csv.writer(file, **style).writerows(row[: 1 + is_rated] for row in pool.items())
    return path


@given(pools, st.booleans(), st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-16"]))
def test_quoted_items_read_back_exactly(scratch, pool, is_rated, delimiter, encoding):
    style = {"delimiter": delimiter, "quoting": csv.QUOTE_NONNUMERIC}
    found = tb.read_pool(write_csv(scratch / "a.csv", pool, is_rated, encoding, **style))
    assert found.items == list(pool)
    assert not is_rated or found.difficulties.tolist() == list(pool.values())


@given(pools, st.booleans(), st.sampled_from(",;\t|"))
def test_items_quoted_only_at_need_read_back_or_are_refused(scratch, pool, is_rated, delimiter):
    pool = {item: number for item, number in pool.items() if item.strip()}  # Or the row is empty.
    with suppress(tb.InputError):
        path = write_csv(scratch / "a.csv", pool, is_rated, delimiter=delimiter)
        assert tb.read_pool(path).items == list(pool)


@given(
    st.lists(st.text(min_size=1) | texts, min_size=1, max_size=5, unique=True),
    st.booleans(),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_text_reads_back_from_json_lines(scratch, items, is_ascii, encoding):
    text = "".join(json.dumps({"item": item}, ensure_ascii=is_ascii) + "\n" for item in items)
    assert read(text.encode(encoding), scratch / "a.jsonl").items == items
