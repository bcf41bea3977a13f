"""Asking a language model for a table that a run reads: subgoals, or OMNI's."""

import csv
import io
from argparse import Namespace
from pathlib import Path

from teachbench.cli.ask.local import LocalModel
from teachbench.cli.ask.questionnaire import Questionnaire
from teachbench.cli.ask.served import ServedModel
from teachbench.cli.ask.transcript import Transcript
from teachbench.cli.printing import counted
from teachbench.errors import match_name, require
from teachbench.registry import import_object
from teachbench.storage import store

TOPICS = {
    "subgoals": "teachbench.cli.ask.subgoals:Subgoals",
    "interest": "teachbench.cli.ask.interest:Interest",
}


def ask(parsed: Namespace) -> None:
    out, name = Path(parsed.out).expanduser(), parsed.model.strip()
    require(name, "--model needs a model's name or folder")
    require(out.suffix.lower() == ".csv", f"--out must be a .csv file, not {parsed.out!r}")
    require(not out.exists(), f"{out} is there already; delete it, or choose another --out")
    make = import_object(TOPICS[match_name("topic", parsed.topic, TOPICS)])
    topic: Questionnaire = make(Path(parsed.pool).expanduser())
    address, proxy = parsed.address, parsed.proxy
    require(proxy is None or address is not None, "--proxy needs --address")
    model = LocalModel(name) if address is None else ServedModel(name, address, proxy)
    transcript = Transcript(out.with_suffix(".replies.jsonl"), model)
    replies = transcript.replies(topic.questions, topic.most_tokens)
    rows = [row | {"source": f"model-labelled by {name}"} for row in topic.rows(replies)]
    _write(out, rows)
    print(f"{out}: {counted(len(rows), 'row')}, model-labelled by {name}")
    print(f"{transcript.path}: its replies, {transcript.reused:,} of them from an earlier command")
    print(topic.summary(replies))
    if transcript.unfinished:
        print(
            f"the server cut {transcript.unfinished:,} of the replies short, so they are unreadable"
            f"\nto ask those again, raise its limit on tokens, delete {out} and repeat the command"
        )


def _write(path: Path, rows: list[dict[str, str]]) -> None:
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows(rows)
    with store.replacing(path) as file:
        file.write(text.getvalue().encode())
