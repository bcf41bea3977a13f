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
        ("item\nсложить два числа\n".encode("cp1251"), ["сложить два числа"]),
        ("item\nGröße der Äpfel\n".encode("cp1252"), ["Größe der Äpfel"]),
        ("item\n二つの数を足す\n".encode("cp932"), ["二つの数を足す"]),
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
        ("```csv\nitem\na\n```\n", "line 1 is a code fence"),
    ],
)
def test_an_ambiguous_pool_is_refused_by_line(content, cause):
    with pytest.raises(tb.InputError, match=cause):
        read(content)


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
        ('{"item": "b"}', "difficulty must be a finite number"),
        ('{"item": "b", "difficulty": true}', "difficulty must be a finite number"),
        ("[1]", "must be an object"),
        pytest.param("[" * 100_000, "", id="deep"),
    ],
)
def test_a_bad_line_of_json_is_refused_by_line(line, cause):
    with pytest.raises(tb.InputError, match=f"line 2: .*{cause}"):
        read('{"item": "a", "difficulty": 1}\n' + line, Path("a.jsonl"))


def test_levels_are_read_in_any_encoding():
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


@given(st.lists(st.text(min_size=1) | texts, min_size=1, max_size=5, unique=True))
def test_any_text_reads_back_from_json_lines(scratch, items):
    text = "".join(json.dumps({"item": item}) + "\n" for item in items)
    assert read(text, scratch / "a.jsonl").items == items
