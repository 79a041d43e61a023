"""What must hold after a soak. Each check takes the evidence, and yields a sentence for each breach."""

from collections import Counter
from dataclasses import dataclass, field

from stanchion.domain.views import OPEN_STATUSES


@dataclass
class Errand:
    """One accepted request: what its sender heard during the disturbances, and what is stored after them."""

    name: str
    heard: list[dict] = field(default_factory=list)
    stored: list[dict] = field(default_factory=list)
    runs: list[dict] = field(default_factory=list)
    cards: list[dict] = field(default_factory=list)
    effects: list[dict] = field(default_factory=list)
    attempts: list[str] = field(default_factory=list)


@dataclass
class Evidence:
    errands: list[Errand]
    # The reviewer's own notes and the ledger's own books, so that Stanchion is not the witness for itself.
    approved: list[dict]
    sent: list[dict]


def every_accepted_run_ends(evidence):
    for errand in evidence.errands:
        statuses = [run["status"] for run in errand.runs]
        if len(statuses) != 1 or statuses[0] in OPEN_STATUSES:
            yield f"{errand.name} should have one run that ended, but has {statuses}"


def only_a_call_lost_three_times_fails_a_run(evidence):
    for errand in evidence.errands:
        for run in errand.runs:
            if run["error"] and run["error"]["code"] != "worker_lost":
                yield f"{errand.name} is {run['status']}: {run['error']['code']}"


def no_write_is_sent_twice(evidence):
    for order, times in Counter(request["order"] for request in evidence.sent).items():
        if times > 1:
            yield f"{order} was sent {times} times"


def no_write_is_sent_unapproved(evidence):
    for request in evidence.sent:
        if {"order": request["order"], "amount": request["amount"]} not in evidence.approved:
            yield f"{request['order']} was sent for {request['amount']}, which nobody approved"


def no_receipt_is_invented(evidence):
    sent = {request["order"] for request in evidence.sent}
    for errand in evidence.errands:
        for effect in errand.effects:
            if effect["status"] in ("succeeded", "confirmed") and effect["arguments"]["order"] not in sent:
                yield f"{errand.name} has a write that is {effect['status']}, and that the ledger never saw"


def streams_have_no_gap_or_repeat(evidence):
    for errand in evidence.errands:
        numbers = [event["seq"] for event in errand.stored]
        if numbers != list(range(1, len(numbers) + 1)):
            yield f"{errand.name} has stored the events {numbers}"
        elif errand.heard != errand.stored:
            heard = [event["seq"] for event in errand.heard]
            yield f"{errand.name} was heard as {heard}, which are not the {len(numbers)} stored events"


def cards_equal_their_events(evidence):
    for errand in evidence.errands:
        updates = [event["data"]["card"] for event in errand.stored if event["type"] == "card.updated"]
        if {card["id"]: card for card in updates} != {card["id"]: card for card in errand.cards}:
            yield f"{errand.name} has a card that differs from its last event"


CHECKS = [
    every_accepted_run_ends,
    only_a_call_lost_three_times_fails_a_run,
    no_write_is_sent_twice,
    no_write_is_sent_unapproved,
    no_receipt_is_invented,
    streams_have_no_gap_or_repeat,
    cards_equal_their_events,
]
