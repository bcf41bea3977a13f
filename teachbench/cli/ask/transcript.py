"""Each question with the model's own reply, kept as it arrives so that none is paid for twice."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from teachbench.cli.ask.models import LocalModel, ServedModel


class Transcript:
    def __init__(self, path: Path, model: LocalModel | ServedModel) -> None:
        self.path, self.model, self.reused = path, model, 0
        self.speaker = {"model": model.name, "address": model.address}

    def replies(self, questions: Sequence[str], most_tokens: int) -> list[str]:
        """The final part of each, without any thinking."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        stored = self.path.read_bytes() if self.path.exists() else b""
        known = self._earlier(stored)
        self.reused = sum(question in known for question in questions)
        gap = "\n" if stored and not stored.endswith(b"\n") else ""
        new = [question for question in dict.fromkeys(questions) if question not in known]
        for question in tqdm(new, unit="question", leave=False, disable=None):
            known[question] = reply = self.model.reply(question, most_tokens)
            entry = json.dumps(self.speaker | {"question": question, "reply": reply})
            with self.path.open("a") as file:
                file.write(f"{gap}{entry}\n")
            gap = ""
        return [_conclusion(known[question]) for question in questions]

    def _earlier(self, stored: bytes) -> dict[str, str]:
        known = {}
        for line in stored.splitlines():
            with suppress(ValueError, LookupError, TypeError):  # A line cut short is asked again.
                entry = json.loads(line)
                if all(entry[key] == value for key, value in self.speaker.items()):
                    known[entry["question"]] = str(entry["reply"])
        return known


def _conclusion(reply: str) -> str:
    return reply.rpartition("</think>")[2].partition("<think>")[0]
