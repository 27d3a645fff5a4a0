"""Call a language model: any server with OpenAI's chat API, or a Python function."""

import json
import math
import os
import re
import threading
from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from actboost.errors import ActboostError
from actboost.io.cells import printable, quote
from actboost.io.guesses import guess_texts

KEY_VARIABLE = "OPENAI_API_KEY"
REFUSED, TOO_LONG, REJECTED = "refused", "too long", "rejected by the server"
_DEFAULT_URL = "https://api.openai.com/v1"
_RETRIES = 5  # The client waits between them, for as long as the server asks or up to 8 seconds.
_CHARACTERS_PER_TOKEN = 4
_SHORT_REPLY = 12  # tokens; a reply of this length without JSON is taken to be the label alone
# Ollama may cut a long prompt without saying so. It then reports far too few tokens.
_CUT_CHARACTERS_PER_TOKEN, _SMALLEST_CONTEXT = 8, 1000

# Servers differ in their codes, so the cause of an error is found by its words.
_TOO_LONG = re.compile(r"context[ _](?:length|size|window)|too long|too many tokens", re.I)
_FILTERED = re.compile(r"content[ _](?:filter|policy|management)|invalid_prompt", re.I)
_NO_MODEL = re.compile(r"model_not_found|(?:invalid|unknown) model|model .{0,80}not found", re.I)
_OPTION_WORDS = {
    "logprobs": "log.?prob",
    "temperature": "temperature",
    "response_format": "response.format|schema|grammar|structured",
}
_LABEL_VALUE = re.compile(r'"(?:label|tags)"\s*:\s*(?:"((?:\\.|[^"\\])*)"|\[(.*\]))', re.S)


class Reply(NamedTuple):
    """What a model said about one row. If it said nothing usable, `miss` gives the reason."""

    text: str = ""
    confidence: float | None = None
    tokens: int = 0
    miss: str | None = None


class NoReply(ActboostError):
    """A call timed out or failed on the server, even after retries. Other calls may succeed."""


class Function:
    """A Python function from a prompt to a reply, used in place of a `Server`."""

    server, calls_at_once = None, 1  # It may not be safe to call from several threads.

    def __init__(self, function: Callable[[Any], Any], name: str | None) -> None:
        own = getattr(function, "__name__", "")
        self._function, self.name = function, own if own.isidentifier() else name or ""
        if not self.name:
            raise ActboostError(
                "This function has no name under which to save its replies. Give `source=`."
            )
        self.destination = f"the function {quote(self.name)}"

    def reply(self, prompt: str) -> Reply:
        """Return the function's reply to one prompt."""
        text = guess_texts([self._function(prompt)])[0].strip()
        return Reply(text, tokens=estimate_tokens(prompt + text))

    def close(self) -> None:
        """Do nothing, since a function has no connections."""


class Server:
    """A model behind OpenAI's chat API, as llama.cpp, vLLM and Ollama also offer it.

    It asks for a reply that fits `schema`, with log-probabilities, at temperature 0. The first call
    finds out which of these three the server accepts. No limit is set on a reply's length, because
    servers disagree on that argument's name, and a reasoning model needs room to think.

    Attributes
    ----------
    server, destination
        The address, and words that say where the rows go.
    """

    calls_at_once = 8

    def __init__(
        self, name: str, base_url: str | None, schema: dict[str, Any], timeout: float
    ) -> None:
        self.name, self._timeout = name.strip(), timeout
        if not self.name:
            raise ActboostError("The model has no name. Give one with `model=`.")
        self.server = _checked_url(base_url or os.environ.get("OPENAI_BASE_URL") or _DEFAULT_URL)
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        with_key = f", with the key in {KEY_VARIABLE}" if self._key else ""
        self.destination = f"the model {quote(self.name)} at {self.server}{with_key}"
        described = {"name": "label", "strict": True, "schema": schema}
        self._options: dict[str, Any] = {
            "logprobs": True,
            "temperature": 0,
            "response_format": {"type": "json_schema", "json_schema": described},
        }
        self._client: Any = None
        self._first_call, self._has_replied = threading.Lock(), False
        self._fatal: ActboostError | None = None

    def reply(self, prompt: str) -> Reply:
        """Return the reply to one prompt, from any thread. Raise if no row can be answered."""
        # Calls wait for the first one, so that a wrong key or option is sent only once.
        with self._first_call:
            if self._fatal:
                raise self._fatal
            if not self._has_replied:
                try:
                    return self._first_reply(prompt)
                except ActboostError as error:
                    self._fatal = None if isinstance(error, NoReply) else error
                    raise
        try:
            return self._call(prompt, self._options)
        except _Rejected:
            return Reply(miss=REJECTED)

    def close(self) -> None:
        """Release the connections."""
        if self._client:
            self._client.close()

    def _first_reply(self, prompt: str) -> Reply:
        """Call with as many of the options as the server accepts, and keep those for later."""
        self._client = self._client or self._connect()
        names, unsupported, message = list(self._options), set[str](), ""
        for dropped in (set(c) for n in range(len(names) + 1) for c in combinations(names, n)):
            if not unsupported <= dropped:
                continue
            options = {name: self._options[name] for name in names if name not in dropped}
            try:
                reply = self._call(prompt, options)
            except _Rejected as rejected:
                message = str(rejected)
                unsupported.update(_options_named(message, options))
            else:
                if reply.tokens:  # A row that was too long says nothing about the options.
                    self._options, self._has_replied = options, True
                return reply
        raise NoReply(f"{self.server} rejects even a plain request. It says: {message}")

    def _connect(self) -> Any:
        try:
            import openai
        except ImportError:
            raise ActboostError(
                "A server needs the llm extra. In actboost's folder, run: pip install '.[llm]'"
            ) from None
        if not self._key and self.server == _DEFAULT_URL:
            raise ActboostError(
                f"There is no key. Put it in the environment variable {KEY_VARIABLE}, or name a "
                "server of your own with `base_url=`."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise ActboostError(f"{KEY_VARIABLE} holds characters that no key has. Set it again.")
        key = self._key or "none"  # The client needs a key, and a local server ignores it.
        return openai.OpenAI(
            api_key=key, base_url=self.server, timeout=self._timeout, max_retries=_RETRIES
        )

    def _call(self, prompt: str, options: dict[str, Any]) -> Reply:
        import openai

        # Some models' chat templates have no system role, so there is a single message.
        messages = [{"role": "user", "content": str(prompt)}]
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.name, messages=messages, **options
            )
        except openai.APITimeoutError:
            raise NoReply(
                f"{self.server} did not reply within {self._timeout:g} seconds. Try again, with a "
                "longer `timeout=` or fewer `calls_at_once=`."
            ) from None
        except openai.APIConnectionError:
            raise ActboostError(
                f"Cannot reach {self.server}. Check `base_url=`, and that the server is running."
            ) from None
        except openai.APIStatusError as error:
            return self._handle_error(error.status_code, error.body, options)
        try:
            reply = _read(json.loads(response.content), prompt)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise NoReply(
                f"{self.server} sent no chat reply. Check `base_url=`, which usually ends in /v1. "
                f"It sent: {self._safe(response.text)[:300]}"
            ) from None
        return reply._replace(text=self._without_key(reply.text))

    def _handle_error(self, status: int, body: Any, options: dict[str, Any]) -> Reply:
        """Return the miss that an error status stands for, or raise if it is not about the row."""
        whole = self._safe(str(body))
        said = self._safe(str(body.get("message", body)))[:300] if isinstance(body, dict) else whole
        says = f"The server says: {said[:300]}"
        if status in (402, 429):
            raise ActboostError(
                f"{self.server} still reports a rate limit or a spent quota. Try again later, "
                f"perhaps with fewer `calls_at_once=`. {says}"
            )
        if status == 413 or _TOO_LONG.search(whole):
            return Reply(miss=TOO_LONG)
        if _FILTERED.search(whole):
            return Reply(miss=REFUSED)
        if not self._has_replied and status != 401 and _options_named(whole, options):
            raise _Rejected(said)
        if status in (404, 405) or _NO_MODEL.search(whole):
            raise ActboostError(
                f"{self.server} has no model {quote(self.name)}, or no chat API. Check `model=`, "
                f"and `base_url=`, which usually ends in /v1. {says}"
            )
        if status in (401, 403):
            raise ActboostError(
                f"{self.server} does not accept the key. Put a valid one in the environment "
                f"variable {KEY_VARIABLE}. {says}"
            )
        if status in (400, 422):
            raise _Rejected(said)
        raise NoReply(f"{self.server} fails with status {status}. Try again later. {says}")

    def _without_key(self, text: str) -> str:
        # A very short key is a placeholder, and may well be part of a class's name.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    def _safe(self, text: str) -> str:
        """Return a server's words on one line, without the key or the part that OpenAI echoes."""
        text = re.sub(r"\S*\*{4}\S*", "[key]", self._without_key(text)[:2000])
        return printable(" ".join(text.replace("`", "'").split()))


class _Rejected(Exception):
    """The server takes a request to be malformed."""


def estimate_tokens(text: str) -> int:
    """Return roughly how many tokens a text has. Scripts other than Latin need more of them."""
    return math.ceil(len(text.encode(errors="replace")) / _CHARACTERS_PER_TOKEN)


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url := url.strip().rstrip("/"))
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address or not url.isprintable() or " " in url:
        raise ActboostError(
            "The server's address must look like http://localhost:11434/v1. Check `base_url=`."
        )
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ActboostError(
            "The server's address is saved in the project, so it may hold no password or query. "
            f"Put the key in the environment variable {KEY_VARIABLE}."
        )
    return url


def _options_named(message: str, options: dict[str, Any]) -> list[str]:
    return [name for name in options if re.search(_OPTION_WORDS[name], message, re.I)]


def _read(response: dict[str, Any], prompt: str) -> Reply:
    """Return the reply in the body of a chat completion."""
    choice, usage = response["choices"][0], response.get("usage") or {}
    text = choice["message"].get("content") or ""
    if isinstance(text, list):  # Some servers divide a reply into thinking and text.
        text = "".join(part.get("text", "") for part in text)
    text = text.encode(errors="replace").decode().strip()
    tokens = int(usage.get("total_tokens") or estimate_tokens(prompt + text))
    if choice["message"].get("refusal") or choice.get("finish_reason") == "content_filter":
        return Reply(tokens=tokens, miss=REFUSED)
    tokens_read = usage.get("prompt_tokens") or 0
    if _SMALLEST_CONTEXT <= tokens_read < len(prompt) / _CUT_CHARACTERS_PER_TOKEN:
        return Reply(tokens=tokens, miss=TOO_LONG)
    return Reply(text, _confidence((choice.get("logprobs") or {}).get("content") or []), tokens)


def _confidence(tokens: list[dict[str, Any]]) -> float | None:
    """Return the probability of the tokens that spell the label, if they can be told."""
    text = "".join(token.get("token") or "" for token in tokens)
    if found := list(_LABEL_VALUE.finditer(text)):
        start, end = found[-1].span(found[-1].lastindex or 0)
    elif 0 < len(tokens) <= _SHORT_REPLY:
        start, end = 0, len(text)
    else:
        return None
    position, logs = 0, []
    for token in tokens:
        before, position = position, position + len(token.get("token") or "")
        if before < end and position > start:
            logs.append(token.get("logprob"))
    return None if None in logs or not logs else math.exp(min(0, sum(filter(None, logs))))
