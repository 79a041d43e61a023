"""OpenAI's two APIs share one address and one key."""

from stanchion.providers.endpoint import Access, Endpoint
from stanchion.settings import Settings

OPENAI_URL = "https://api.openai.com/v1"


def openai_endpoint(settings: Settings, path: str) -> Endpoint:
    access = Access.of("OpenAI", OPENAI_URL, settings.openai_base_url, settings.openai_api_key)
    headers = {"Authorization": f"Bearer {access.key}"} if access.key else {}
    return Endpoint(access, path, headers, settings.max_reply_bytes)
