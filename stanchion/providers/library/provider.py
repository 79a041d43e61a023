"""One attempt at a call through the library."""

import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from anyio.to_thread import current_default_thread_limiter
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import infer_model
from pydantic_ai.providers import Provider, infer_provider_class

from stanchion.domain.messages import ModelFailure, ModelRequest, Reply
from stanchion.providers.draft import Draft
from stanchion.providers.failures import Failures, require_plausible_key
from stanchion.providers.library.reader import finish, read
from stanchion.providers.library.request import translate
from stanchion.providers.library.services import SERVICES
from stanchion.providers.port import OnOutput
from stanchion.settings import Settings

_OTHER_SECRETS = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


class LibraryProvider:
    def __init__(self, prefix: str, settings: Settings) -> None:
        self._prefix, self._service = prefix, SERVICES[prefix]
        self._max_reply_bytes = settings.max_reply_bytes
        variables = self._service.key_variables
        secrets = {name: os.environ.get(name, "").strip() for name in (*variables, *_OTHER_SECRETS)}
        variable = next((name for name in variables if secrets[name]), variables[0])
        key = secrets[variable]
        if not key and not self._service.has_other_credentials:
            raise ModelFailure(f"{variable} is not set. Set it to use {self._service.title}.")
        require_plausible_key(key, variable)
        self._failures = Failures(
            self._service.title,
            url_variable=self._service.url_variable,
            key_variable=variable,
            has_key=bool(key),
            secrets=secrets.values(),
        )
        with self._explained():
            self._provider = self._connect(key)
        # The library would import this in the first call, on the event loop.
        import_module(f"pydantic_ai.models.{prefix.removesuffix('-cloud')}")

    async def complete(self, request: ModelRequest, on_output: OnOutput) -> Reply:
        if self._prefix == "bedrock":
            # Each call blocks one of anyio's threads. With the usual 40, the others' timeouts would run in a queue.
            current_default_thread_limiter().total_tokens = math.inf
        with Draft(self._failures, self._max_reply_bytes, on_output) as draft, self._explained():
            model = infer_model(f"{self._prefix}:{request.model}", lambda _: self._provider)
            history, settings, parameters = translate(self._prefix, request, model.profile)
            async with model_request_stream(
                model, history, model_settings=settings, model_request_parameters=parameters, instrument=False
            ) as stream:
                await read(stream, draft)
            return finish(draft, stream.get(), self._prefix, request.model)

    async def aclose(self) -> None:
        # The library closes a client when the last block that uses it ends, and has no other way to.
        async with self._provider:
            pass

    def _connect(self, key: str) -> Provider[Any]:
        if self._prefix == "bedrock":
            from stanchion.providers.library.bedrock import bedrock_provider

            return bedrock_provider()
        connect: Any = infer_provider_class(self._prefix)
        # Given a key, Google Cloud's provider would pass over a service account that is also set.
        api_key = None if self._service.has_other_credentials else key
        provider: Provider[Any] = connect(api_key=api_key, base_url=os.environ.get(self._service.url_variable) or None)
        return provider

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """The library's errors may quote a key, so none of them is kept as a cause."""
        try:
            yield
        except (ModelFailure, ImportError):
            raise
        except Exception as error:
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> ModelFailure:
        failures = self._failures
        reported = partial(
            failures.reported,
            is_exhausted=isinstance(error, exceptions.ModelQuotaExceededError),
            is_overflow=isinstance(error, exceptions.ModelContextWindowExceededError),
        )
        match error:
            case exceptions.ModelHTTPError(body=body):
                stated = body if isinstance(body, str) else json.dumps(body, default=str)
                return reported(stated, error.status_code, error.headers or _wait(error))
            case exceptions.ContentFilterError():
                return failures.filtered()
            case exceptions.ModelConnectionError():
                return failures.unreachable(error, never_connected=error.phase in ("pool", "connect"))
            case exceptions.ModelEmptyResponseError():
                return failures.cut()
            case exceptions.ModelRateLimitError():
                return reported(error.message, 429, _wait(error))
            case exceptions.ModelServerError() | exceptions.ModelUnavailableError():
                return reported(error.message, 503, _wait(error))
            case exceptions.ModelRequestRejectedError():
                # The library refuses some schemas itself, before it sends anything.
                failure = reported(error.message)
                failure.refusal = failures.quote(error.message) if failure.code == "model_error" else ""
                return failure
            case exceptions.ModelAPIError():
                return reported(error.message)
        return ModelFailure(
            f"{self._service.title} could not be used ({failures.quote(f'{type(error).__name__}: {error}')}). "
            f"Check its credentials, the model's name and {self._service.url_variable}."
        )


def _wait(error: exceptions.ModelAPIError) -> dict[str, str]:
    return {} if error.retry_after is None else {"retry-after": str(error.retry_after)}
