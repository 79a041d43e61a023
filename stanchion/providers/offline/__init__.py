"""A rule-based reader behind the model port, so that the product works with no model and no key."""

from stanchion.providers.offline.provider import OfflineProvider

__all__ = ["OfflineProvider"]
