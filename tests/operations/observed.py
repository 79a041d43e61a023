"""A planner's run with a marker in every kind of content. One executor pays, once approved, and never hears back."""

import logging
import threading

from mcp.shared._otel import send_span

from stanchion import App, Approval, Flow, Patch
from stanchion.testing import call, http_error, say
from tests.support.agent_runs import delegate, planner_with, task_of

MARKER = "zq-private"
GREETING = "Hello."


def observed_app():
    app = App()

    @app.tool(effect="read")
    def look(text: str) -> str:
        """Look it up."""
        logging.getLogger("shop").warning("Stock is low.\nOrder more.")
        return f"{MARKER} result"

    @app.tool(effect="write", approval=Approval())
    def pay(text: str) -> None:
        """Pay."""
        # As the MCP client fails: inside a span of that library's.
        with send_span("tools/call", {"name": "pay"}):
            raise ConnectionError(f"{MARKER} exception")

    @app.tool(effect="read")
    def nothing() -> None:
        """Do nothing."""

    @app.hook("after_tool")
    def stamp(call):
        return Patch(result=f"{MARKER} patch") if call.name == "look" else None

    tools = {"tools": ["look", "pay"]}
    retry = {"enabled": True, "delay_seconds": 1}
    app.add(Flow(name="errand", start="look", nodes={"look": {"tool": "nothing"}}))
    return planner_with(app=app, executor=tools, instructions=f"{MARKER} orders", hooks=["stamp"], retry=retry, **tools)


def script(request):
    arguments = {"text": f"{MARKER} argument"}
    if request.number == 1:  # It is under way until its worker is killed.
        return say(f"{MARKER} lost").held_until(threading.Event())
    if request.number == 2:
        return http_error(503, f"{MARKER} outage")
    if request.tool_results or request.user_texts == [GREETING]:
        return say(f"{MARKER} answer")
    return call("look", arguments) + call("pay", arguments) if task_of(request) else delegate(f"{MARKER} task")
