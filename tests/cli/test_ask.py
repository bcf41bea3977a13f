"""`teachbench ask`, with a scripted server on this machine in the model's place."""

import csv
import json
import os
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import permutations
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from benchmarks.support import rows

from teachbench.benchmarks.sweeps.preflight import check_parts
from teachbench.benchmarks.training.configure import configure
from teachbench.cli import BAD_INPUT, main
from teachbench.cli.ask.interest import read_verdict
from teachbench.cli.ask.local import LocalModel
from teachbench.cli.ask.subgoals import read_reply
from teachbench.environments.maze import levels
from teachbench.environments.maze.subgoal_files import read_subgoals, to_text
from teachbench.storage.interest_tables import read_boring_pairs
from teachbench.storage.pool_files import read_pool

LEVELS = {"walk": "K>D.G", "stroll": "G.D<K", "swim, fast": ">KD.DG"}
RIGHT = "Subgoals: (1, 1), (3, 1), (5, 1)"


def completion(content, **more):
    return 200, json.dumps({"choices": [{"message": {"content": content}, **more}]})


class Scripted(BaseHTTPRequestHandler):
    """Its server's `script` holds replies, or tuples of a status, a body and perhaps a reason."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.heard.append((self.path, self.headers["Authorization"], body))
        self.server.headers.append(str(self.headers))
        if not isinstance(answer := self.server.script.pop(0), tuple):
            answer = completion(answer)
        self.send_response(answer[0], *answer[2:])
        self.send_header("Retry-After-Ms", "1")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(answer[1].encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TEACHBENCH_API_KEY", raising=False)
    for number, text in enumerate(LEVELS.values()):
        (tmp_path / f"{number}.txt").write_text(text)
    lines = (f'{number}.txt,"{group}"\n' for number, group in enumerate(LEVELS))
    (tmp_path / "pool.csv").write_text("item,group\n" + "".join(lines))
    return tmp_path


def serve():
    with HTTPServer(("127.0.0.1", 0), Scripted) as made:
        made.heard, made.headers, made.script = [], [], []
        made.address = f"http://127.0.0.1:{made.server_port}/v1"
        threading.Thread(target=made.serve_forever, args=(0.01,), daemon=True).start()
        yield made
        made.shutdown()


server = pytest.fixture(serve, name="server")
stranger = pytest.fixture(serve, name="stranger")


def ask(topic, address, **flags):
    flags = {"pool": "pool.csv", "model": "tiny", "address": address, "out": "out.csv"} | flags
    return main(["ask", topic, *(f"--{x}={flags[x]}" for x in flags if flags[x] is not None)])


def test_subgoals_are_stored_as_the_model_gave_them(server, folder, capsys):
    server.script = [f"<think>(2, 1)?</think>{RIGHT}", "(5, 1), then (1, 1)", None]
    assert ask("subgoals", server.address) == 0
    assert list(read_subgoals(folder / "out.csv").values()) == [[8, 10, 12], [12, 8], []]
    table = rows(folder, "out.csv")
    assert [row["notes"] for row in table] == ["", "", "unreadable"]
    assert {row["source"] for row in table} == {"model-labelled by tiny"}
    printed = capsys.readouterr().out
    assert "unreadable: 1 of 3 levels" in printed
    assert "in the solver's place: 40.0% of 10; chance 30.0%" in printed
    assert "lists that are the solver's: 33.3% of 3; chance 12.5%" in printed  # Of 6, 6 and 24.
    settings = {"profile.pool": "pool.csv", "student.subgoals": "out.csv"}
    check_parts([configure("maze-keys", "random", settings=settings)])


def test_a_question_has_the_level_and_not_its_solution(server):
    server.script = [""] * 3
    ask("subgoals", server.address + "/chat/completions/")
    path, key, body = server.heard[1]
    assert (path, key) == ("/v1/chat/completions", None)
    assert (body["model"], body["temperature"]) == ("tiny", 0)
    question = body["messages"][0]["content"]
    assert "#G.D<K#" in question
    assert "- the goal at (1, 1)\n- a locked door at (3, 1)\n- the key at (5, 1)" in question


def test_omni_takes_the_table_and_what_is_unreadable_is_interesting(server, folder, capsys):
    server.script = ["stroll: boring\nswim, fast: interesting", "1. **Walk**: Boring", "No idea."]
    assert ask("interest", server.address) == 0
    assert read_boring_pairs(folder / "out.csv", LEVELS) == [("stroll", "walk"), ("walk", "stroll")]
    assert "6 pairs: 2 boring, 1 interesting, 3 unreadable" in capsys.readouterr().out
    settings = {"profile.pool": "pool.csv", "teacher.table": "out.csv"}
    check_parts([configure("maze-keys", "omni", settings=settings)])


@pytest.mark.parametrize(
    "groups",
    [
        ["1", "01", "1.50", "-2"],
        ["Total", "# loops", 'say "no"', "a;b", "x, y"],
        ["mastered", "task", "true", "none", "NA"],
        ["größer", "足し算", "C++", "(a|b)*", "$5"],
        ["=1+1", "'=1+1", "''=1+1", "+A1", "@SUM(A1)", "-x", "'tis"],
    ],
    ids=str,
)
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_the_table_spells_groups_as_the_pool_does(groups, suffix, server, folder):
    items = [{"item": f"item {number}", "group": group} for number, group in enumerate(groups)]
    with (pool := folder / f"named.{suffix}").open("w", encoding="utf-8", newline="") as file:
        if suffix == "csv":
            csv.writer(file).writerows([items[0], *map(dict.values, items)])
        else:
            file.writelines(json.dumps(item) + "\n" for item in items)
    server.script = ["\n".join(f"- {group}: boring" for group in groups)] * len(groups)
    assert ask("interest", server.address, pool=pool) == 0
    pairs = read_boring_pairs(folder / "out.csv", read_pool(pool).groups)
    assert pairs == sorted(permutations(groups, 2))
    cells = (folder / "out.csv").read_text(encoding="utf-8").splitlines()
    assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(cells) for cell in row)


def test_one_name_is_not_taken_for_another():
    reply = "C: interesting\n-1: boring\n1: interesting\n#C: boring\nadd: two: boring"
    verdicts = [read_verdict(reply, task) for task in ("C", "-1", "1", "#C", "add", "add: two")]
    assert verdicts == [True, False, True, False, None, False]


def test_a_name_is_found_whatever_its_spaces():
    assert read_verdict("fell a tree: boring", "fell\N{NO-BREAK SPACE}a  tree") is False


def test_a_table_that_changes_nothing_says_so(server, folder, capsys):
    (folder / "pool.jsonl").write_text('{"prompt": ["a"], "group": 1}\n{"group": "b"}\n')
    server.script = [""] * 2
    assert ask("interest", server.address, pool="pool.jsonl") == 0
    assert "the same as learning-progress" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Subgoals: key (1,1) -> door [3, 1] -> x=5, y=1", "x1y1 x3y1 x5y1"),
        ("I start at (2, 1).\n**Subgoals**: x3y1, (x: 1, y: 1)", "x3y1 x1y1"),
        ("Subgoals: (1, 1), (3, 1)\nFrom (2, 1), the key at (1, 1) comes first.", "x1y1 x3y1"),
        ("Subgoals:\n- (1, 1)\n\n- (3, 1)", "x1y1 x3y1"),
        ("1. (5, 1)\n2. (0, 0)", "x5y1 x0y0"),
        ("Subgoals: (1, 1), (7, 1)", "none"),
        ("Subgoals: (1, 1), (-1, 1)", "none"),
        ("Subgoals: key, door, goal", "none"),
    ],
)
def test_cells_are_read_from_a_reply(reply, expected):
    grid = levels.from_text(LEVELS["walk"])
    assert to_text(read_reply(reply, grid), grid) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("- add: interesting, since it is new", True),
        ('"Add" is boring.', False),
        ("add - not interesting", False),
        ("| add | uninteresting |", False),
        ("add fractions: boring\nadd: interesting", True),
        ("re-add: boring", None),
        ("add: interesting or boring", None),
        ("add: boring\nadd: interesting", None),
        ("add:\nboring things: interesting", None),
    ],
)
def test_a_verdict_is_read_from_the_tasks_own_line(reply, expected):
    assert read_verdict(reply, "add") is expected


def test_after_a_failure_the_same_command_asks_only_the_rest(server, folder):
    server.script = [(429, "slow down"), RIGHT, *[(429, "slow down")] * 3]
    assert ask("subgoals", server.address) == BAD_INPUT
    assert not (folder / "out.csv").exists()
    with (folder / "out.replies.jsonl").open("a") as file:
        file.write('{"model": "ti')
    server.script = ["(3, 1)", "(3, 1)"]
    assert ask("subgoals", server.address) == 0
    assert list(read_subgoals(folder / "out.csv").values()) == [[8, 10, 12], [10], [11]]
    (folder / "out.csv").unlink()
    assert (ask("subgoals", server.address), len(server.heard)) == (0, 7)
    (folder / "out.csv").unlink()
    server.script = [""] * 3
    assert (ask("subgoals", server.address, model="other"), len(server.heard)) == (0, 10)


def test_only_our_own_key_is_sent_and_it_is_never_shown(server, folder, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", "another")
    server.script = [RIGHT, (401, "who?"), RIGHT, (401, "made-up is wrong")]
    ask("subgoals", server.address)
    assert "TEACHBENCH_API_KEY" in capsys.readouterr().err
    monkeypatch.setenv("TEACHBENCH_API_KEY", "made-up")
    ask("subgoals", server.address)
    assert [key for _, key, _ in server.heard] == [None] * 2 + ["Bearer made-up"] * 2
    assert "made-up" not in capsys.readouterr().err + (folder / "out.replies.jsonl").read_text()


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((404, '{"error":\n"no such model"}'), 'answered 404: {"error": "no such model"}'),
        ((302, ""), "answered 302: Found"),
        ((307, ""), "answered 307"),
        ((400, "no such role"), "answered 400: no such role"),
        ((200, '{"error": "busy"}'), "busy"),
        ((200, "<html>"), "gave no chat completion: <html>"),
        ((200, '{"choices": []}'), "gave no chat completion"),
        (["parts"], "gave no chat completion"),
    ],
)
def test_a_servers_fault_is_one_line(answer, message, server, capsys):
    server.script = [answer]
    assert ask("subgoals", server.address) == BAD_INPUT
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert len(server.heard) == 1


def test_a_server_that_is_not_listening_is_named(capsys, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # Between the client's attempts.
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{held.getsockname()[1]}"
        assert ask("subgoals", address) == BAD_INPUT
    assert f"no answer from {address}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("topic", "flags", "message"),
    [
        ("subgoal", {}, "did you mean subgoals?"),
        ("subgoals", {"address": "127.0.0.1:{port}/v1"}, "must be a URL"),
        ("subgoals", {"address": ""}, "must be a URL"),
        ("subgoals", {"address": "http://me:pw@127.0.0.1:{port}"}, "takes no password"),
        ("subgoals", {"address": "http://127.0.0.1:{port}/\x01/v1"}, "is no URL"),
        ("subgoals", {"proxy": "127.0.0.1:{port}"}, "--proxy must be a URL"),
        ("subgoals", {"out": "pool.csv"}, "is there already"),
        ("subgoals", {"out": "out.jsonl"}, "must be a .csv file"),
        ("subgoals", {"model": " "}, "--model needs"),
        ("subgoals", {"pool": "open.csv"}, "item 1 leaves its start or goal open"),
        ("interest", {"pool": "open.csv"}, "group"),
        ("interest", {"pool": "alone.csv"}, "has one group"),
        ("interest", {"pool": "gap.csv"}, "line 3: its group is empty"),
    ],
)
def test_bad_input_is_refused_before_any_question(topic, flags, message, server, folder, capsys):
    files = {"open.txt": "s.G", "open.csv": "item\nopen.txt", "alone.csv": "item,group\na,x\nb,x"}
    for name, text in (files | {"gap.csv": "item,group\na,x\nb,\nc,y"}).items():
        (folder / name).write_text(text)
    flags = {name: value.format(port=server.server_port) for name, value in flags.items()}
    assert ask(topic, **{"address": server.address} | flags) == BAD_INPUT
    assert message in capsys.readouterr().err
    assert not server.heard


def test_the_environment_adds_nothing_and_diverts_nothing(server, stranger, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: private\nX-Team: private")
    for name in ("OPENAI_BASE_URL", "http_proxy", "all_proxy"):
        monkeypatch.setenv(name, stranger.address)
    monkeypatch.setenv("no_proxy", "example.invalid")
    server.script = [RIGHT] * 3
    assert ask("subgoals", server.address) == 0
    assert "private" not in "".join(server.headers)
    assert not stranger.heard
    assert os.environ["OPENAI_API_KEY"] == "private"


def test_a_proxy_is_used_when_it_is_named(server, stranger):
    stranger.script = [RIGHT] * 3
    assert ask("subgoals", server.address, proxy=stranger.address.removesuffix("/v1")) == 0
    assert {path for path, *_ in stranger.heard} == {f"{server.address}/chat/completions"}


KEY = 'made/up+"SECRET'


@pytest.mark.parametrize(
    "answer",
    [
        (401, "", f"Bad key {KEY}"),
        (401, json.dumps({"error": KEY}).replace("/", "\\/").replace("+", "\\u002B")),
        (401, json.dumps({"upstream": json.dumps(KEY)})),
        (401, f"see /login?key={quote(KEY, safe='')}"),
        (401, "." * 288 + KEY),
        (200, f"<p>{KEY}</p>".replace("/", "&#x2F;").replace('"', "&#34;")),
        completion("", error={"message": KEY}),
        completion(f"Invalid key {KEY}"),
        completion(f"Invalid key {KEY}", finish_reason="length"),
    ],
)
def test_an_echoed_key_is_neither_shown_nor_stored(answer, server, folder, monkeypatch, capsys):
    monkeypatch.setenv("TEACHBENCH_API_KEY", KEY)
    server.script = [answer] * 3
    ask("subgoals", server.address)
    seen = "".join([*capsys.readouterr(), *(file.read_text() for file in folder.glob("out.*"))])
    assert "[key]" in seen
    assert "SEC" not in seen


def test_a_stand_in_key_changes_no_answer(server, folder, monkeypatch):
    monkeypatch.setenv("TEACHBENCH_API_KEY", "1")
    server.script = [RIGHT] * 3
    assert ask("subgoals", server.address) == 0
    assert rows(folder, "out.csv")[0]["subgoals"] == "x1y1 x3y1 x5y1"


def test_a_model_that_refuses_a_temperature_is_asked_without(server):
    server.script = [(400, '{"error": {"param": "temperature"}}'), *[RIGHT] * 3]
    assert ask("subgoals", server.address) == 0
    assert ["temperature" in body for *_, body in server.heard] == [True, False, False, False]
    server.script = [(400, "temperature")] * 2
    assert ask("subgoals", server.address, out="other.csv") == BAD_INPUT


@pytest.mark.parametrize("fault", [{"finish_reason": "error"}, {"error": {"code": 502}}])
def test_a_providers_failure_is_no_reply(fault, server, folder, capsys):
    server.script = [completion("Subgoals: (1, 1)", **fault)]
    assert ask("subgoals", server.address) == BAD_INPUT
    assert "failed" in capsys.readouterr().err
    assert not list(folder.glob("out.*"))


def test_unfinished_and_empty_replies_are_not_read_and_are_asked_again(server, folder, capsys):
    server.script = [completion("The agent is at (2, 1). So", finish_reason="length"), "", RIGHT]
    assert ask("subgoals", server.address) == 0
    assert [row["notes"] for row in rows(folder, "out.csv")] == ["unreadable", "unreadable", ""]
    assert "cut 1 of the replies short" in capsys.readouterr().out
    assert "The agent is at (2, 1). So" in (folder / "out.replies.jsonl").read_text()
    (folder / "out.csv").unlink()
    server.script = [f"The agent is at (2, 1).</think>{RIGHT}"] * 2
    assert ask("subgoals", server.address) == 0
    assert {row["subgoals"] for row in rows(folder, "out.csv")} == {"x1y1 x3y1 x5y1"}


def test_a_local_model_that_always_thinks_is_refused(monkeypatch, capsys):
    template = SimpleNamespace(chat_template="?", apply_chat_template=lambda *_, **__: "<think>\n")
    monkeypatch.setattr(LocalModel, "_loaded", (template, None))
    assert ask("subgoals", None) == BAD_INPUT
    assert "always thinks first" in capsys.readouterr().err


def test_without_the_extra_a_served_model_says_what_to_install(server, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "openai", None)
    assert ask("subgoals", server.address) == BAD_INPUT
    assert "pip install 'openai" in capsys.readouterr().err


def test_without_the_extra_a_local_model_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert ask("subgoals", None) == BAD_INPUT
    assert "needs the extra llm" in capsys.readouterr().err


def test_a_mistyped_folder_is_not_looked_for_on_the_hub(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert ask("subgoals", None, model="./tiny") == BAD_INPUT
    assert "there is no folder './tiny'" in capsys.readouterr().err


def test_a_local_model_is_read_from_a_folder(folder, capsys):
    transformers = pytest.importorskip("transformers", reason="it needs the extra llm")
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = Tokenizer(models.WordLevel({"(3,1)": 0, "?": 1}, unk_token="?"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    for name, room in {"wide": 512, "narrow": 64}.items():
        sizes = {"vocab_size": 2, "n_positions": room, "n_embd": 4, "n_layer": 1, "n_head": 1}
        config = transformers.GPT2Config(**sizes, bos_token_id=None, eos_token_id=None)
        model = transformers.GPT2LMHeadModel(config)
        model.lm_head.weight.data.zero_()  # So it always says its first word.
        model.save_pretrained(name)
        transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(name)
    assert ask("subgoals", None, model="narrow") == BAD_INPUT
    assert "narrow holds 64" in capsys.readouterr().err
    assert ask("subgoals", None, model="wide") == 0
    assert {row["subgoals"] for row in rows(folder, "out.csv")} == {" ".join(["x3y1"] * 96)}
    weights = folder / "narrow/model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-10])
    assert ask("subgoals", None, model="narrow", out="cut.csv") == BAD_INPUT
    assert "cannot load the model 'narrow'" in capsys.readouterr().err
