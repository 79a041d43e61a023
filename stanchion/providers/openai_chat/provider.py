"""One attempt at a Chat Completions call."""

from stanchion.domain.messages import ModelFailure, ModelRequest, Reply
from stanchion.providers.endpoint import Access, Endpoint
from stanchion.providers.openai_chat.reader import ReplyReader
from stanchion.providers.openai_chat.wire import request_body
from stanchion.providers.port import OnOutput
from stanchion.settings import Settings

OPENAI_URL = "https://api.openai.com/v1"


class OpenAIChatProvider:
    def __init__(self, settings: Settings) -> None:
        key = settings.openai_api_key.get_secret_value().strip() if settings.openai_api_key else ""
        if not key and not settings.openai_base_url:
            raise ModelFailure(
                "OPENAI_API_KEY is not set. Set it to use OpenAI, or set OPENAI_BASE_URL to use another server."
            )
        access = Access(settings.openai_base_url or OPENAI_URL, "OPENAI_BASE_URL", key, "OPENAI_API_KEY")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._max_reply_bytes = settings.max_reply_bytes
        self._endpoint = Endpoint(access, "/chat/completions", headers, self._max_reply_bytes)

    async def complete(self, request: ModelRequest, on_output: OnOutput) -> Reply:
        reader = ReplyReader(self._endpoint, on_output, self._max_reply_bytes)
        try:
            await self._endpoint.stream(request_body(request, self._endpoint.host), reader.read)
            return reader.reply()
        except ModelFailure as failure:
            failure.fragment = reader.text()
            raise

    async def aclose(self) -> None:
        await self._endpoint.aclose()
