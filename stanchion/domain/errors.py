"""Refusals. Each has a stable code for programs and a message that names the cause and the remedy."""

from typing import ClassVar


class StanchionError(Exception):
    status: ClassVar[int] = 500

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class Malformed(StanchionError):
    status = 400


class Unauthenticated(StanchionError):
    status = 401


class Forbidden(StanchionError):
    status = 403


class NotFound(StanchionError):
    status = 404


class Conflict(StanchionError):
    status = 409


class TooLarge(StanchionError):
    status = 413


class Unsupported(StanchionError):
    status = 415


class Invalid(StanchionError):
    status = 422


class Overloaded(StanchionError):
    status = 429
    retry_seconds = 10


class Unavailable(StanchionError):
    """Its message is for the operator, and may name hosts, accounts and paths."""

    status = 503

    @property
    def public_message(self) -> str:
        part = {"database": "Its database", "temporal": "Temporal", "workspace": "The storage of workspaces"}
        return (
            f"Stanchion cannot do this now. {part.get(self.code.partition('_')[0], 'A part of it')} is unavailable. "
            "Try again in a moment. If it lasts, tell the operator, whose log has the cause."
        )
