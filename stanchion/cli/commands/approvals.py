"""`stanchion approvals`, `approve` and `reject`: the actions that wait for a person's decision."""

from stanchion.cli.configuration import load_settings
from stanchion.cli.connection import connected, every_item
from stanchion.cli.display.exact_text import record, visible
from stanchion.cli.display.output import note, show, show_json, show_result
from stanchion.client.protocol import Json
from stanchion.domain.approvals import Decision
from stanchion.domain.errors import Invalid
from stanchion.domain.evidence import APPROVER, FILES, USER
from stanchion.domain.numbers import parse_exact_json
from stanchion.domain.schemas import as_text


async def approvals(approval_id: str | None, *, as_json: bool) -> int:
    async with connected(load_settings(), worker=False) as client:
        if approval_id:
            found = [await client.get_approval(approval_id)]
        else:
            found = await every_item(client.list_approvals, status="pending")
    if as_json:
        show_json(found[0] if approval_id else found)
    elif found:
        show("\n\n".join(map(_described, found)))
        if any(each["status"] == "pending" for each in found):
            note("\nDecide with `stanchion approve ID --hash H` or `stanchion reject ID --hash H`.")
    else:
        note("Nothing waits for a decision that this token may see.")
    return 0


async def decide(
    approval_id: str, decision: Decision, binding_hash: str, reason: str | None, edits: list[str], *, as_json: bool
) -> int:
    async with connected(load_settings(), worker=False) as client:
        shown = await client.get_approval(approval_id)
        (note if as_json else show)(_described(shown) + "\n")
        arguments = dict(_edit(each, shown["action"]["arguments"]) for each in edits)
        # The hash is the one that the person typed. The one just fetched would approve whatever is there.
        decided = await client.decide_approval(
            shown["id"], decision, binding_hash, reason=reason, arguments=arguments or None
        )
        if successor := decided["replaced_by"]:
            decided = await client.get_approval(successor)
    corrected = f"Corrected. This takes its place:\n\n{_described(decided)}\n\n" if successor else ""
    show_result(decided, corrected + _outcome(decided), as_json=as_json)
    return 0


def _edit(text: str, arguments: Json) -> tuple[str, object]:
    """The value is text where the argument is, and otherwise JSON."""
    name, equals, value = text.partition("=")
    if not equals:
        raise Invalid("invalid_edit", "--set takes a name and a value, as in --set amount=4100.")
    if isinstance(arguments.get(name), str):
        return name, value
    try:
        return name, parse_exact_json(value)
    except ValueError:
        return name, value  # The tool's schema says whether text will do.


def _outcome(approval: Json) -> str:
    if approval["status"] == "pending":
        return f"It still needs {visible(_needed(approval))}."
    if approval["edit"]:
        return "Corrected. If the tool's hooks allow that, `stanchion approvals` will show the new approval."
    return {"approved": "Approved. It runs at most once.", "rejected": "Rejected. Nothing is sent."}.get(
        approval["status"], f"It is {approval['status']}. Nothing is sent."
    )


def _needed(approval: Json) -> str:
    return " and ".join(f"{rule['needed']} × {rule['role']}" for rule in approval["tallies"] if rule["needed"])


def _described(approval: Json) -> str:
    signed = (f"{each['by']} as {each['role']}" for each in approval["decisions"] if each["decision"] == "approve")
    is_pending = approval["status"] == "pending"
    editable = (f"{name} (by {rule['role']})" for rule in approval["tallies"] for name in rule["editable"])
    fields = {
        "asked by": f"{approval['requester']}, in the project {approval['project']}",
        "run": approval["run_id"],
        "signed by": ", ".join(signed),
        "needs role": _needed(approval) if is_pending else None,
        "editable": ", ".join(editable) if is_pending else None,
        "expires": approval["expires_at"],
        "decided by": approval["decided_by"],
        "reason": approval["reason"],
        "edited by": approval["edit"] and approval["edit"]["signature"]["by"],
        "replaced by": approval["replaced_by"],
        "hash": approval["binding_hash"],
        "tool": approval["action"]["tool"],
    }
    described = record(f"{approval['id']} ({approval['status']})", fields, arguments=approval["action"]["arguments"])
    evidence = [f"    {visible(_sighting(each))}" for each in approval["evidence"]]
    sent = [f"    {visible(_sent(each))}" for each in approval.get("already_sent") or ()]
    sections = {"  evidence": evidence, "  already sent by a related run": sent}
    return "\n".join([described, *(line for title, lines in sections.items() if lines for line in (title, *lines))])


def _sent(call: Json) -> str:
    arguments = "(arguments deleted or closed)" if call["arguments"] is None else as_text(call["arguments"])
    return f"{call['at']} {call['tool']} {call['run_id']} {call['status']}: {arguments}"


def _sighting(seen: Json) -> str:
    places = {None: "seen nowhere", FILES: seen["file_name"] or "a file", USER: "the user", APPROVER: "corrected by"}
    place = places.get(seen["origin"], f"the result of {seen['origin']}")
    if seen["location"] and seen["origin"] in (FILES, APPROVER):
        place += f"{',' * (seen['origin'] == FILES)} {seen['location']}"
    quote = " (closed to you)" if seen["withheld"] else f": “{seen['quote']}”" if seen["quote"] else ""
    return f"{seen['argument']} ← {place}{quote}"
