"""Those who hear of events after the commit: an app's functions, and its webhooks."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from stanchion.domain.views import Event


@dataclass(frozen=True)
class Observer:
    name: str
    patterns: Sequence[str]
    # Takes the event and an id that is the same for every delivery of it.
    tell: Callable[[Event, str], Any]

    def __post_init__(self) -> None:
        if not self.patterns or not all(isinstance(pattern, str) for pattern in self.patterns):
            raise TypeError('Name the event types to hear of, such as "approval.updated" or "run.*".')


def webhook(url: str, secret: str, patterns: Sequence[str]) -> Observer:
    import httpx2
    from standardwebhooks import Webhook

    if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
        raise ValueError("A webhook needs an http:// or https:// address.")
    try:
        signer = Webhook(secret)
    except Exception:
        raise ValueError("A webhook's secret is `whsec_` followed by at least 24 random bytes in base64.") from None

    async def post(event: Event, delivery_id: str) -> None:
        body, now = event.model_dump_json(), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": delivery_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": signer.sign(delivery_id, now, body),
        }
        # Redirects are not followed, so nothing goes anywhere but to the operator's address.
        async with httpx2.AsyncClient() as client, client.stream("POST", url, content=body, headers=headers) as answer:
            answer.raise_for_status()

    # Its name enters histories, and an address may hold a secret.
    return Observer(f"webhook-{hashlib.sha256(url.encode()).hexdigest()[:12]}", patterns, post)
