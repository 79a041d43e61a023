"""Each way a model server fails, in words for the operator, with no secret in them."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from stanchion.domain.messages import ModelFailure
from stanchion.domain.text import shorten

# Anything shorter is a placeholder, and hiding it would garble ordinary words.
_SHORTEST_SECRET = 4

_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) (is )?too long|max(imum)? (prompt|model|input) length"
    r"|exceeds (the )?max(imum)? (number of tokens|length)|reduce the length of the messages|request_too_large"
    r"|tokens? (count of \d+ )?exceeds? the (configured )?limit|exceeded model token limit|too many (input )?tokens"
    r"|range of input length|`inputs` (tokens|must have less)",
    re.IGNORECASE,
)
# One request is larger than a whole minute's allowance of tokens, so no wait would let it through.
_NEVER_FITS = re.compile("request too large", re.IGNORECASE)
# Gemini also speaks of a "quota" that is back within a minute, so the word alone decides nothing.
_EXHAUSTED = re.compile(
    r"insufficient[ _](quota|balance|credits)|exceeded_current_quota|billing_(error|hard_limit|not_active)"
    r'|credit balance is too low|spend_limit|"quotaId":\s*"[^"]*PerDay',
    re.IGNORECASE,
)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"([\d.]+)s"')

# An error inside a stream has no HTTP status of its own, only one of these names.
_STATUS_OF_ERROR = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "api_error": 500,
    "server_error": 500,
    "server_is_overloaded": 503,
    "timeout_error": 504,
    "overloaded_error": 529,
}


class Failures:
    def __init__(
        self, server: str, *, url_variable: str, key_variable: str, has_key: bool, secrets: Iterable[str]
    ) -> None:
        self._server = server
        self._url_variable = url_variable
        self._key_variable = key_variable
        self._has_key = has_key
        self._secrets = sorted((each for each in secrets if len(each) >= _SHORTEST_SECRET), key=len, reverse=True)

    def unreachable(self, error: Exception, *, never_connected: bool) -> ModelFailure:
        return ModelFailure(
            f"{self._server} gave no answer ({self.quote(str(error) or type(error).__name__)}). "
            f"Check that it is running and that {self._url_variable} is right.",
            retryable=True,
            never_connected=never_connected,
        )

    def cut(self) -> ModelFailure:
        return ModelFailure(
            f"{self._server} broke off before its reply was complete. "
            "Try again, and if it repeats, check the server's log and the time limits of any proxy before it.",
            retryable=True,
        )

    def too_large(self, limit: int) -> ModelFailure:
        return ModelFailure(
            f"{self._server} sent a reply of more than {limit} bytes. Ask for less, or raise STANCHION_MAX_REPLY_BYTES."
        )

    def filtered(self) -> ModelFailure:
        return ModelFailure("The provider's content filter stopped the reply. Reword the request.")

    def ended(self, reason: str) -> ModelFailure:
        if reason == "error":
            return self.reported("finish reason: error")
        return ModelFailure(
            f"{self._server} ended its reply early ({self.quote(reason)}). {self._remedy(500)}", retryable=True
        )

    def nonsense(self, what: str, sample: str = "") -> ModelFailure:
        shown = f" ({self.quote(sample)})" if sample.strip() else ""
        return ModelFailure(
            f"{self._server} sent {what}{shown}. "
            f"Check that {self._url_variable} is the base URL of this provider's streaming API."
        )

    def reported(
        self,
        body: str,
        status: int | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        is_exhausted: bool = False,
        is_overflow: bool = False,
    ) -> ModelFailure:
        """The failure for an error that the server stated, with an HTTP status or else inside its stream."""
        detail, stated_status = _read_error(body)
        what = f"answered HTTP {status}" if status else "reported an error in its reply"
        status = status or stated_status
        # Servers quote parts of a key that they reject, and a part cannot be recognised and hidden.
        shown = f" ({self.quote(detail)})" if detail.strip() and status != 401 else ""
        cause = f"{self._server} {what}{shown}."
        # Google rejects a key with a 400.
        if "API_KEY_INVALID" in body:
            status = 401
        if is_exhausted or status == 402 or _EXHAUSTED.search(body):
            return ModelFailure(f"{cause} The account's quota or credit is used up. Check its plan and billing.")
        if is_overflow or _is_overflow(body, status):
            return ModelFailure(
                f"{cause} The request does not fit the model's window. Set STANCHION_MODEL_WINDOW to its real size.",
                code="context_overflow",
            )
        message, headers = f"{cause} {self._remedy(status)}", headers or {}
        if _is_retryable(status, headers):
            return ModelFailure(message, retryable=True, retry_after=_retry_after(headers, body))
        return ModelFailure(message, refusal=self.quote(detail) if status in (400, 422) else "")

    def quote(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return "".join(filter(str.isprintable, shorten(text, 300)))

    def _remedy(self, status: int) -> str:
        url, key = self._url_variable, self._key_variable
        if 300 <= status < 400:
            return f"Redirects are not followed. Set {url} to the final address."
        if status in (401, 403):
            if not self._has_key:
                return f"It wants a key. Set {key}."
            return f"It refused the key. Set {key} to one that is valid for this server and model."
        if status in (404, 405):
            return f"Check the model's name, and that {url} is the API's base URL."
        if status == 429:
            return "Wait and try again, or check the account's rate limit and quota."
        if 400 <= status < 500 and status not in (408, 409):
            return "Check the model's name, and that it supports what the agent uses, such as tools."
        return "Try again, and if it repeats, check the server's log or status page."


def require_plausible_key(key: str, variable: str) -> None:
    """An HTTP client that cannot put a key in a header quotes it in its error."""
    if not (key.isascii() and key.isprintable()):
        raise ModelFailure(f"{variable} holds characters that no key has. Copy the key again.")


def _is_overflow(body: str, status: int) -> bool:
    if status == 429:
        return bool(_NEVER_FITS.search(body))
    return status == 413 or (status not in (401, 403) and bool(_OVERFLOW.search(body)))


def _is_retryable(status: int, headers: Mapping[str, str]) -> bool:
    """The rule of OpenAI's and Anthropic's SDKs."""
    if (advice := headers.get("x-should-retry")) in ("true", "false"):
        return advice == "true"
    return status in (408, 409, 429) or status >= 500


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    header, in_body = headers.get("retry-after", ""), _RETRY_DELAY.search(body)
    for value, per_second in (
        (headers.get("retry-after-ms", ""), 1000),
        (header, 1),
        (in_body[1] if in_body else "", 1),
    ):
        with suppress(ValueError):
            if math.isfinite(seconds := float(value) / per_second):
                return max(seconds, 0)
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(header)
        return max((moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)
    return None


def _read_error(body: str) -> tuple[str, int]:
    """The message of an error body, and the HTTP status that it stands for, or 0."""
    try:
        error = json.loads(body)
    except (ValueError, RecursionError):
        return body, 0
    # Gemini's Chat Completions route puts it in a list.
    if isinstance(error, list) and error:
        error = error[0]
    if isinstance(error, dict):
        error = error.get("error") or error.get("Error") or error
    if not isinstance(error, dict):
        return str(error), 0
    message = str(error.get("message") or error.get("Message") or error.get("detail") or error)
    code = error.get("code")
    if isinstance(code, int) and 400 <= code < 600:
        return message, code
    return message, _STATUS_OF_ERROR.get(str(code)) or _STATUS_OF_ERROR.get(str(error.get("type")), 0)
