from dataclasses import dataclass

MAIN = "files"


@dataclass(frozen=True)
class WorkspaceRef:
    """A conversation or flow run has the workspace `MAIN`. Each visit of a flow's agent node has its own."""

    scope_id: str
    name: str
    run_id: str
