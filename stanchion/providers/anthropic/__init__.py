"""The `anthropic` provider, for the Messages API."""

from stanchion.providers.anthropic.provider import AnthropicProvider

__all__ = ["AnthropicProvider"]
