"""A stuck model makes the same calls and gets the same results, or gives answers with the same fault."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace

from stanchion.domain.failure import Failure
from stanchion.domain.messages import Message

POINTED_OUT_AFTER = 3


@dataclass(frozen=True, slots=True)
class Streak:
    """Follows a role's exchanges. Each is a reply's calls with their results, or an answer's feedback."""

    # How many of the latest are the same.
    length: int = 0
    latest: int = 0
    # The hash of the exchange under way, and how many responses it still lacks.
    under_way: int = 0
    owed: int = 0

    def after_reply(self, reply: Message) -> "Streak":
        calls = tuple((call.name, _canonical(call.arguments)) for call in reply.tool_calls)
        return replace(self, under_way=hash(calls), owed=len(calls) or 1)

    def after_response(self, text: str) -> "Streak":
        if not self.owed:
            return self
        exchange = hash((self.under_way, text))
        if self.owed > 1:
            return replace(self, under_way=exchange, owed=self.owed - 1)
        return Streak(self.length + 1 if exchange == self.latest else 1, exchange)


def _canonical(arguments: str) -> str:
    with suppress(ValueError, RecursionError):
        return json.dumps(json.loads(arguments), sort_keys=True)
    return arguments


def stuck(repeats: int) -> Failure:
    return Failure(
        code="model_stuck",
        message=f"The model did the same thing with the same result {repeats} times in a row. Change its instructions "
        "or tools, or use another model. If it is meant to poll, raise limits.repeats.",
    )
