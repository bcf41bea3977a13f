"""Each question with the model's own reply, kept as it arrives so that none is paid for twice."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from teachbench.cli.ask.models import Model


class Transcript:
    def __init__(self, path: Path, model: Model) -> None:
        self.path, self.model = path, model
        self.reused = self.unfinished = 0
        self.speaker = {"model": model.name, "address": model.address}

    def replies(self, questions: Sequence[str], most_tokens: int) -> list[str]:
        """Return each reply without its thinking. One that was cut short is empty."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        stored = self.path.read_bytes() if self.path.exists() else b""
        known = self._earlier(stored)
        self.reused = sum(question in known for question in questions)
        gap = "\n" if stored and not stored.endswith(b"\n") else ""
        new = [question for question in dict.fromkeys(questions) if question not in known]
        for question in tqdm(new, unit="question", leave=False, disable=None):
            text, is_finished = self.model.reply(question, most_tokens)
            # Thinking that is cut short may have no tag, so it cannot be told from an answer.
            known[question] = text if is_finished else ""
            self.unfinished += not is_finished
            said = {"reply" if is_finished else "unfinished": text}
            entry = json.dumps(self.speaker | {"question": question} | said)
            with self.path.open("a") as file:
                file.write(f"{gap}{entry}\n")
            gap = ""
        return [_conclusion(known[question]) for question in questions]

    def _earlier(self, stored: bytes) -> dict[str, str]:
        """Return the stored replies, but for those that are empty, unfinished or damaged."""
        known = {}
        for line in stored.splitlines():
            with suppress(ValueError, LookupError, TypeError):
                entry = json.loads(line)
                if entry["reply"] and all(entry[key] == x for key, x in self.speaker.items()):
                    known[entry["question"]] = str(entry["reply"])
        return known


def _conclusion(reply: str) -> str:
    return reply.rpartition("</think>")[2].partition("<think>")[0]
