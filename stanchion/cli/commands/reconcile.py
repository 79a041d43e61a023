"""`stanchion reconcile`: settles writes of unknown outcome. It never sends one again."""

from typing import Literal

from stanchion.cli.configuration import load_settings
from stanchion.cli.connection import connected, every_item
from stanchion.cli.display.exact_text import record
from stanchion.cli.display.output import note, show, show_result
from stanchion.client.protocol import Json
from stanchion.domain.effects import UNSETTLED
from stanchion.domain.errors import Invalid

_Outcome = Literal["happened", "did_not_happen"]


async def reconcile(effect_id: str | None, outcome: _Outcome | None, why: str | None, *, as_json: bool) -> int:
    if effect_id and outcome and why:
        return await _resolve(effect_id, outcome, why, as_json=as_json)
    if outcome or why:
        raise Invalid("incomplete_resolution", "A resolution needs all of EFFECT, --resolve and --note.")
    return await (_look_up(effect_id, as_json=as_json) if effect_id else _show_unknown(as_json=as_json))


async def _show_unknown(*, as_json: bool) -> int:
    async with connected(load_settings(), worker=False) as client:
        effects = await every_item(client.list_all_effects, status="reconciling")
    if_empty = "No write that this token may see has an unknown outcome."
    show_result(effects, "\n\n".join(map(_described, effects)), as_json=as_json, if_empty=if_empty)
    return 0


async def _look_up(effect_id: str, *, as_json: bool) -> int:
    async with connected(load_settings(), worker=False) as client:
        effect = before = await client.get_effect(effect_id)
        if before["has_lookup"]:
            effect = await client.reconcile_effect(before["id"])
    show_result(effect, _described(effect), as_json=as_json)
    if effect["status"] not in UNSETTLED:
        return 0
    note(f"\n{_why_unknown(before, effect)}")
    return 1


def _why_unknown(before: Json, effect: Json) -> str:
    if effect["status"] == "dispatching":
        return "It is still being sent. Ask again in a moment."
    if not effect["has_lookup"]:
        cause = "The tool has no lookup."
    elif effect["lookups"] == before["lookups"]:
        cause = "No worker has looked yet. Check that one with this tool is running."
    else:
        cause = "No receipt was found, which is no proof."
    command = f"stanchion reconcile {effect['id']} --resolve happened|did_not_happen --note TEXT"
    return f"{cause} Once you know what happened, say so:\n  {command}"


async def _resolve(effect_id: str, outcome: _Outcome, why: str, *, as_json: bool) -> int:
    async with connected(load_settings(), worker=False) as client:
        shown = await client.get_effect(effect_id)
        (note if as_json else show)(_described(shown) + "\n")
        effect = await client.resolve_effect(shown["id"], outcome, why)
    show_result(effect, f"Your word is on the record. The effect is {effect['status']}.", as_json=as_json)
    return 0


def _described(effect: Json) -> str:
    said = effect["resolution"]
    fields = {
        "asked by": effect["requester"],
        "run": effect["run_id"],
        "dispatched": effect["created_at"],
        "key": effect["operation_id"],
        "error": effect["error"] and effect["error"]["message"],
        "last lookup": effect["lookup_problem"],
        "resolved": said and f"{said['outcome']}, by {said['by']}: {said['note']}",
        "tool": effect["tool"],
    }
    receipt = {} if effect["receipt"] is None else {"receipt": effect["receipt"]}
    return record(f"{effect['id']} ({effect['status']})", fields, arguments=effect["arguments"], **receipt)
