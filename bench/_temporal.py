"""A worker and a client, for an agent that is one Temporal workflow."""

import os
from contextlib import asynccontextmanager
from uuid import uuid4

from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions


@asynccontextmanager
async def serving_workflow(workflow, *, plugins=(), activities=(), runner=None):
    # Passed through, as Temporal advises. Otherwise the sandbox would build the agent anew for each run.
    runner = runner or SandboxedWorkflowRunner(
        restrictions=SandboxRestrictions.default.with_passthrough_modules("bench")
    )
    client = await Client.connect(os.environ["TEMPORAL_ADDRESS"], plugins=plugins)
    queue = uuid4().hex
    async with Worker(client, task_queue=queue, workflows=[workflow], activities=activities, workflow_runner=runner):
        yield lambda prompt: client.execute_workflow(workflow.run, prompt, id=uuid4().hex, task_queue=queue)
