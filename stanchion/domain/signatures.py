"""Who has signed an approval, and which of its rules' places they fill. One person fills one place."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from stanchion.domain.approvals import OWNER, Approval, Decision
from stanchion.domain.record import Record


class Signature(Record):
    by: str
    # That of the place which it fills. A later signature can move it to another of its `roles`.
    role: str
    roles: list[str]
    decision: Decision
    reason: str | None
    at: datetime


class Edit(Record):
    """New values for some arguments, with the signature that they may bring to the next approval."""

    arguments: dict[str, Any]
    signature: Signature


class Tally(Record):
    """How one rule stands."""

    role: str
    count: int
    allow_self: bool
    editable: list[str]
    signed_by: list[str]
    needed: int
    # Whether one more person with this user role would help, if only by freeing someone who has another too.
    wanted: bool


def open_to(rules: Sequence[Approval], name: str, user_roles: Sequence[str], requester: str) -> list[Approval]:
    held = {*user_roles, OWNER} if name == requester else set(user_roles) - {OWNER}
    return [rule for rule in rules if rule.role in held and (rule.allow_self or name != requester)]


class SignerMatching:
    """The largest matching of signers to places, so that the order of signing never decides the outcome."""

    def __init__(self, rules: Sequence[Approval], signatures: Sequence[Signature], requester: str) -> None:
        self._rules, self._requester = rules, requester
        self._signers: list[list[Signature]] = [[] for _ in rules]
        self._signatures = [each for each in signatures if each.decision == "approve" and self._assign(each, set())]

    def _assign(self, signature: Signature, tried: set[int]) -> bool:
        own = open_to(self._rules, signature.by, signature.roles, self._requester)
        choices = [at for at, rule in enumerate(self._rules) if rule in own]
        for at in sorted(choices, key=self._is_full):
            if at not in tried and self._make_room(at, tried):
                self._signers[at].append(signature)
                return True
        return False

    def _is_full(self, at: int) -> bool:
        return len(self._signers[at]) >= self._rules[at].count

    def _make_room(self, at: int, tried: set[int]) -> bool:
        tried.add(at)
        if not self._is_full(at):
            return True
        for other in self._signers[at]:
            if self._assign(other, tried):
                self._signers[at].remove(other)
                return True
        return False

    @property
    def is_complete(self) -> bool:
        return all(map(self._is_full, range(len(self._rules))))

    @property
    def signatures(self) -> list[Signature]:
        """Those that fill a place, in the order of signing, each with its place's user role."""
        user_roles = {
            each.by: rule.role for rule, signers in zip(self._rules, self._signers, strict=True) for each in signers
        }
        return [each.model_copy(update={"role": user_roles[each.by]}) for each in self._signatures]

    @property
    def tallies(self) -> list[Tally]:
        return [
            Tally(
                **rule.model_dump(include={"role", "count", "allow_self", "editable"}),
                signed_by=[each.by for each in signers],
                needed=rule.count - len(signers),
                wanted=SignerMatching(self._rules, self._signatures, self._requester)._make_room(at, set()),
            )
            for at, (rule, signers) in enumerate(zip(self._rules, self._signers, strict=True))
        ]
