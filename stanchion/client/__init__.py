"""Clients of the HTTP API. `routes` says what to send, `protocol` what an answer means, and `clients` does the I/O."""

from stanchion.client.clients import AsyncClient, Client
from stanchion.client.protocol import ApiError

__all__ = ["ApiError", "AsyncClient", "Client"]
