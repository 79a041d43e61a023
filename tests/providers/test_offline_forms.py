"""The offline reader fills an output schema from the task's own words, or says that it cannot."""

import asyncio
import json

import pytest

from stanchion import Agent
from stanchion.domain import prompts
from stanchion.domain.messages import Message, ModelRequest
from stanchion.domain.releases import Release
from stanchion.providers.offline import OfflineProvider

TEXT = {"type": "string"}
PASSAGES = "## lease.txt\n[s1.1] Pets are welcome. The rent is $2,400.\n## offer.txt\n[s2.7] The rent includes heating."


def record(optional=(), **fields):
    return {"type": "object", "properties": fields, "required": [name for name in fields if name not in optional]}


def listed(items, **limits):
    return {"type": "array", "items": items, **limits}


def answer(schema, task=f"Rent\n\n{PASSAGES}"):
    release = Release.model_construct(agent=Agent(name="clerk", output_schema=schema))
    system = prompts.system_message(release, None, [], task=False)
    messages = [Message(role="system", content=system), Message(role="user", content=task)]
    reply = asyncio.run(OfflineProvider().complete(ModelRequest(model="", messages=messages, tools=[]), lambda _: None))
    return reply.message.content


def test_each_sentence_on_the_topic_becomes_an_item_with_its_own_label_and_file():
    item = record(claim=TEXT, sourceFile=TEXT, citations=listed(TEXT))
    schema = record(subject=TEXT, rows=listed({"$ref": "#/$defs/Row"}), notice=TEXT) | {"$defs": {"Row": item}}

    form = json.loads(answer(schema))

    assert sorted(form.pop("rows"), key=str) == [
        {"claim": "The rent includes heating.", "sourceFile": "offer.txt", "citations": ["s2.7"]},
        {"claim": "The rent is $2,400.", "sourceFile": "lease.txt", "citations": ["s1.1"]},
    ]
    assert form == {
        "subject": "Rent",
        "notice": "This is the offline reader, which follows rules and is not a language model.",
    }


def test_a_list_keeps_to_its_limit_and_an_optional_judgement_is_left_out():
    schema = record(["urgent"], quotes=listed(TEXT, maxItems=1), urgent={"type": "boolean"})

    assert json.loads(answer(schema, f"Pets and rent\n{PASSAGES}")).keys() == {"quotes"}
    assert len(json.loads(answer(schema))["quotes"]) == 1


@pytest.mark.parametrize(
    "schema",
    [
        record(urgent={"type": "boolean"}),
        record(mood=TEXT),
        record(answer=TEXT | {"enum": ["yes", "no"]}),
        record(inner={"$ref": "#/$defs/Loop"}) | {"$defs": {"Loop": record(inner={"$ref": "#/$defs/Loop"})}},
    ],
)
def test_what_takes_judgement_is_refused_and_not_guessed(schema):
    assert answer(schema).startswith("I can fill a schema only by quoting")


def test_a_topic_that_no_passage_mentions_gets_no_quote():
    assert answer(record(quote=TEXT), f"Parking\n{PASSAGES}").startswith("No passage matches")
