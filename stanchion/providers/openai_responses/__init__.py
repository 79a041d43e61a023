"""The `openai` provider, for the Responses API."""

from stanchion.providers.openai_responses.provider import OpenAIResponsesProvider

__all__ = ["OpenAIResponsesProvider"]
