"""The models that can be named: who serves each, how much it can read, and what it costs."""

import asyncio
import re
import time
from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from stanchion import stalls
from stanchion.domain.errors import Invalid
from stanchion.domain.messages import ModelFailure, ModelRequest, Reply, Usage
from stanchion.domain.text import shorten
from stanchion.providers.library.services import SERVICES
from stanchion.providers.port import OnOutput, Provider
from stanchion.providers.refusals import Refusals
from stanchion.providers.tool_schemas import PortableTools
from stanchion.review.reviewer import OFFLINE_MODEL
from stanchion.settings import CatalogEntry, Settings

if TYPE_CHECKING:
    from genai_prices import types as prices

_OFFLINE_WINDOW = 500_000
_DEFAULT_WINDOW = 128_000
# From GPT-5 on, a listed window this large includes room that only the output may use.
_KEEPS_OUTPUT_ROOM = re.compile(r"gpt-[5-9]")
_LEAST_WINDOW_WITH_ROOM = 400_000
_OUTPUT_ROOM = 128_000


def _offline(settings: Settings) -> Provider:
    from stanchion.providers.offline import OfflineProvider

    return OfflineProvider()


def _openai_chat(settings: Settings) -> Provider:
    from stanchion.providers.openai_chat import OpenAIChatProvider

    return OpenAIChatProvider(settings)


def _openai(settings: Settings) -> Provider:
    from stanchion.providers.openai_responses import OpenAIResponsesProvider

    return OpenAIResponsesProvider(settings)


def _anthropic(settings: Settings) -> Provider:
    from stanchion.providers.anthropic import AnthropicProvider

    return AnthropicProvider(settings)


def _library(prefix: str, settings: Settings) -> Provider:
    try:
        from stanchion.providers.library.provider import LibraryProvider

        return LibraryProvider(prefix, settings)
    except ImportError:
        raise ModelFailure(
            f"{prefix}: models need the providers extra. Run: pip install 'stanchion[providers]'"
        ) from None


_PROVIDERS: dict[str, Callable[[Settings], Provider]] = {
    OFFLINE_MODEL: _offline,
    "openai-chat": _openai_chat,
    "openai": _openai,
    "anthropic": _anthropic,
    **{prefix: partial(_library, prefix) for prefix in SERVICES},
}


class Models:
    """Every method takes a model's full name: `offline`, or `PREFIX:NAME`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._providers: dict[str, Provider] = {}
        self._loading = asyncio.Lock()
        self._refusals = Refusals()

    def check(self, model: str) -> None:
        _split(model)
        for name in self._settings.model_catalog:
            if name.partition(":")[0] not in _PROVIDERS:
                raise Invalid(
                    "invalid_setting",
                    f"STANCHION_MODEL_CATALOG names {shorten(name, 80)!r}, which has no provider. "
                    "Write each name as in STANCHION_MODEL, such as openai-chat:NAME.",
                )

    def window(self, model: str) -> int:
        """The most tokens that a request may hold."""
        return self.known_window(model) or _DEFAULT_WINDOW

    def known_window(self, model: str) -> int | None:
        entry = self._settings.model_catalog.get(model)
        if window := (entry and entry.window) or self._settings.model_window:
            return window
        if model == OFFLINE_MODEL:
            return _OFFLINE_WINDOW
        if not (listing := self._listing(model)) or not (window := listing[1].context_window):
            return None
        keeps_room = window >= _LEAST_WINDOW_WITH_ROOM and _KEEPS_OUTPUT_ROOM.search(listing[1].id)
        return window - _OUTPUT_ROOM if keeps_room else window

    def cost(self, model: str, usage: Usage) -> float | None:
        """In US dollars, at the operator's price or else the list price. None for a model that has neither."""
        if model == OFFLINE_MODEL:
            return 0.0
        read = min(usage.cached_tokens, usage.input_tokens)
        written = min(usage.cache_write_tokens, usage.input_tokens - read)
        if (entry := self._settings.model_catalog.get(model)) and entry.input_price is not None:
            return _cost_at(entry, usage, read, written)
        if not (listing := self._listing(model)):
            return None
        import genai_prices

        seller, listed = listing
        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=read,
            cache_write_tokens=written,
        )
        return float(listed.calc_price(tokens, seller).total_price)

    async def complete(self, request: ModelRequest, on_output: OnOutput) -> Reply:
        prefix, name = _split(request.model)
        provider = self._providers.get(prefix) or await self._load(prefix)

        async def send(sent: ModelRequest) -> Reply:
            while True:
                began = time.time()
                try:
                    return await provider.complete(sent.model_copy(update={"model": name}), on_output)
                except ModelFailure as failure:
                    # If the worker stood still, the server may be well, and it has been sent nothing.
                    if not (failure.never_connected and stalls.seconds_since(began)):
                        raise

        if prefix == OFFLINE_MODEL:
            return await send(request)
        tools = PortableTools(request)
        return tools.restore(await self._refusals.avoided(tools.request, send))

    async def aclose(self) -> None:
        while self._providers:
            await self._providers.popitem()[1].aclose()

    async def _load(self, prefix: str) -> Provider:
        async with self._loading:
            if prefix not in self._providers:
                # An SDK takes seconds to import, and other runs' heartbeats share this loop.
                self._providers[prefix] = await asyncio.to_thread(_PROVIDERS[prefix], self._settings)
        return self._providers[prefix]

    def _listing(self, model: str) -> "tuple[prices.Provider, prices.ModelInfo] | None":
        prefix, name = _split(model)
        if service := SERVICES.get(prefix):
            return _find_listing(name, service.seller, None)
        is_anthropic = prefix == "anthropic"
        base_url = self._settings.anthropic_base_url if is_anthropic else self._settings.openai_base_url
        return _find_listing(name, None, base_url)


def _cost_at(entry: CatalogEntry, usage: Usage, read: int, written: int) -> float:
    assert entry.input_price is not None
    priced = [
        (usage.input_tokens - read - written, entry.input_price),
        (read, entry.cache_read_price),
        (written, entry.cache_write_price),
        (usage.output_tokens, entry.output_price),
    ]
    return sum(tokens * (entry.input_price if price is None else price) for tokens, price in priced) / 1_000_000


def _split(model: str) -> tuple[str, str]:
    if model == OFFLINE_MODEL:
        return OFFLINE_MODEL, OFFLINE_MODEL
    prefix, _, name = model.partition(":")
    if prefix == OFFLINE_MODEL or prefix not in _PROVIDERS or not name.strip():
        forms = ", ".join(known if known == OFFLINE_MODEL else f"{known}:NAME" for known in _PROVIDERS)
        raise Invalid(
            "unknown_model",
            f"The model {shorten(model, 80)!r} is not known. "
            f"Set STANCHION_MODEL, or the agent's model, to one of {forms}.",
        )
    return prefix, name


@lru_cache(maxsize=1024)
def _find_listing(
    name: str, seller: str | None, base_url: str | None
) -> "tuple[prices.Provider, prices.ModelInfo] | None":
    from genai_prices.data_snapshot import get_snapshot

    # A known host has its own prices. Behind any other, such as a gateway, the maker's price is the best guess.
    for seller_id, url in ((seller, base_url), (None, None)):
        try:
            return get_snapshot().find_provider_model(name, None, seller_id, url)
        except LookupError:
            continue
    return None
