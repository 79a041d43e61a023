"""The certificates that HTTP clients trust. Loading them takes longer than a short run does."""

import os
import ssl
from functools import cache

import httpx2


def context_for(url: httpx2.URL | str) -> ssl.SSLContext:
    """For a client that follows no redirect. That of a plain http:// address trusts nobody."""
    if httpx2.URL(url).scheme == "http":
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return trusting_context()


def trusting_context() -> ssl.SSLContext:
    return _trusted(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))


@cache
def _trusted(*_places: str | None) -> ssl.SSLContext:
    return httpx2.create_ssl_context()
