"""A language model behind an OpenAI-compatible address."""

import json
import os
import re
from typing import Any
from urllib.parse import SplitResult, urlsplit

from teachbench.cli.ask.models import Reply, one_line
from teachbench.errors import InputError, require
from teachbench.variables import hidden_variables

KEY_VARIABLE = "TEACHBENCH_API_KEY"
"""Our own variable, so that a key that is set for one service never goes to another."""
_PATH = "/chat/completions"
# Values of `finish_reason`. Services have more words for a normal end than for these.
_FAILED = ("error", "abort", "insufficient_system_resource")
_CUT_SHORT = ("length", "model_length", "max_tokens", "content_filter")


def _split(url: str, flag: str) -> SplitResult:
    try:
        parts = urlsplit(url.strip())
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web = False
    require(is_web, f"{flag} must be a URL that begins as http://HOST:PORT does")
    return parts


def _base_url(address: str) -> str:
    parts = _split(address, "--address")
    is_bare = "@" not in parts.netloc and not parts.query  # It is printed and stored.
    require(is_bare, f"--address takes no password or query; put a key in {KEY_VARIABLE}")
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix(_PATH)}"


# The client would send OpenAI's keys, organisation and extra headers to any service.
@hidden_variables("OPENAI_.*")
def _client(base_url: str, key: str, proxy: str | None) -> Any:
    try:
        import openai
    except ImportError:
        raise InputError("--address needs the extra openai: `pip install 'openai>=3.77'`") from None
    from httpx2 import HTTPTransport, InvalidURL

    try:
        # With a transport of its own, it ignores the environment's proxies but not SSL_CERT_FILE.
        transport = HTTPTransport(proxy=proxy)
        http = openai.DefaultHttpxClient(follow_redirects=False, transport=transport)
        return openai.OpenAI(base_url=base_url, api_key=key or "unsent", http_client=http)
    except InvalidURL as error:
        raise InputError(f"--address or --proxy is no URL: {one_line(error)}") from None


class ServedModel:
    """A model that is asked at its address and at no other, unless a proxy is named."""

    def __init__(self, name: str, address: str, proxy: str | None = None) -> None:
        base_url = _base_url(address)
        self.name, self.address = name, base_url + _PATH
        self._key = key = os.environ.get(KEY_VARIABLE, "").strip()
        require(key.isascii() and key.isprintable(), f"{KEY_VARIABLE} must be one line of ASCII")
        proxy = None if proxy is None else _split(proxy, "--proxy").geturl()
        self._client = _client(base_url, key, proxy)
        self._decoding = {"temperature": 0}

    def reply(self, question: str, most_tokens: int) -> Reply:
        """Ask one question. The server's own limit on tokens holds, since its model may think."""
        answer = self._post(question)
        try:
            choice = (completion := json.loads(answer))["choices"][0]
            ending = str(choice.get("finish_reason")).lower()
            fault = completion.get("error") or choice.get("error") or (ending in _FAILED and ending)
            text = "" if fault else choice["message"].get("content") or ""  # A refusal has none.
        except ValueError, LookupError, TypeError, AttributeError, RecursionError:
            fault = text = None
        if not isinstance(text, str):
            raise InputError(f"{self.address} gave no chat completion: {self._shown(answer)}")
        if fault:
            raise InputError(f"{self.address} failed: {self._shown(fault)}; repeat the command")
        # A stand-in key such as "1" is no secret, and hiding it would change the answer.
        text = text if self._key in question else self._without_key(text)
        return Reply(text, is_finished=ending not in _CUT_SHORT)

    def _post(self, question: str) -> str:
        import openai

        try:
            # Raw, since the client neither checks a completion nor parses one of no Content-Type.
            return self._client.chat.completions.with_raw_response.create(
                model=self.name,
                messages=[{"role": "user", "content": question}],
                extra_headers={} if self._key else {"Authorization": openai.omit},
                **self._decoding,
            ).text
        except (openai.APIConnectionError, UnicodeError) as error:
            cause = self._shown(error.__cause__ or error)
            hint = "if it lies behind a proxy, name that with --proxy"
            raise InputError(f"no answer from {self.address}: {cause}; {hint}") from None
        except openai.APIStatusError as error:
            status, said = error.status_code, error.response.text or error.response.reason_phrase
        if self._decoding and status in (400, 422) and "temperature" in said.lower():
            self._decoding = {}  # Reasoning models take only their own.
            return self._post(question)
        hint = f"; the key is read from {KEY_VARIABLE}" if status in (401, 403) else ""
        raise InputError(f"{self.address} answered {status}: {self._shown(said)}{hint}")

    def _shown(self, said: object) -> str:
        return one_line(self._without_key(str(said)))

    def _without_key(self, text: str) -> str:
        """Hide the key, also where its characters are escaped as in JSON, a URL or HTML."""
        spellings = (
            rf"(?:\\{{0,7}}{re.escape(x)}|(?i:(?:\\{{1,4}}u00|%|&#x){ord(x):x};?)|&#{ord(x)};)"
            for x in self._key
        )
        return re.sub("".join(spellings), "[key]", text) if self._key else text
