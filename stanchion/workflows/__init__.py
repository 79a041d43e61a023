"""Deterministic Temporal code. It passes ids and small decisions, never content."""

from stanchion.workflows.agent_run import AgentRun
from stanchion.workflows.delegation_batch import DelegationBatch

WORKFLOWS: list[type] = [AgentRun, DelegationBatch]
