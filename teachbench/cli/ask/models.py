"""Language models that reply to one question at a time, at temperature 0."""

import json
import os
from functools import cached_property
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from teachbench.errors import InputError, require

KEY_VARIABLE = "TEACHBENCH_API_KEY"
"""Our own, so that a key that is set for one service never goes to another."""
_PATH = "/chat/completions"
_TIMEOUT_SECONDS = 600
_MOST_BYTES = 10_000_000


def _one_line(text: object) -> str:
    return " ".join("".join(x if x.isprintable() else " " for x in str(text)).split())[:300]


class LocalModel:
    """A Hugging Face model, by its name or its folder. It is loaded at the first question."""

    address = None

    def __init__(self, name: str) -> None:
        self.name, folder = name, Path(name).expanduser()
        is_path = name.startswith((".", "/", "~"))  # No name on the hub does.
        require(folder.is_dir() or not is_path, f"--model: there is no folder {name!r}")
        self._place = str(folder) if folder.is_dir() else name

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        try:
            from safetensors import SafetensorError
            from transformers import AutoModelForCausalLM, AutoTokenizer
        except ImportError:
            raise InputError(
                "a local model needs the extra llm: `pip install 'transformers>=5'`; "
                "or give --address"
            ) from None
        try:
            # A CPU is slow at the half precision that models are stored in.
            model = AutoModelForCausalLM.from_pretrained(
                self._place, dtype="float32", trust_remote_code=False
            )
            return AutoTokenizer.from_pretrained(self._place, trust_remote_code=False), model
        except (OSError, ValueError, SafetensorError) as error:
            raise InputError(f"cannot load the model {self.name!r}: {_one_line(error)}") from None

    def reply(self, question: str, most_tokens: int) -> str:
        tokenizer, model = self._loaded
        if is_chat := bool(tokenizer.chat_template):
            question = tokenizer.apply_chat_template(
                [{"role": "user", "content": question}],
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,  # It would use up the tokens.
            )
        given = tokenizer(question, add_special_tokens=not is_chat, return_tensors="pt")
        length = given["input_ids"].shape[1]
        needed, room = length + most_tokens, getattr(model.config, "max_position_embeddings", None)
        if room and needed > room:
            raise InputError(
                f"a question and its reply need {needed:,} tokens, and {self.name} holds {room:,}"
            )
        tokens = model.generate(
            given["input_ids"],
            attention_mask=given["attention_mask"],
            max_new_tokens=most_tokens,
            do_sample=False,
            repetition_penalty=1.0,  # Some models set one, and a right reply repeats the question.
        )
        return tokenizer.decode(tokens[0, length:], skip_special_tokens=True)


class _NoRedirects(HTTPRedirectHandler):
    """The questions and the key go to the address that the user named, and to no other."""

    def redirect_request(self, *arguments: Any) -> None:
        return None


def _endpoint(address: str) -> str:
    try:
        parts = urlsplit(address.strip())
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web = False
    require(is_web, "--address must be a URL such as http://HOST:PORT/v1")
    is_bare = "@" not in parts.netloc and not parts.query  # It is printed and stored.
    require(is_bare, f"--address takes no password or query; put a key in {KEY_VARIABLE}")
    path = parts.path.rstrip("/").removesuffix(_PATH)
    return f"{parts.scheme}://{parts.netloc}{path}{_PATH}"


class ServedModel:
    """A model behind an OpenAI-compatible address."""

    def __init__(self, name: str, address: str) -> None:
        self.name, self.address = name, _endpoint(address)
        self._key = key = os.environ.get(KEY_VARIABLE, "").strip()
        require(key.isascii() and key.isprintable(), f"{KEY_VARIABLE} must be one line of ASCII")

    def reply(self, question: str, most_tokens: int) -> str:
        """The server's own limit on tokens holds, since its model may think before it replies."""
        messages = [{"role": "user", "content": question}]
        answer = self._post({"model": self.name, "messages": messages, "temperature": 0})
        try:
            content = json.loads(answer)["choices"][0]["message"]["content"]
            if isinstance(content, str | None):  # A refusal has none.
                return content or ""
        except (ValueError, LookupError, TypeError, RecursionError):
            pass
        raise InputError(f"{self.address} gave no chat completion: {self._shown(answer)}")

    def _post(self, body: dict[str, Any]) -> bytes:
        headers = {"Content-Type": "application/json"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        request = Request(self.address, json.dumps(body).encode(), headers)
        try:
            try:
                response = build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_SECONDS)
            except HTTPError as refusal:
                response = refusal
            with response:
                answer = response.read(_MOST_BYTES)
        except (OSError, HTTPException, UnicodeError) as error:
            cause = _one_line(getattr(error, "reason", error))
            raise InputError(f"no answer from {self.address}: {cause}") from None
        if (status := response.status) != 200:
            hint = f"; the key is read from {KEY_VARIABLE}" if status in (401, 403) else ""
            said = self._shown(answer) or _one_line(response.reason)
            raise InputError(f"{self.address} answered {status}: {said}{hint}")
        return answer

    def _shown(self, answer: bytes) -> str:
        text = answer.decode(errors="replace")
        return _one_line(text.replace(self._key, "[key]") if self._key else text)
