"""Those who hear of events after the commit: an app's functions, and its webhooks."""

import hashlib
import logging
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from threading import Semaphore
from typing import Any

from stanchion import tls
from stanchion.domain.faults import unknown_name
from stanchion.domain.views import Event

EVENT_TYPES = (
    *("message.created", "message.updated", "card.updated", "card.removed", "run.updated", "run.finished"),
    *("role.started", "role.updated", "role.finished", "step.started"),
    *("operation.started", "operation.updated", "operation.finished"),
    *("approval.updated", "effect.updated", "question.updated", "stop.requested", "notice"),
    *("context.changed", "workspace.changed", "source.changed"),
)
# Deliveries share a worker's slots with runs, so a receiver that hangs must not get them all.
_MOST_AT_ONCE = 20
# 32 characters of base64 are 24 bytes.
_SECRET = re.compile(r"whsec_(?:[A-Za-z0-9+/]{4}){8,}(?:[A-Za-z0-9+/]{2,3}={0,2})?")

log = logging.getLogger(__name__)


@dataclass
class Observer:
    name: str
    patterns: Sequence[str]
    # Takes the event and an id that is the same for every delivery of it.
    tell: Callable[[Event, str], Any]
    slots: Semaphore = field(default_factory=lambda: Semaphore(_MOST_AT_ONCE))
    # Whether the last delivery to end in this process failed.
    is_failing: bool = False


def check_event_types(patterns: Sequence[str]) -> None:
    """A misspelt type only warns, at the app's own line: refusing it would stop an app that runs today."""
    if not patterns or not all(isinstance(pattern, str) for pattern in patterns):
        raise TypeError('Name the event types to hear of, such as "approval.updated" or "run.*".')
    for pattern in patterns:
        if not any(fnmatchcase(event_type, pattern) for event_type in EVENT_TYPES):
            advice = unknown_name("event type", pattern, EVENT_TYPES)
            warnings.warn(f"Nothing will be delivered for this, since {advice}", stacklevel=3)


def webhook(url: str, secret: str, patterns: Sequence[str]) -> Observer:
    import httpx2
    from standardwebhooks import Webhook

    try:
        address = httpx2.URL(url)
    except (httpx2.InvalidURL, TypeError):
        address = httpx2.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise ValueError("A webhook needs an http:// or https:// address.")
    if not _SECRET.fullmatch(secret or ""):
        raise ValueError("A webhook's secret is `whsec_` followed by at least 24 random bytes in base64.")
    signer = Webhook(secret)
    # Its name enters histories and logs, and an address may hold a secret.
    name = f"webhook-{hashlib.sha256(url.encode()).hexdigest()[:12]}"

    async def post(event: Event, delivery_id: str) -> None:
        body, now = event.model_dump_json(), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": delivery_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": signer.sign(delivery_id, now, body),
        }
        # Redirects are not followed, so nothing goes anywhere but to the operator's address.
        # The caller limits the time of the whole delivery.
        async with (
            httpx2.AsyncClient(timeout=None, verify=tls.context_for(address)) as client,
            client.stream("POST", address, content=body, headers=headers) as answer,
        ):
            if not answer.is_success:
                log.warning("The receiver of %s answered %s.", name, answer.status_code)
            answer.raise_for_status()

    return Observer(name, patterns, post)
