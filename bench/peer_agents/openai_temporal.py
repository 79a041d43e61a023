"""OpenAI Agents on Temporal, with tracing off: each model request and each tool call is an activity."""

from datetime import timedelta

from agents import Agent, OpenAIProvider, RunConfig, Runner
from temporalio import activity, workflow
from temporalio.openai_agents import ModelActivityParameters, OpenAIAgentsPlugin
from temporalio.openai_agents.workflow import activity_as_tool

from bench._job import INSTRUCTIONS, MODEL, MOST_TURNS, look_up
from bench._temporal import serving_workflow

TIMEOUT = timedelta(minutes=1)

look_up_activity = activity.defn(look_up)
tool = activity_as_tool(look_up_activity, start_to_close_timeout=TIMEOUT)
agent = Agent(name="bench", model=MODEL, instructions=INSTRUCTIONS, tools=[tool])


@workflow.defn
class AgentRun:
    @workflow.run
    async def run(self, prompt: str) -> str:
        # In these versions a plain string does not survive the activity's payload converter. Text in parts does.
        items = [{"role": "user", "content": [{"type": "input_text", "text": prompt}]}]
        result = await Runner.run(agent, items, max_turns=MOST_TURNS, run_config=RunConfig(tracing_disabled=True))
        return result.final_output


def serving():
    plugin = OpenAIAgentsPlugin(
        model_params=ModelActivityParameters(start_to_close_timeout=TIMEOUT),
        model_provider=OpenAIProvider(use_responses=False),
        add_temporal_spans=False,
    )
    return serving_workflow(AgentRun, plugins=[plugin], activities=[look_up_activity])
