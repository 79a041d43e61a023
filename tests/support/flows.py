"""Shorthand for tests of flows."""

from pathlib import Path
from typing import Any

from stanchion import Agent, App, Flow, ToolError
from stanchion.domain.flows.stepper import Finished, advance, starting_position
from tests.support.refunds import Case


def edge(source, to, **more):
    return {"from": source, "to": to, **more}


def giving(value="0", output=None, **more):
    """A node that gives the value of an expression."""
    return {"tool": "give", "input": {"value": value}, "output": output, **more}


def flow_of(nodes, *edges, reducers=None, **more):
    """It is named `flow`, and starts at its first node."""
    state = {key: {"reducer": reducer} for key, reducer in (reducers or {}).items()}
    return Flow(**{"name": "flow", "start": next(iter(nodes)), "state": state, "nodes": nodes, "edges": edges, **more})


def counting_loop(rounds, **limits):
    again = edge("count", "count", when=f"state.n < {rounds}")
    return flow_of({"count": giving("1", "n")}, again, reducers={"n": "sum"}, limits={"steps": rounds, **limits})


def fan_out(node, **for_each):
    """`node` once for each item of the input."""
    nodes = {"split": giving("input", "items"), "each": {**node, "output": "results"}}
    spread = edge("split", "each", for_each="state.items", **for_each)
    return flow_of(nodes, spread, reducers={"results": "append"}, output="state.results")


def flow_app(flow, *, app=None, journal=None, **agent):
    """With the tools `give` and `refuse`, and an agent `writer` if it is described. `give` notes its calls."""
    app = app or App()

    @app.tool(effect="read")
    def give(value: Any) -> Any:
        if journal:
            with Path(journal).open("a") as file:
                file.write(f"{value}\n")
        return value

    @app.tool(effect="read")
    def refuse() -> None:
        raise ToolError("Out of stock.")

    if agent:
        app.add(Agent(name="writer", **agent))
    app.add(Flow.model_validate(flow))
    return app


class FlowCase(Case):
    """A run of the flow named `flow`."""

    def __init__(self, stack, flow_input=None):
        self.stack, self.client, self.rita = stack, stack.client(), stack.client("rita", roles=["reviewer"])
        self.id = self.client.start_flow("flow", flow_input)["run_id"]

    def graph(self):
        return self.client.get_graph(self.id)

    def visits(self, *fields):
        return [tuple(visit[field] for field in fields or ("node", "status")) for visit in self.graph()["visits"]]

    def events(self):
        events = []
        while page := self.client.list_run_events(self.id, after=len(events))["events"]:
            events += page
        return events

    def steps(self):
        return self.records("step.started")


def walk(flow, flow_input=None, outcome=lambda visit: Finished(visit.node, visit.input["value"])):
    """Run a flow of `giving` nodes on the stepper alone. Returns the visits of each step, and the last advance."""
    steps, onward = [], advance(flow, flow_input, starting_position(flow), [])
    while onward.visits:
        steps.append(onward.visits)
        onward = advance(flow, flow_input, onward.position, [outcome(visit) for visit in onward.visits])
    return steps, onward
