"""The `openai-chat` provider, for any server that streams Chat Completions."""

from stanchion.providers.openai_chat.provider import OpenAIChatProvider

__all__ = ["OpenAIChatProvider"]
