"""The least that a turn can cost on Temporal: one eager activity, with the conversation kept in memory.

With BARE_ACTIVITY=empty the activity does nothing. Otherwise it makes the model call and the tool call.
"""

import json
import os
from datetime import timedelta

import httpx2
from temporalio import activity, workflow
from temporalio.worker import UnsandboxedWorkflowRunner

from bench._job import INSTRUCTIONS, MODEL, Job, look_up
from bench._temporal import serving_workflow

PARAMETERS = {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]}
TOOL = {"type": "function", "function": {"name": "look_up", "description": look_up.__doc__, "parameters": PARAMETERS}}

model = httpx2.AsyncClient(base_url=os.environ["OPENAI_BASE_URL"])
conversations = {}


@activity.defn(name="turn")
async def empty_turn(prompt: str) -> None:
    pass


@activity.defn(name="turn")
async def working_turn(prompt: str) -> None:
    opening = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": prompt}]
    messages = conversations.setdefault(prompt, opening)
    request = {"model": MODEL, "messages": messages, "tools": [TOOL], "stream": True}
    events = (await model.post("/chat/completions", json=request)).text.split("\n\n")
    reply = json.loads(events[0].removeprefix("data: "))["choices"][0]["delta"]
    messages.append(reply)
    for call in reply.get("tool_calls", []):
        result = await look_up(**json.loads(call["function"]["arguments"]))
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


@workflow.defn
class Bare:
    @workflow.run
    async def run(self, prompt: str) -> str:
        job = Job.from_request(prompt.encode())
        for _ in range(job.turns):
            await workflow.execute_activity("turn", prompt, start_to_close_timeout=timedelta(minutes=1))
        return job.answer


def serving():
    turn = empty_turn if os.environ["BARE_ACTIVITY"] == "empty" else working_turn
    return serving_workflow(Bare, activities=[turn], runner=UnsandboxedWorkflowRunner())
